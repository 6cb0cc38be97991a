# Renders, but Kubernetes refuses the key, so every sync fails.
apiVersion: v1
kind: ConfigMap
metadata:
  name: refused
data:
  "not a valid key": x
