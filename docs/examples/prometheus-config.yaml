# Teaches kube-footprint the pods of the Prometheus Operator. Pass it with --config.
# The reloaders' sizes are the operator's defaults. If its --config-reloader-* flags differ, change them here:
# kube-prometheus-stack sets them all to 0, so with that chart write `resources: &reloader {}`.
apiVersion: kube-footprint.io/v1alpha1
kind: Config
kinds:
- group: monitoring.coreos.com
  kind: Prometheus
  plural: prometheuses
  versions: [v1]
  podSets:
  - count: [spec.replicas, spec.shards]
    pod:
      fieldsFrom: spec
      labels:
        app.kubernetes.io/name: prometheus
        app.kubernetes.io/instance: $(name)
        operator.prometheus.io/name: $(name)
        prometheus: $(name)
      initContainers:
      - name: init-config-reloader
        resources: &reloader
          requests: {cpu: 10m, memory: 50Mi}
          limits: {cpu: 10m, memory: 50Mi}
      containers:
      - name: prometheus
        resourcesFrom: spec.resources
      - name: config-reloader
        resources: *reloader
      - name: thanos-sidecar
        when: spec.thanos
        resourcesFrom: spec.thanos.resources
- group: monitoring.coreos.com
  kind: Alertmanager
  plural: alertmanagers
  versions: [v1]
  podSets:
  - count: spec.replicas
    pod:
      fieldsFrom: spec
      labels:
        app.kubernetes.io/name: alertmanager
        app.kubernetes.io/instance: $(name)
        alertmanager: $(name)
      initContainers:
      - name: init-config-reloader
        resources: *reloader
      containers:
      - name: alertmanager
        resources:
          requests: {memory: 200Mi}
        resourcesFrom: spec.resources
      - name: config-reloader
        resources: *reloader
