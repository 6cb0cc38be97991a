resource "kubernetes_config_map_v1" "each" {
  count = var.n
  metadata {
    name = "${var.prefix}-${count.index}"
  }
  data = { revision = var.rev }
}

resource "kubernetes_secret_v1" "each" {
  count = var.n
  metadata {
    name = "${var.prefix}-${count.index}"
  }
  data = { password = "secret-${var.rev}" }
}

resource "kubernetes_role_v1" "each" {
  count = var.n
  metadata {
    name = "${var.prefix}-${count.index}"
  }
  rule {
    api_groups     = [""]
    resources      = ["configmaps"]
    resource_names = ["settings-${var.rev}"]
    verbs          = ["get"]
  }
}
