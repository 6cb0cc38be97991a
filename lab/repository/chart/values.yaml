greeting: hello
replicas: 1
