variable "release_key" {
  description = "The output of `gpg --armor --export release@example.com`."
  type        = string
}

resource "argocd_gpg_key" "release" {
  public_key = var.release_key
}
