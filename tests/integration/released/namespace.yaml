apiVersion: v1
kind: Namespace
metadata:
  name: kube-footprint
  labels:
    pod-security.kubernetes.io/enforce: restricted
