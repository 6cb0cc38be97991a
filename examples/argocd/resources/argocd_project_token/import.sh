# PROJECT:ROLE:ID. Argo CD does not store the token itself, so jwt is null until a renewal.
terraform import argocd_project_token.deploy shop:deploy:5f0c1c0e-7d0b-4c56-9a3e-2b8f6f1d4a77
