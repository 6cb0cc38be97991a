locals {
  stream = join("---\n", flatten([for i in range(0, var.n, 100) : [for j in range(i, min(i + 100, var.n)) : <<-YAML
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: settings-${j}, namespace: default}
    data: {mode: production, index: "${j}"}
  YAML
  ]]))
  objects = provider::kubernetes::manifest_decode_multi(local.stream)
}

output "encoded_bytes" {
  value = sum([for object in local.objects : length(provider::kubernetes::manifest_encode(object))])
}
