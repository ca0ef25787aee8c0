{{- $namespace := include "kube-footprint.namespace" . }}
{{- with include "kube-footprint.files" . -}}
apiVersion: v1
kind: ConfigMap
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint" "namespace" $namespace) }}
data:
  {{- trim . | nindent 2 }}
{{- end }}
