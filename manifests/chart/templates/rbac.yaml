{{- $resources := .Files.Get "generated/resources.yaml" | fromYaml }}
{{- $read := "list, watch" }}
{{- $write := "list, watch, create, patch, delete" -}}
apiVersion: v1
kind: ServiceAccount
{{ include "kube-footprint.metadata" (dict "name" "kube-footprint" "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "kube-footprint.metadata" (dict "name" "kube-footprint-cluster") }}
rules:
  {{- include "kube-footprint.rules" (dict "groups" $resources.watched.cluster "verbs" $read) }}
  {{- include "kube-footprint.rules" (dict "groups" $resources.reports.cluster "verbs" $write) }}
---
{{ include "kube-footprint.binding" (dict "kind" "ClusterRole" "name" "kube-footprint-cluster" "release" .Release) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "kube-footprint.metadata" (dict "name" "kube-footprint-namespaced") }}
rules:
  {{- include "kube-footprint.rules" (dict "groups" $resources.watched.namespaced "verbs" $read) }}
  {{- range (.Values.config).kinds }}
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
{{ include "kube-footprint.binding" (dict "kind" "ClusterRole" "name" "kube-footprint-namespaced" "namespace" . "release" $.Release) }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
{{ include "kube-footprint.metadata" (dict "name" "kube-footprint-lease" "namespace" .Release.Namespace) }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create] # RBAC cannot limit this verb to a name
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [kube-footprint]
    verbs: [get, update]
---
{{ include "kube-footprint.binding" (dict "kind" "Role" "name" "kube-footprint-lease" "namespace" .Release.Namespace "release" .Release) }}
