{{- $namespace := include "kube-footprint.namespace" . }}
apiVersion: v1
kind: Service
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint-metrics" "namespace" $namespace "annotations" .Values.service.annotations) }}
spec:
  clusterIP: None # each replica is scraped on its own
  publishNotReadyAddresses: true # its metrics say why it is not ready
  selector:
    {{- include "kube-footprint.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: http
