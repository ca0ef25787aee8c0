{{- $reports := (.Files.Get "generated/resources.yaml" | fromYaml).reports -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint-view" "labels" (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) }}
rules:
  {{- include "kube-footprint.rules" (dict "groups" $reports.namespaced "verbs" "get, list, watch") }}
---
# Not aggregated: `view` does not show Nodes, so it must not show their reports.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint-view-nodes") }}
rules:
  {{- include "kube-footprint.rules" (dict "groups" $reports.cluster "verbs" "get, list, watch") }}
