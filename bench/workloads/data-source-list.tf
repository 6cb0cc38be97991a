data "argocd_applications" "all" {
  lifecycle {
    postcondition {
      condition     = length(self.items) >= var.n
      error_message = "Some applications are missing."
    }
  }
}
