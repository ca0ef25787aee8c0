{{- $namespace := include "kube-footprint.namespace" . }}
{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint" "namespace" $namespace) }}
spec:
  podSelector:
    matchLabels:
      {{- include "kube-footprint.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: http
      {{- with .Values.networkPolicy.ingressFrom }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
  egress:
    {{- toYaml .Values.networkPolicy.egress | nindent 4 }}
{{- end }}
