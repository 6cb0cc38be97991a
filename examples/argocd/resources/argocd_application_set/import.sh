# NAME for an ApplicationSet in Argo CD's own namespace, or NAME:NAMESPACE.
terraform import argocd_application_set.shop shop
