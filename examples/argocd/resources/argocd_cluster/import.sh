# The ID is the server's URL, with or without "/NAME" after it.
terraform import argocd_cluster.edge https://edge.example.com:6443
