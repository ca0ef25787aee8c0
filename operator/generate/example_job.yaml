# The input behind the report that opens docs/reference/api.md.
apiVersion: v1
kind: LimitRange
metadata: {name: defaults}
spec:
  limits:
    - {type: Container, default: {memory: 8Gi}}
---
apiVersion: v1
kind: Node
metadata: {name: a}
status:
  allocatable: {cpu: 6, memory: 32Gi, pods: 110}
  conditions: [{type: Ready, status: "True"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: train
          resources: {limits: {cpu: 4}}
