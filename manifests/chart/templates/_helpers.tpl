{{- /* Names do not depend on the release: a cluster has one set of reports, so it takes one installation. */}}

{{- define "kube-footprint.namespace" -}}
{{ .Values.namespaceOverride | default .Release.Namespace }}
{{- end }}

{{- /* A Deployment's selector cannot change, so no value adds to it. */}}
{{- define "kube-footprint.selector" -}}
app.kubernetes.io/name: kube-footprint
{{- end }}

{{- /* Takes `root`, and optionally the object's own `labels` and `annotations`, which win over the common ones. */}}
{{- define "kube-footprint.labelsAndAnnotations" -}}
{{- $selector := include "kube-footprint.selector" . | fromYaml -}}
labels:
  {{- merge $selector (.labels | default dict) (.root.Values.commonLabels | default dict) | toYaml | nindent 2 }}
{{- with merge (dict) (.annotations | default dict) (.root.Values.commonAnnotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- /* Takes the same, a `name`, and a `namespace` unless the object has none. */}}
{{- define "kube-footprint.metadata" -}}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  {{- include "kube-footprint.labelsAndAnnotations" . | nindent 2 }}
{{- end }}

{{- /* Grants a role to the operator: in a namespace if one is given, else everywhere. */}}
{{- define "kube-footprint.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .namespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
{{ include "kube-footprint.metadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: kube-footprint
    namespace: {{ include "kube-footprint.namespace" .root | quote }}
{{- end }}

{{- /* Takes `groups`, which maps API groups to their resources, and `verbs`. */}}
{{- define "kube-footprint.rules" }}
{{- range $group, $resources := .groups }}
  - apiGroups: [{{ quote $group }}]
    resources: [{{ join ", " $resources }}]
    verbs: [{{ $.verbs }}]
{{- end }}
{{- end }}

{{- /* The data of the ConfigMap, or nothing. */}}
{{- define "kube-footprint.files" }}
{{- with .Values.config }}
config.yaml: {{ merge (dict "apiVersion" "kube-footprint.io/v1alpha1" "kind" "Config") . | toYaml | quote }}
{{- end }}
{{- with .Values.kueueConfig }}
kueue.yaml: {{ quote . }}
{{- end }}
{{- end }}
