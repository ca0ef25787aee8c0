# Rules for Prometheus. Load this as a rule file, or set the chart's prometheusRule.enabled.
# Every replica reports the same figures about the cluster, hence `max`.
groups:
  - name: kube-footprint-operator
    rules:
      - alert: KubeFootprintNotWriting
        expr: absent(kube_footprint_leader == 1 and kube_footprint_ready == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica is both ready and the leader, so reports are going stale. See its /readyz and its log.
      - alert: KubeFootprintWatchStale
        expr: max by (resource) (kube_footprint_watch_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The API server has stopped answering about {{ $labels.resource }}.
      - alert: KubeFootprintWatchForbidden
        expr: max by (resource) (kube_footprint_watch_forbidden) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: RBAC keeps the operator from reading {{ $labels.resource }}, so reports are missing or Unknown.
      - alert: KubeFootprintWritesFailing
        expr: sum by (kind) (rate(kube_footprint_writes_total{result=~"error|refused"}[15m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Writes of kind {{ $labels.kind }} keep failing. The operator's log has the API server's answer.
      - alert: KubeFootprintBacklog
        expr: max by (queue) (kube_footprint_queue_depth and ignoring (queue) kube_footprint_leader == 1) > 1000
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.queue }} queue is not draining. Raise --qps, or give the operator more CPU.
      - alert: KubeFootprintReportCapReached
        expr: max(kube_footprint_reports_over_cap) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workloads have no Footprint, because --max-reports is reached."
  - name: kube-footprint-workloads
    rules:
      - alert: WorkloadsCannotRun
        expr: max by (verdict) (kube_footprint_workloads{verdict=~"Rejected|OverQuota|NoNodeFits"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workloads are {{ $labels.verdict }}."
          description: kubectl get footprints -A --field-selector status.verdict={{ $labels.verdict }}
      - alert: WorkloadResizeStuck
        expr: max by (reason) (kube_footprint_findings{reason=~"ResizeInfeasible|ResizeDeferred|ResizeFailed"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workloads have the finding {{ $labels.reason }}."
