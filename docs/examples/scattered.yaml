# Three nodes of 8 GPUs, each with one pod of an inference service, and a Job that needs a whole node.
apiVersion: v1
kind: List
items:
- &node
  apiVersion: v1
  kind: Node
  metadata: {name: gpu-1}
  status: {allocatable: {cpu: "64", memory: 256Gi, nvidia.com/gpu: "8", pods: "110"}}
- {<<: *node, metadata: {name: gpu-2}}
- {<<: *node, metadata: {name: gpu-3}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: serve, namespace: default, uid: serve}
  spec:
    replicas: 3
    selector: {matchLabels: {app: serve}}
    template:
      metadata: {labels: {app: serve}}
      spec:
        containers: &containers
        - name: server
          image: example.com/serve:1
          resources: {requests: {cpu: "8", nvidia.com/gpu: "3"}, limits: {nvidia.com/gpu: "3"}}
- &pod
  apiVersion: v1
  kind: Pod
  metadata: &metadata
    name: serve-0
    namespace: default
    labels: {app: serve}
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: serve, uid: serve, controller: true}]
  spec: {nodeName: gpu-1, containers: *containers}
  status: {phase: Running}
- {<<: *pod, metadata: {<<: *metadata, name: serve-1}, spec: {nodeName: gpu-2, containers: *containers}}
- {<<: *pod, metadata: {<<: *metadata, name: serve-2}, spec: {nodeName: gpu-3, containers: *containers}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: train, namespace: default}
  spec:
    template:
      spec:
        restartPolicy: Never
        containers:
        - name: trainer
          image: example.com/train:1
          resources: {limits: {cpu: "32", nvidia.com/gpu: "8"}}
