terraform import argocd_repository.shop https://git.example.com/team/shop.git

# An entry that is scoped to a project has the ID URL|PROJECT.
terraform import argocd_repository.shop 'https://git.example.com/team/shop.git|retail'
