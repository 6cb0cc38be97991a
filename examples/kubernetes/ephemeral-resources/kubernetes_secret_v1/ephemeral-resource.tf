ephemeral "kubernetes_secret_v1" "source" {
  metadata {
    name      = "registry"
    namespace = "default"
  }
}

# Copies the Secret. Neither plan nor state contains its values.
resource "kubernetes_secret_v1" "copy" {
  metadata {
    name      = "registry-copy"
    namespace = "default"
  }

  binary_data_wo          = ephemeral.kubernetes_secret_v1.source.binary_data
  binary_data_wo_revision = 1
}
