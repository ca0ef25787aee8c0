# A small cluster for the examples in docs/planning.md, as `kubectl get -o yaml` would give it, less what does not matter.
# Two pools in two zones; a shop that spans both zones; a database tied to one; and research on the GPUs.
{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {team: retail}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: research, labels: {team: science}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: compute, namespace: shop},
 spec: {hard: {requests.cpu: "24", requests.memory: 96Gi}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: gpus, namespace: research},
 spec: {hard: {requests.nvidia.com/gpu: "24"}}}
---
{apiVersion: v1, kind: Node,
 metadata: {name: cpu-a1, labels: {kubernetes.io/hostname: cpu-a1, pool: cpu, topology.kubernetes.io/zone: zone-a}},
 status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}}
---
{apiVersion: v1, kind: Node,
 metadata: {name: cpu-a2, labels: {kubernetes.io/hostname: cpu-a2, pool: cpu, topology.kubernetes.io/zone: zone-a}},
 status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}}
---
{apiVersion: v1, kind: Node,
 metadata: {name: cpu-b1, labels: {kubernetes.io/hostname: cpu-b1, pool: cpu, topology.kubernetes.io/zone: zone-b}},
 status: {allocatable: {cpu: "8", memory: 32Gi, pods: "110"}}}
---
{apiVersion: v1, kind: Node,
 metadata: {name: gpu-a1, labels: {kubernetes.io/hostname: gpu-a1, pool: gpu, topology.kubernetes.io/zone: zone-a}},
 spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]},
 status: {allocatable: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "8", pods: "110"}}}
---
{apiVersion: v1, kind: Node,
 metadata: {name: gpu-b1, labels: {kubernetes.io/hostname: gpu-b1, pool: gpu, topology.kubernetes.io/zone: zone-b}},
 spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]},
 status: {allocatable: {cpu: "32", memory: 256Gi, nvidia.com/gpu: "8", pods: "110"}}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: logs, namespace: kube-system, uid: logs},
 spec: {template: {metadata: {labels: {app: logs}},
  spec: {tolerations: [{operator: Exists}],
  containers: [{name: main, resources: {requests: {cpu: 500m, memory: 1Gi}}}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: logs-0, namespace: kube-system, labels: {app: logs},
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, controller: true}]},
 spec: {nodeName: cpu-a1, tolerations: [{operator: Exists}],
  containers: [{name: main, resources: {requests: {cpu: 500m, memory: 1Gi}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: logs-1, namespace: kube-system, labels: {app: logs},
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, controller: true}]},
 spec: {nodeName: cpu-a2, tolerations: [{operator: Exists}],
  containers: [{name: main, resources: {requests: {cpu: 500m, memory: 1Gi}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: logs-2, namespace: kube-system, labels: {app: logs},
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, controller: true}]},
 spec: {nodeName: cpu-b1, tolerations: [{operator: Exists}],
  containers: [{name: main, resources: {requests: {cpu: 500m, memory: 1Gi}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: logs-3, namespace: kube-system, labels: {app: logs},
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, controller: true}]},
 spec: {nodeName: gpu-a1, tolerations: [{operator: Exists}],
  containers: [{name: main, resources: {requests: {cpu: 500m, memory: 1Gi}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: logs-4, namespace: kube-system, labels: {app: logs},
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, controller: true}]},
 spec: {nodeName: gpu-b1, tolerations: [{operator: Exists}],
  containers: [{name: main, resources: {requests: {cpu: 500m, memory: 1Gi}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop, uid: web},
 spec: {replicas: 3, template: {metadata: {labels: {app: web}},
  spec: {containers: [{name: main, resources: {requests: {cpu: "3", memory: 6Gi}}}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web-0, namespace: shop, labels: {app: web},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]},
 spec: {nodeName: cpu-a1, containers: [{name: main, resources: {requests: {cpu: "3", memory: 6Gi}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web-1, namespace: shop, labels: {app: web},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]},
 spec: {nodeName: cpu-a2, containers: [{name: main, resources: {requests: {cpu: "3", memory: 6Gi}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: web-2, namespace: shop, labels: {app: web},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web, controller: true}]},
 spec: {nodeName: cpu-b1, containers: [{name: main, resources: {requests: {cpu: "3", memory: 6Gi}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db, namespace: shop, uid: db, labels: {team: data}},
 spec: {replicas: 1, template: {metadata: {labels: {app: db}},
  spec: {nodeSelector: {topology.kubernetes.io/zone: zone-b},
  containers: [{name: main, resources: {requests: {cpu: "2", memory: 16Gi}}}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db-0, namespace: shop, labels: {app: db},
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]},
 spec: {nodeName: cpu-b1, nodeSelector: {topology.kubernetes.io/zone: zone-b},
  containers: [{name: main, resources: {requests: {cpu: "2", memory: 16Gi}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web, namespace: shop},
 spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: import, namespace: shop, labels: {app: import}},
 spec: {nodeName: cpu-a1, volumes: [{name: scratch, emptyDir: {}}],
  containers: [{name: main, resources: {requests: {cpu: "1", memory: 4Gi}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: serve, namespace: research, uid: serve},
 spec: {replicas: 2, strategy: {type: Recreate}, template: {metadata: {labels: {app: serve}},
  spec: {tolerations: [{operator: Exists}],
  containers: [{name: main, resources: {limits: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "3"}}}]}}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: serve-0, namespace: research, labels: {app: serve},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: serve, controller: true}]},
 spec: {nodeName: gpu-a1, tolerations: [{operator: Exists}],
  containers: [{name: main, resources: {requests: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "3"},
   limits: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "3"}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: serve-1, namespace: research, labels: {app: serve},
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: serve, controller: true}]},
 spec: {nodeName: gpu-b1, tolerations: [{operator: Exists}],
  containers: [{name: main, resources: {requests: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "3"},
   limits: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "3"}}}]},
 status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}
---
{apiVersion: batch/v1, kind: Job, metadata: {name: train, namespace: research, uid: train},
 spec: {parallelism: 2, template: {metadata: {labels: {app: train}},
  spec: {restartPolicy: Never, tolerations: [{operator: Exists}],
  containers: [{name: main, resources: {limits: {cpu: "16", memory: 128Gi, nvidia.com/gpu: "8"}}}]}}}}
