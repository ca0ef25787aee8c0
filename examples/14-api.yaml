# Ok, with a warning. GOMAXPROCS comes from a CPU limit that is not set, so it is the whole node's 16.
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: default}
spec:
  replicas: 1
  selector:
    matchLabels: {app: api}
  template:
    metadata:
      labels: {app: api}
    spec:
      containers:
      - name: api
        image: example.com/api:1
        resources:
          requests: {cpu: 250m, memory: 256Mi}
        env:
        - name: GOMAXPROCS
          valueFrom:
            resourceFieldRef: {resource: limits.cpu}
