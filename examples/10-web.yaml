# Ok, at five times the CPU that is written here. Each pod takes 750m and 1Gi:
#   app       500m  768Mi   from the LimitRange
#   proxy     150m  128Mi   a sidecar, so it adds to the app
#   overhead  100m  128Mi   from the RuntimeClass
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: default}
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      runtimeClassName: gvisor
      initContainers:
      - name: proxy
        image: example.com/proxy:1
        restartPolicy: Always
        resources:
          requests: {cpu: 150m, memory: 128Mi}
      containers:
      - name: app
        image: example.com/web:1
