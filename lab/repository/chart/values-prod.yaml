greeting: good day
replicas: 3
