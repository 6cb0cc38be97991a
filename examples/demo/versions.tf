terraform {
  required_providers {
    argocd     = { source = "terraform.local/tiphys/argocd" }
    kubernetes = { source = "terraform.local/tiphys/kubernetes" }
  }
}

variable "repo" {
  description = "A git repository with a Helm chart in the directory chart."
  type        = string
}

variable "name" {
  description = "The name of the namespace, the project and the application."
  type        = string
  default     = "demo"
}
