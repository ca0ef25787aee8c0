apiVersion: v1
kind: Service
{{ include "kube-footprint.metadata" (dict "name" "kube-footprint-metrics" "namespace" .Release.Namespace) }}
spec:
  clusterIP: None # each replica is scraped on its own
  publishNotReadyAddresses: true # its metrics say why it is not ready
  selector:
    {{- include "kube-footprint.labels" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: http
