# Already running: a notebook on each GPU node, holding 3 of its 8 GPUs.
# `status` tells `kubectl-footprint inspect` that these pods exist; the API server ignores it.
apiVersion: v1
kind: Pod
metadata: {name: notebook-1, namespace: default}
spec:
  nodeName: gpu-1
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
  containers:
  - name: jupyter
    image: example.com/notebook:1
    resources:
      requests: {cpu: "2", memory: 8Gi, nvidia.com/gpu: "3"}
      limits: {memory: 8Gi, nvidia.com/gpu: "3"}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {name: notebook-2, namespace: default}
spec:
  nodeName: gpu-2
  tolerations: [{key: nvidia.com/gpu, operator: Exists}]
  containers:
  - name: jupyter
    image: example.com/notebook:1
    resources:
      requests: {cpu: "2", memory: 8Gi, nvidia.com/gpu: "3"}
      limits: {memory: 8Gi, nvidia.com/gpu: "3"}
status: {phase: Running}
