# The ID is the key's 16-digit ID or its fingerprint.
terraform import argocd_gpg_key.release A977A9FA85845896
