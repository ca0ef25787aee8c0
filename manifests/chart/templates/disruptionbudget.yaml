{{- $namespace := include "kube-footprint.namespace" . }}
{{- $budget := .Values.podDisruptionBudget }}
{{- if $budget.enabled -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint" "namespace" $namespace) }}
spec:
  {{- if hasKey $budget "minAvailable" }}
  minAvailable: {{ toJson $budget.minAvailable }}
  {{- else }}
  maxUnavailable: {{ toJson $budget.maxUnavailable }}
  {{- end }}
  unhealthyPodEvictionPolicy: AlwaysAllow # a replica that is not ready writes nothing, so it need not hold up a drain
  selector:
    matchLabels:
      {{- include "kube-footprint.selector" . | nindent 6 }}
{{- end }}
