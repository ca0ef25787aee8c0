# Rejected. The Job is accepted and never gets a pod: the LimitRange adds a 1Gi limit, below the 3Gi request.
apiVersion: batch/v1
kind: Job
metadata: {name: etl, namespace: default}
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: etl
        image: example.com/etl:1
        resources:
          requests: {memory: 3Gi}
