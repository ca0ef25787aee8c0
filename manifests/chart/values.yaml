image:
  # Required. No image is published: build and push your own, as docs/install.md shows.
  repository: ""
  # Empty for the chart's appVersion. To pin a digest, write TAG@sha256:DIGEST.
  tag: ""

# The replicas elect one writer. A second one is a warm standby.
replicas: 1

# False writes reports only, and takes away the permission to patch pods/status.
annotate: true
# A ValidatingAdmissionPolicy that lets the operator change nothing on a pod but its own annotations.
admissionPolicy: true

# Watch and write only in these namespaces, which must exist. Empty for all.
namespaces: []
# Count the pods of these namespaces on their nodes, but write nothing there.
excludedNamespaces: []

# The keys of the operator's --config file. Each of its `kinds` gets RBAC.
config: {}
# The text of the operator's --kueue-config file, as in `--set-file kueueConfig=kueue.yaml`.
kueueConfig: ""
# More flags, such as --qps=20.
extraArgs: []

# For up to 10,000 pods; see docs/performance.md.
resources:
  requests:
    cpu: 100m
    memory: 160Mi
  limits:
    memory: 768Mi

imagePullSecrets: []
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
