apiVersion: v1
kind: ConfigMap
metadata:
  name: second
data:
  position: "2"
