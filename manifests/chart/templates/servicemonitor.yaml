{{- $namespace := include "kube-footprint.namespace" . }}
{{- $monitor := .Values.serviceMonitor }}
{{- if $monitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint" "namespace" ($monitor.namespace | default $namespace) "labels" $monitor.labels "annotations" $monitor.annotations) }}
spec:
  namespaceSelector:
    matchNames: [{{ quote $namespace }}]
  selector:
    matchLabels:
      {{- include "kube-footprint.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      honorLabels: true # or the `namespace` label of a series would be replaced by the operator's own
      {{- range $field := list "interval" "scrapeTimeout" "relabelings" "metricRelabelings" }}
      {{- with get $monitor $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
{{- end }}
