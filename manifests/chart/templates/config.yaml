{{- with include "kube-footprint.files" . -}}
apiVersion: v1
kind: ConfigMap
{{ include "kube-footprint.metadata" (dict "name" "kube-footprint" "namespace" $.Release.Namespace) }}
data:
  {{- trim . | nindent 2 }}
{{- end }}
