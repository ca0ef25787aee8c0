# NoRoom. Each pod claims a GPU with 80Gi of memory, and only two of the four have that much.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: large-gpu, namespace: default}
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.example.com
          selectors:
          - cel:
              expression: device.capacity["gpu.example.com"].memory.compareTo(quantity("80Gi")) >= 0
---
apiVersion: batch/v1
kind: Job
metadata: {name: finetune, namespace: default}
spec:
  parallelism: 3
  template:
    spec:
      restartPolicy: Never
      tolerations: [{key: gpu.example.com, operator: Exists}]
      resourceClaims: [{name: gpu, resourceClaimTemplateName: large-gpu}]
      containers:
      - name: trainer
        image: example.com/train:1
        resources:
          limits: {cpu: "2", memory: 8Gi}
          claims: [{name: gpu}]
