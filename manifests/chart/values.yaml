image:
  # Required. No image is published: build and push your own, as docs/install.md shows.
  repository: ""
  # Empty for the chart's appVersion. To pin a digest, write TAG@sha256:DIGEST.
  tag: ""
  # Empty for the default of Kubernetes.
  pullPolicy: ""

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
# Environment variables, as in a container.
extraEnv: []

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
priorityClassName: ""
# Replaces the default, which prefers a node for each replica.
affinity: {}
# A constraint with no labelSelector gets that of the operator's pods.
topologySpreadConstraints: []

# For every object but the CRDs, and for the pods.
commonLabels: {}
commonAnnotations: {}
podLabels: {}
podAnnotations: {}
service:
  annotations: {}
serviceAccount:
  annotations: {}

# Installs into this namespace, which must exist, instead of the release's. For use as a subchart.
namespaceOverride: ""

podDisruptionBudget:
  enabled: false
  # Or set minAvailable, which then replaces this.
  maxUnavailable: 1

networkPolicy:
  enabled: false
  # The peers that may read /metrics, as in a NetworkPolicy's `from`. Empty for all.
  ingressFrom: []
  # The operator talks only to the API server. These are the ports that it usually has.
  egress:
    - ports: [{port: 443}, {port: 6443}, {port: 8443}]

# For the next three, see docs/monitoring.md. An empty namespace means the operator's.
serviceMonitor:
  enabled: false
  namespace: ""
  labels: {}
  annotations: {}
  interval: ""
  scrapeTimeout: ""
  relabelings: []
  metricRelabelings: []

prometheusRule:
  enabled: false
  namespace: ""
  labels: {}
  annotations: {}
  # Added to every alert, such as a team to route it to.
  alertLabels: {}
  disabledAlerts: []

dashboard:
  enabled: false
  namespace: ""
  # What Grafana's sidecar looks for.
  labels:
    grafana_dashboard: "1"
  annotations: {}
