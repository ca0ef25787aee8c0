# From a cluster: the first pod of a StatefulSet cannot pull its image, so the second is never made.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, uid: db}
spec:
  replicas: 2
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
      - {name: db, image: "db:2", resources: {requests: {cpu: 1}}}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  uid: db-0
  labels: {app: db}
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: db, controller: true}]
spec:
  nodeName: node-a
  containers:
  - {name: db, image: "db:2", resources: {requests: {cpu: 1}}}
status:
  phase: Pending
  containerStatuses:
  - {name: db, image: "db:2", ready: false, state: {waiting: {reason: ImagePullBackOff}}}
