terraform import argocd_project.shop shop
