locals {
  bundle = provider::kubernetes::manifest_decode_multi(<<-YAML
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: worker, namespace: default}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: worker, namespace: default}
    YAML
  )
}

resource "kubernetes_manifest" "bundle" {
  for_each = { for m in local.bundle : "${m.kind}/${m.metadata.name}" => m }
  manifest = each.value
}
