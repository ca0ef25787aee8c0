# What an administrator set up. None of it shows in the workloads' YAML, and all of it changes what they get.
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: default}
spec:
  limits:
  - type: Container
    defaultRequest: {cpu: 500m, memory: 768Mi}
    default: {memory: 1Gi}
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: gvisor}
handler: runsc
overhead:
  podFixed: {cpu: 100m, memory: 128Mi}
---
apiVersion: v1
kind: Namespace
metadata: {name: staging}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: compute, namespace: staging}
spec:
  hard: {limits.cpu: "6"}
