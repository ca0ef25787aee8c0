{{- $namespace := include "kube-footprint.namespace" . }}
{{- $rule := .Values.prometheusRule }}
{{- if $rule.enabled }}
{{- $alerts := .Files.Get "generated/alerts.yaml" | fromYaml }}
{{- $groups := list }}
{{- $unknown := $rule.disabledAlerts }}
{{- range $group := $alerts.groups }}
{{- $kept := list }}
{{- range $group.rules }}
{{- $unknown = without $unknown .alert }}
{{- if not (has .alert $rule.disabledAlerts) }}
{{- $kept = append $kept (set . "labels" (merge (dict) $rule.alertLabels .labels)) }}
{{- end }}
{{- end }}
{{- $groups = append $groups (set $group "rules" $kept) }}
{{- end }}
{{- with $unknown }}
{{- fail (printf "prometheusRule.disabledAlerts: there is no alert %s" (first .)) }}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint" "namespace" ($rule.namespace | default $namespace) "labels" $rule.labels "annotations" $rule.annotations) }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
