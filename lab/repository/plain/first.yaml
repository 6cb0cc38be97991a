apiVersion: v1
kind: ConfigMap
metadata:
  name: first
data:
  position: "1"
