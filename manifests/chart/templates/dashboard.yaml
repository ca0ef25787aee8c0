{{- $namespace := include "kube-footprint.namespace" . }}
{{- $dashboard := .Values.dashboard }}
{{- if $dashboard.enabled -}}
apiVersion: v1
kind: ConfigMap
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint-dashboard" "namespace" ($dashboard.namespace | default $namespace) "labels" $dashboard.labels "annotations" $dashboard.annotations) }}
data:
  kube-footprint.json: |
    {{- .Files.Get "generated/dashboard.json" | trim | nindent 4 }}
{{- end }}
