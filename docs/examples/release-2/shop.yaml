apiVersion: apps/v1
kind: Deployment
metadata: {name: cart, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec:
      containers:
      - {name: cart, image: example.com/cart:2, resources: {requests: {cpu: 500m, memory: 1Gi}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: reindex, namespace: shop}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - {name: reindex, image: example.com/cart:2, resources: {requests: {cpu: "2", memory: 48Gi}}}
