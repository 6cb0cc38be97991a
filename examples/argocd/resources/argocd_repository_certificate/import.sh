terraform import argocd_repository_certificate.https https/git.example.com
terraform import argocd_repository_certificate.ssh 'ssh/ssh-ed25519/[git.example.com]:2222'
