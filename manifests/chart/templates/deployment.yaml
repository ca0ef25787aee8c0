{{- $repository := required "set image.repository: no image is published, so build and push your own" .Values.image.repository }}
{{- $files := include "kube-footprint.files" . }}
{{- range .Values.extraArgs }}
{{- if regexMatch "^--(namespace|no-annotate|config|kueue-config|listen|clean-up)(=|$)" . }}
{{- fail (printf "extraArgs cannot hold %s: the chart's RBAC, files and probes would not match it" .) }}
{{- end }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "kube-footprint.metadata" (dict "name" "kube-footprint" "namespace" .Release.Namespace) }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "kube-footprint.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kube-footprint.labels" . | nindent 8 }}
      {{- with $files }}
      annotations:
        checksum/config: {{ sha256sum . | quote }} # the files are read once, so a change needs new pods
      {{- end }}
    spec:
      serviceAccountName: kube-footprint
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          args:
            - --listen=:8080
            - --leader-elect # one replica needs it too: a rolling update runs two
            {{- if not .Values.annotate }}
            - --no-annotate
            {{- end }}
            {{- range .Values.namespaces }}
            - --namespace={{ . }}
            {{- end }}
            {{- range .Values.excludedNamespaces }}
            - --exclude-namespace={{ . }}
            {{- end }}
            {{- if .Values.config }}
            - --config=/etc/kube-footprint/config.yaml
            {{- end }}
            {{- if .Values.kueueConfig }}
            - --kueue-config=/etc/kube-footprint/kueue.yaml
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          terminationMessagePolicy: FallbackToLogsOnError
          {{- if $files }}
          volumeMounts:
            - name: config
              mountPath: /etc/kube-footprint
              readOnly: true
      volumes:
        - name: config
          configMap:
            name: kube-footprint
          {{- end }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "kube-footprint.labels" . | nindent 20 }}
      {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
