output "namespaces_yaml" {
  value = provider::kubernetes::manifest_encode([
    for name in ["shop", "mail"] : { apiVersion = "v1", kind = "Namespace", metadata = { name = name } }
  ])
}
