# Three nodes, of which one is cordoned, and a database that wants a node for each of its three pods.
apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Node, metadata: {name: node-a, labels: {kubernetes.io/hostname: node-a}},
   status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}}
- {apiVersion: v1, kind: Node, metadata: {name: node-b, labels: {kubernetes.io/hostname: node-b}},
   status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}}
- {apiVersion: v1, kind: Node, metadata: {name: node-c, labels: {kubernetes.io/hostname: node-c}},
   spec: {unschedulable: true}, status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 3
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}
      containers:
      - {name: db, image: db, resources: {requests: {cpu: "2", memory: 8Gi}}}
