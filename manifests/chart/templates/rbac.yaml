{{- $namespace := include "kube-footprint.namespace" . }}
{{- $resources := .Files.Get "generated/resources.yaml" | fromYaml }}
{{- $read := "list, watch" }}
{{- $write := "list, watch, create, patch, delete" -}}
apiVersion: v1
kind: ServiceAccount
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint" "namespace" $namespace "annotations" .Values.serviceAccount.annotations) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint-cluster") }}
rules:
  {{- include "kube-footprint.rules" (dict "groups" $resources.watched.cluster "verbs" $read) }}
  {{- include "kube-footprint.rules" (dict "groups" $resources.reports.cluster "verbs" $write) }}
---
{{ include "kube-footprint.binding" (dict "root" $ "kind" "ClusterRole" "name" "kube-footprint-cluster") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint-namespaced") }}
rules:
  {{- include "kube-footprint.rules" (dict "groups" $resources.watched.namespaced "verbs" $read) }}
  {{- range .Values.config.kinds }}
  {{- include "kube-footprint.rules" (dict "groups" (dict .group (list (quote .plural))) "verbs" $read) }}
  {{- end }}
  {{- include "kube-footprint.rules" (dict "groups" $resources.reports.namespaced "verbs" $write) }}
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- if .Values.annotate }}
  - apiGroups: [""]
    resources: [pods/status] # which can change annotations, but not the spec
    verbs: [patch]
  {{- end }}
{{- range .Values.namespaces | default (list "") }}
---
{{ include "kube-footprint.binding" (dict "root" $ "kind" "ClusterRole" "name" "kube-footprint-namespaced" "namespace" .) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint-lease" "namespace" $namespace) }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # RBAC cannot limit this verb to a name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kube-footprint]
    verbs: [get, update]
---
{{ include "kube-footprint.binding" (dict "root" $ "kind" "Role" "name" "kube-footprint-lease" "namespace" $namespace) }}
