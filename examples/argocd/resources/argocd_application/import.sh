# NAME for an application in Argo CD's own namespace, or NAME:NAMESPACE.
terraform import argocd_application.shop shop
