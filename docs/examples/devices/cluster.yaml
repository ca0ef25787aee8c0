# A node whose four GPUs are published through Dynamic Resource Allocation. On a real cluster the kubelet and the
# GPU driver write these, so leave this file out.
apiVersion: v1
kind: Node
metadata: {name: dra-1}
spec:
  taints: [{key: gpu.example.com, effect: NoSchedule}]
status:
  capacity: {cpu: "32", memory: 128Gi, pods: "110"}
  allocatable: {cpu: "32", memory: 128Gi, pods: "110"}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: gpu.example.com}
spec:
  selectors: [{cel: {expression: device.driver == "gpu.example.com"}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: dra-1-gpus}
spec:
  driver: gpu.example.com
  nodeName: dra-1
  pool: {name: dra-1, generation: 1, resourceSliceCount: 1}
  devices:
  - {name: gpu-0, capacity: {memory: {value: 80Gi}}}
  - {name: gpu-1, capacity: {memory: {value: 80Gi}}}
  - {name: gpu-2, capacity: {memory: {value: 40Gi}}}
  - {name: gpu-3, capacity: {memory: {value: 40Gi}}}
