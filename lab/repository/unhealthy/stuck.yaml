# Syncs, but stays Progressing: nothing in the lab runs a Deployment.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stuck
spec:
  selector:
    matchLabels: {app: stuck}
  template:
    metadata:
      labels: {app: stuck}
    spec:
      containers: [{name: main, image: none}]
