# manifests/operator.yaml as it was first released. Never edit it: upgrades are tested from it.
---
# Source: kube-footprint/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kube-footprint
  namespace: "kube-footprint"
  labels:
    app.kubernetes.io/name: kube-footprint
---
# Source: kube-footprint/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: footprints.kube-footprint.io
  labels:
    app.kubernetes.io/name: kube-footprint
spec:
  group: kube-footprint.io
  scope: Namespaced
  names:
    kind: Footprint
    plural: footprints
    singular: footprint
    shortNames:
    - fp
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Pods
      type: integer
      jsonPath: .status.count
    - name: CPU
      type: string
      jsonPath: .status.reserved.cpu
    - name: Memory
      type: string
      jsonPath: .status.reserved.memory
    - name: GPU
      type: string
      jsonPath: .status.gpu
    - name: Kueue-CPU
      type: string
      jsonPath: .status.requests.cpu
      priority: 1
    - name: Kueue-Memory
      type: string
      jsonPath: .status.requests.memory
      priority: 1
    - name: Live
      type: integer
      jsonPath: .status.live.pods
      priority: 1
    - name: QoS
      type: string
      jsonPath: .status.podSets[0].qosClass
      priority: 1
    - name: Queue
      type: string
      jsonPath: .status.kueue.queue
      priority: 1
    - name: Resize
      type: string
      jsonPath: .status.resize.state
      priority: 1
    - name: Finding
      type: string
      jsonPath: .status.findings[0].reason
      priority: 1
    - name: Verdict
      type: string
      jsonPath: .status.verdict
    - name: Why
      type: string
      jsonPath: .status.message
    selectableFields:
    - jsonPath: .status.verdict
    - jsonPath: .spec.workloadRef.kind
    - jsonPath: .spec.workloadRef.name
    - jsonPath: .status.resize.stuck
    schema:
      openAPIV3Schema:
        description: What one top-level workload costs, and whether it will run.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which workload this is about. Written by the operator.
            type: object
            properties:
              workloadRef:
                description: The workload that this report is about.
                type: object
                properties:
                  apiVersion:
                    description: The workload's API group and version.
                    type: string
                  kind:
                    description: The workload's kind. A Kueue pod group, which is no object, is a v1 PodGroup.
                    type: string
                  name:
                    description: The workload's name, in this namespace.
                    type: string
          status:
            description: The figures, the verdict and the findings.
            type: object
            properties:
              verdict:
                description: The first that holds of Rejected, OverQuota, NoNodeFits, NoRoom, Unknown, Ok.
                type: string
              message:
                description: One line on why the verdict is not Ok.
                type: string
              count:
                description: Pods needed at once. Absent where the workload cannot be read.
                type: integer
                format: int64
              requests:
                description: The whole workload, as Kueue charges it.
                type: object
                additionalProperties:
                  type: string
              reserved:
                description: The whole workload, as the scheduler holds it.
                type: object
                additionalProperties:
                  type: string
              limits:
                description: The whole workload's limits, summed as Kubernetes does.
                type: object
                additionalProperties:
                  type: string
              gpu:
                description: Reserved GPUs of all vendors; DRA stands for claimed devices, which are not counted.
                type: string
              podSets:
                description: The kinds of pod. The figures inside are per pod.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: The name that Kueue gives this pod set.
                      type: string
                    count:
                      description: Pods needed at once.
                      type: integer
                      format: int64
                    admitted:
                      description: Whether the API server would accept this pod, quota aside. Absent where it is not known.
                      type: boolean
                    qosClass:
                      description: Guaranteed, Burstable or BestEffort.
                      type: string
                    requests:
                      description: One pod, as Kueue charges it.
                      type: object
                      additionalProperties:
                        type: string
                    reserved:
                      description: One pod, as the scheduler holds it.
                      type: object
                      additionalProperties:
                        type: string
                    limits:
                      description: One pod's limits, summed as Kubernetes does. See unbounded.
                      type: object
                      additionalProperties:
                        type: string
                    unbounded:
                      description: Resources of which some container can use the whole node.
                      type: array
                      items:
                        type: string
                    overhead:
                      description: The RuntimeClass overhead within these figures.
                      type: object
                      additionalProperties:
                        type: string
                    quotaAllows:
                      description: 'Of count: pods that exist, plus those that every ResourceQuota has room for.'
                      type: integer
                      format: int64
                    placeable:
                      description: 'Of count: pods on nodes, plus those that fit now. Absent where it is not known.'
                      type: integer
                      format: int64
                    podResources:
                      description: The pod's own spec.resources.
                      type: object
                      properties:
                        requests:
                          description: Pod-level requests, after defaulting.
                          type: object
                          additionalProperties:
                            type: string
                        limits:
                          description: Pod-level limits, after defaulting.
                          type: object
                          additionalProperties:
                            type: string
                        sources:
                          description: 'Where each value came from, keyed like requests.cpu: Spec, Limit, Containers or LimitRange/<name>.'
                          type: object
                          additionalProperties:
                            type: string
                    containers:
                      description: The containers as the API server admits them.
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            description: The container's name.
                            type: string
                          type:
                            description: Container, InitContainer or Sidecar.
                            type: string
                          requests:
                            description: Its requests, after defaulting.
                            type: object
                            additionalProperties:
                              type: string
                          limits:
                            description: Its limits, after defaulting.
                            type: object
                            additionalProperties:
                              type: string
                          sources:
                            description: 'Where each value came from, keyed like requests.cpu: Spec, Limit, Containers or
                              LimitRange/<name>.'
                            type: object
                            additionalProperties:
                              type: string
                    downward:
                      description: What each resourceFieldRef gives.
                      type: array
                      items:
                        type: object
                        properties:
                          container:
                            description: The container that has the variable.
                            type: string
                          env:
                            description: The variable's name.
                            type: string
                          volume:
                            description: The volume that has the file.
                            type: string
                          path:
                            description: The file's path in the volume.
                            type: string
                          resource:
                            description: What the resourceFieldRef selects, such as limits.cpu.
                            type: string
                          value:
                            description: What the container sees. Absent where it is not known, or depends on the node.
                            type: string
                          min:
                            description: The smallest value over the nodes that could take the pod.
                            type: string
                          max:
                            description: The largest value over the nodes that could take the pod.
                            type: string
                          source:
                            description: 'Where it comes from: Container, PodLimit, NodeAllocatable or Unset.'
                            type: string
                          afterRestart:
                            description: What a restart would give, where that differs or may differ from now.
                            type: string
                          run:
                            description: 'The run of the container that the value belongs to: restarts@start time.'
                            type: string
              live:
                description: The pods that exist.
                type: object
                properties:
                  pods:
                    description: Pods that exist and have not finished, pending and terminating ones included.
                    type: integer
                    format: int64
                  reserved:
                    description: Their sum as the scheduler counts it, with resizes and injected containers.
                    type: object
                    additionalProperties:
                      type: string
              rollout:
                description: The rolling update of a Deployment, or of a DaemonSet that surges.
                type: object
                properties:
                  peakPods:
                    description: The most pods that a rolling update asks for at once.
                    type: integer
                    format: int64
                  peak:
                    description: What that many pods of the current template reserve.
                    type: object
                    additionalProperties:
                      type: string
                  blocked:
                    description: Whether a quota leaves a rolling update no way to make progress.
                    type: boolean
              resize:
                description: Present while an in-place resize is unfinished.
                type: object
                properties:
                  state:
                    description: The worst state among the pods.
                    type: string
                  stuck:
                    description: Whether any resize is Infeasible, Deferred or failing.
                    type: boolean
                  pods:
                    description: The unfinished resizes, worst first.
                    type: array
                    items:
                      type: object
                      properties:
                        pod:
                          description: The pod's name.
                          type: string
                        state:
                          description: Proposed, InProgress, Deferred or Infeasible.
                          type: string
                        since:
                          description: When it reached that state, where the pod says.
                          type: string
                        message:
                          description: The kubelet's explanation.
                          type: string
                        desired:
                          description: The pod's requests in its spec.
                          type: object
                          additionalProperties:
                            type: string
                        allocated:
                          description: The requests that the kubelet has accepted.
                          type: object
                          additionalProperties:
                            type: string
                        actual:
                          description: The requests that the containers run with.
                          type: object
                          additionalProperties:
                            type: string
                        reserved:
                          description: What the scheduler holds for the pod meanwhile.
                          type: object
                          additionalProperties:
                            type: string
                        desiredLimits:
                          description: The pod's limits in its spec.
                          type: object
                          additionalProperties:
                            type: string
                        actualLimits:
                          description: The limits that the containers run with.
                          type: object
                          additionalProperties:
                            type: string
              kueue:
                description: Present where the workload is queued with Kueue.
                type: object
                properties:
                  queue:
                    description: The LocalQueue.
                    type: string
                  clusterQueue:
                    description: The ClusterQueue that reserved quota.
                    type: string
                  admitted:
                    description: Whether Kueue has admitted all its Workloads. Absent with none.
                    type: boolean
                  booked:
                    description: The quota that Kueue really holds for it.
                    type: object
                    additionalProperties:
                      type: string
              findings:
                description: What is wrong or surprising, worst first.
                type: array
                items:
                  type: object
                  properties:
                    reason:
                      description: A stable name for this kind of finding.
                      type: string
                    severity:
                      description: 'How much it matters: error, warning or info.'
                      type: string
                    message:
                      description: One line that names what is to blame.
                      type: string
              conditions:
                description: The verdict's parts, for kubectl wait.
                type: array
                items:
                  type: object
                  properties:
                    type:
                      description: Ready (the report is computed), Admissible, WithinQuota or Schedulable.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    reason:
                      description: 'Why, as one word: a finding''s reason where it does not hold.'
                      type: string
                    message:
                      description: Why, for people.
                      type: string
              truncated:
                description: Lists that were cut to keep the report small. Totals always cover everything.
                type: array
                items:
                  type: string
---
# Source: kube-footprint/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodefootprints.kube-footprint.io
  labels:
    app.kubernetes.io/name: kube-footprint
spec:
  group: kube-footprint.io
  scope: Cluster
  names:
    kind: NodeFootprint
    plural: nodefootprints
    singular: nodefootprint
    shortNames:
    - nfp
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: CPU
      type: string
      jsonPath: .status.summary.cpu
    - name: Memory
      type: string
      jsonPath: .status.summary.memory
    - name: GPU
      type: string
      jsonPath: .status.summary.gpu
    - name: Pods
      type: string
      jsonPath: .status.summary.pods
    - name: Free-CPU
      type: string
      jsonPath: .status.free.cpu
      priority: 1
    - name: Free-Memory
      type: string
      jsonPath: .status.free.memory
      priority: 1
    - name: CPU-Limits
      type: string
      jsonPath: .status.limits.cpu
      priority: 1
    - name: Memory-Limits
      type: string
      jsonPath: .status.limits.memory
      priority: 1
    - name: Finding
      type: string
      jsonPath: .status.findings[0].reason
    selectableFields:
    - jsonPath: .status.overcommitted
    schema:
      openAPIV3Schema:
        description: What is reserved on one node, against what it offers.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            description: The node's figures and findings.
            type: object
            properties:
              allocatable:
                description: What the node offers to pods.
                type: object
                additionalProperties:
                  type: string
              reserved:
                description: What the scheduler holds for the pods bound here, resizes included.
                type: object
                additionalProperties:
                  type: string
              limits:
                description: The sum of those pods' limits.
                type: object
                additionalProperties:
                  type: string
              free:
                description: Allocatable less reserved, never below zero.
                type: object
                additionalProperties:
                  type: string
              pods:
                description: Pods bound here that have not finished.
                type: integer
                format: int64
              overcommitted:
                description: Whether more of some resource is reserved than is allocatable.
                type: boolean
              partial:
                description: Whether pods may be missing from these figures. A finding says why.
                type: boolean
              summary:
                description: 'The columns of kubectl get. For people: do not parse them.'
                type: object
                properties:
                  cpu:
                    description: Reserved against allocatable cpu.
                    type: string
                  memory:
                    description: Reserved against allocatable memory, rounded.
                    type: string
                  gpu:
                    description: Reserved against allocatable GPUs of all vendors.
                    type: string
                  pods:
                    description: Pods against pod slots.
                    type: string
              findings:
                description: What is wrong or surprising, worst first.
                type: array
                items:
                  type: object
                  properties:
                    reason:
                      description: A stable name for this kind of finding.
                      type: string
                    severity:
                      description: 'How much it matters: error, warning or info.'
                      type: string
                    message:
                      description: One line that names what is to blame.
                      type: string
---
# Source: kube-footprint/templates/crds.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacefootprints.kube-footprint.io
  labels:
    app.kubernetes.io/name: kube-footprint
spec:
  group: kube-footprint.io
  scope: Namespaced
  names:
    kind: NamespaceFootprint
    plural: namespacefootprints
    singular: namespacefootprint
    shortNames:
    - nsfp
  versions:
  - name: v1alpha1
    served: true
    storage: true
    additionalPrinterColumns:
    - name: Workloads
      type: integer
      jsonPath: .status.workloads
    - name: Blocked
      type: integer
      jsonPath: .status.blocked
    - name: CPU
      type: string
      jsonPath: .status.reserved.cpu
    - name: Memory
      type: string
      jsonPath: .status.reserved.memory
    - name: GPU
      type: string
      jsonPath: .status.gpu
    - name: Live
      type: integer
      jsonPath: .status.live.pods
      priority: 1
    - name: Live-CPU
      type: string
      jsonPath: .status.live.reserved.cpu
      priority: 1
    - name: Live-Memory
      type: string
      jsonPath: .status.live.reserved.memory
      priority: 1
    - name: Default-CPU
      type: string
      jsonPath: .status.defaults.requests.cpu
      priority: 1
    - name: Default-Memory
      type: string
      jsonPath: .status.defaults.requests.memory
      priority: 1
    - name: Finding
      type: string
      jsonPath: .status.findings[0].reason
      priority: 1
    - name: Quota
      type: string
      jsonPath: .status.tightestQuota
    schema:
      openAPIV3Schema:
        description: The defaults, bounds and quotas in force in one namespace, and its totals.
        type: object
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          status:
            description: The namespace's figures and findings.
            type: object
            properties:
              workloads:
                description: Top-level workloads that have not finished.
                type: integer
                format: int64
              blocked:
                description: Those whose verdict is Rejected, OverQuota, NoNodeFits or NoRoom.
                type: integer
                format: int64
              requests:
                description: The sum of the workloads, as Kueue charges them.
                type: object
                additionalProperties:
                  type: string
              reserved:
                description: The sum of the workloads, as the scheduler would hold them all at once.
                type: object
                additionalProperties:
                  type: string
              limits:
                description: The sum of the workloads' limits.
                type: object
                additionalProperties:
                  type: string
              gpu:
                description: The GPUs of all vendors within reserved.
                type: string
              live:
                description: The pods that exist.
                type: object
                properties:
                  pods:
                    description: Pods that exist and have not finished, pending and terminating ones included.
                    type: integer
                    format: int64
                  reserved:
                    description: Their sum as the scheduler counts it, with resizes and injected containers.
                    type: object
                    additionalProperties:
                      type: string
              defaults:
                description: The LimitRange defaults in force; the larger, where they conflict.
                type: object
                properties:
                  requests:
                    description: Given to a container with neither a request nor a limit.
                    type: object
                    additionalProperties:
                      type: string
                  limits:
                    description: Given to a container with no limit.
                    type: object
                    additionalProperties:
                      type: string
                  sources:
                    description: The LimitRange behind each value, keyed like requests.cpu.
                    type: object
                    additionalProperties:
                      type: string
              bounds:
                description: The tightest bounds over all LimitRanges.
                type: array
                items:
                  type: object
                  properties:
                    type:
                      description: 'What the bounds apply to: Container or Pod.'
                      type: string
                    min:
                      description: The smallest request allowed.
                      type: object
                      additionalProperties:
                        type: string
                    max:
                      description: The largest limit allowed.
                      type: object
                      additionalProperties:
                        type: string
                    maxLimitRequestRatio:
                      description: The largest limit allowed, as a multiple of the request.
                      type: object
                      additionalProperties:
                        type: string
              quotas:
                description: The ResourceQuotas.
                type: array
                items:
                  type: object
                  properties:
                    name:
                      description: The ResourceQuota's name.
                      type: string
                    scopes:
                      description: The pods that it applies to. Absent where it applies to all.
                      type: array
                      items:
                        type: string
                    hard:
                      description: What it allows.
                      type: object
                      additionalProperties:
                        type: string
                    used:
                      description: What counts against it.
                      type: object
                      additionalProperties:
                        type: string
                    headroom:
                      description: Hard less used, never below zero.
                      type: object
                      additionalProperties:
                        type: string
                    estimated:
                      description: The quota has no status, so used is the sum of the known workloads.
                      type: boolean
              tightestQuota:
                description: 'The quota entry closest to full. For people: do not parse it.'
                type: string
              findings:
                description: What is wrong or surprising, worst first.
                type: array
                items:
                  type: object
                  properties:
                    reason:
                      description: A stable name for this kind of finding.
                      type: string
                    severity:
                      description: 'How much it matters: error, warning or info.'
                      type: string
                    message:
                      description: One line that names what is to blame.
                      type: string
              truncated:
                description: Lists that were cut to keep the report small. Totals always cover everything.
                type: array
                items:
                  type: string


---
# Source: kube-footprint/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-footprint-cluster
  labels:
    app.kubernetes.io/name: kube-footprint
rules:
  - apiGroups: [""]
    resources: [namespaces, nodes]
    verbs: [list, watch]
  - apiGroups: ["node.k8s.io"]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: ["scheduling.k8s.io"]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: ["trainer.kubeflow.org"]
    resources: [clustertrainingruntimes]
    verbs: [list, watch]
  - apiGroups: ["kube-footprint.io"]
    resources: [nodefootprints]
    verbs: [list, watch, create, patch, delete]
---
# Source: kube-footprint/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-footprint-namespaced
  labels:
    app.kubernetes.io/name: kube-footprint
rules:
  - apiGroups: [""]
    resources: [limitranges, pods, replicationcontrollers, resourcequotas]
    verbs: [list, watch]
  - apiGroups: ["apps"]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list, watch]
  - apiGroups: ["batch"]
    resources: [cronjobs, jobs]
    verbs: [list, watch]
  - apiGroups: ["jobset.x-k8s.io"]
    resources: [jobsets]
    verbs: [list, watch]
  - apiGroups: ["kubeflow.org"]
    resources: [jaxjobs, mpijobs, paddlejobs, pytorchjobs, tfjobs, xgboostjobs]
    verbs: [list, watch]
  - apiGroups: ["kueue.x-k8s.io"]
    resources: [workloads]
    verbs: [list, watch]
  - apiGroups: ["leaderworkerset.x-k8s.io"]
    resources: [leaderworkersets]
    verbs: [list, watch]
  - apiGroups: ["ray.io"]
    resources: [rayclusters, rayjobs, rayservices]
    verbs: [list, watch]
  - apiGroups: ["sparkoperator.k8s.io"]
    resources: [sparkapplications]
    verbs: [list, watch]
  - apiGroups: ["trainer.kubeflow.org"]
    resources: [trainingruntimes, trainjobs]
    verbs: [list, watch]
  - apiGroups: ["workload.codeflare.dev"]
    resources: [appwrappers]
    verbs: [list, watch]
  - apiGroups: ["kube-footprint.io"]
    resources: [footprints, namespacefootprints]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [""]
    resources: [pods]
    verbs: [patch]
---
# Source: kube-footprint/templates/viewers.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-footprint-view
  labels:
    app.kubernetes.io/name: kube-footprint
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: ["kube-footprint.io"]
    resources: [footprints, namespacefootprints]
    verbs: [get, list, watch]
---
# Source: kube-footprint/templates/viewers.yaml
# Not aggregated: `view` does not show Nodes, so it must not show their reports.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kube-footprint-view-nodes
  labels:
    app.kubernetes.io/name: kube-footprint
rules:
  - apiGroups: ["kube-footprint.io"]
    resources: [nodefootprints]
    verbs: [get, list, watch]

---
# Source: kube-footprint/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-footprint-cluster
  labels:
    app.kubernetes.io/name: kube-footprint
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-footprint-cluster
subjects:
  - kind: ServiceAccount
    name: kube-footprint
    namespace: "kube-footprint"
---
# Source: kube-footprint/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kube-footprint-namespaced
  labels:
    app.kubernetes.io/name: kube-footprint
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: kube-footprint-namespaced
subjects:
  - kind: ServiceAccount
    name: kube-footprint
    namespace: "kube-footprint"
---
# Source: kube-footprint/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kube-footprint-lease
  namespace: "kube-footprint"
  labels:
    app.kubernetes.io/name: kube-footprint
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # RBAC cannot limit this verb to a name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kube-footprint]
    verbs: [get, update]
---
# Source: kube-footprint/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kube-footprint-lease
  namespace: "kube-footprint"
  labels:
    app.kubernetes.io/name: kube-footprint
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: kube-footprint-lease
subjects:
  - kind: ServiceAccount
    name: kube-footprint
    namespace: "kube-footprint"

---
# Source: kube-footprint/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: kube-footprint-metrics
  namespace: "kube-footprint"
  labels:
    app.kubernetes.io/name: kube-footprint
spec:
  clusterIP: None # each replica is scraped on its own
  publishNotReadyAddresses: true # its metrics say why it is not ready
  selector:
    app.kubernetes.io/name: kube-footprint
  ports:
    - name: metrics
      port: 8080
      targetPort: http

---
# Source: kube-footprint/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kube-footprint
  namespace: "kube-footprint"
  labels:
    app.kubernetes.io/name: kube-footprint
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: kube-footprint
  template:
    metadata:
      labels:
        app.kubernetes.io/name: kube-footprint
    spec:
      serviceAccountName: kube-footprint
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: "kube-footprint:0.1.0"
          args:
            - --listen=:8080
            - --leader-elect # one replica needs it too: a rolling update runs two
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 768Mi
            requests:
              cpu: 100m
              memory: 160Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: kube-footprint
      nodeSelector:
        kubernetes.io/os: linux
