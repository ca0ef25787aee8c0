{{- $namespace := include "kube-footprint.namespace" . }}
{{- if and .Values.annotate .Values.admissionPolicy -}}
# RBAC cannot limit a patch to certain fields, so this policy does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint-pods") }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [pods, pods/*]
  matchConditions:
    # This cannot fail, so the policy never stands in the way of anyone else, such as a kubelet.
    - name: sent-by-kube-footprint
      expression: request.userInfo.?username.orValue("") == "system:serviceaccount:{{ $namespace }}:kube-footprint"
  variables:
    - name: before
      expression: oldObject.metadata.?annotations.orValue({})
    - name: after
      expression: object.metadata.?annotations.orValue({})
  validations:
    - message: kube-footprint may not change a pod's spec or status
      reason: Forbidden
      expression: object.spec == oldObject.spec && object.?status == oldObject.?status
    - message: kube-footprint may not change a pod's labels, finalizers, owners or generateName
      reason: Forbidden
      expression: >-
        object.metadata.?labels == oldObject.metadata.?labels &&
        object.metadata.?finalizers == oldObject.metadata.?finalizers &&
        object.metadata.?ownerReferences == oldObject.metadata.?ownerReferences &&
        object.metadata.?generateName == oldObject.metadata.?generateName
    - message: kube-footprint may change only annotations that start with kube-footprint.io/
      reason: Forbidden
      expression: >-
        variables.before.all(name, name.startsWith("kube-footprint.io/") || name in variables.after) &&
        variables.after.all(name, name.startsWith("kube-footprint.io/") ||
          (name in variables.before && variables.before[name] == variables.after[name]))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint-pods") }}
spec:
  policyName: kube-footprint-pods
  validationActions: [Deny]
{{- end }}
