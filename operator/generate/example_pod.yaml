# The pod whose annotations docs/reference/api.md shows: its resize from 1 to 3 cpu is waiting for room.
apiVersion: v1
kind: Pod
metadata: {name: web, uid: web, generation: 2}
spec:
  nodeName: a
  containers:
    - name: main
      image: web
      resources: {requests: {cpu: 3}, limits: {cpu: 4}}
      env:
        - {name: GOMAXPROCS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
status:
  phase: Running
  observedGeneration: 2
  conditions:
    - type: PodResizePending
      status: "True"
      reason: Deferred
      message: "Node didn't have enough resource: cpu"
      lastTransitionTime: "2026-01-01T00:00:00Z"
  containerStatuses:
    - name: main
      restartCount: 0
      state: {running: {startedAt: "2026-01-01T00:00:00Z"}}
      allocatedResources: {cpu: 1}
      resources: {requests: {cpu: 1}, limits: {cpu: 4}}
