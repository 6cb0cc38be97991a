terraform import argocd_repository_credentials.team https://git.example.com/team/
