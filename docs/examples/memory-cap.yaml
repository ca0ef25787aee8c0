# A proposed change to the LimitRange in examples/01-policies.yaml.
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: default}
spec:
  limits:
  - type: Container
    defaultRequest: {cpu: "1", memory: 768Mi}
    default: {memory: 1Gi}
    max: {memory: 6Gi}
