# OverQuota. The namespace may have 6 CPUs of limits, so the third replica is never created.
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: staging}
spec:
  replicas: 3
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
    spec:
      containers:
      - name: search
        image: example.com/search:1
        resources:
          requests: {cpu: "1", memory: 2Gi}
          limits: {cpu: "3", memory: 2Gi}
