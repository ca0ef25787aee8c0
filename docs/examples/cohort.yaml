# Two teams share a cohort. `vision` borrows what `speech` leaves unused, and they are promised more than the node has.
apiVersion: v1
kind: Node
metadata: {name: gpu-1, labels: {gpu: a100}}
status: {allocatable: {cpu: "96", nvidia.com/gpu: "16", pods: "110"}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: a100}
spec: {nodeLabels: {gpu: a100}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
spec:
  cohortName: lab
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors: [{name: a100, resources: [{name: nvidia.com/gpu, nominalQuota: "8"}]}]
status:
  reservingWorkloads: 3
  flavorsReservation: [{name: a100, resources: [{name: nvidia.com/gpu, total: "12"}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: speech}
spec:
  cohortName: lab
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors: [{name: a100, resources: [{name: nvidia.com/gpu, nominalQuota: "12"}]}]
status:
  reservingWorkloads: 1
  flavorsReservation: [{name: a100, resources: [{name: nvidia.com/gpu, total: "3"}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: main, namespace: speech}
spec: {clusterQueue: speech}
---
apiVersion: batch/v1
kind: Job
metadata: {name: transcribe, namespace: speech, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: example.com/transcribe:1, resources: {limits: {nvidia.com/gpu: "6"}}}]
