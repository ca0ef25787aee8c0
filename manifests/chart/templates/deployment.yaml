{{- $namespace := include "kube-footprint.namespace" . }}
{{- $repository := required "set image.repository: no image is published, so build and push your own" .Values.image.repository }}
{{- $files := include "kube-footprint.files" . }}
{{- range .Values.extraArgs }}
{{- if regexMatch "^--(namespace|no-annotate|config|kueue-config|listen|clean-up)(=|$)" . }}
{{- fail (printf "extraArgs cannot hold %s: the chart's RBAC, files and probes would not match it" .) }}
{{- end }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
{{ include "kube-footprint.metadata" (dict "root" $ "name" "kube-footprint" "namespace" $namespace) }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "kube-footprint.selector" . | nindent 6 }}
  template:
    metadata:
      {{- /* The files are read once, so a change needs new pods. */}}
      {{- $checksum := ternary (dict "checksum/config" (sha256sum $files)) (dict) (ne $files "") }}
      {{- $annotations := merge $checksum (.Values.podAnnotations | default dict) }}
      {{- include "kube-footprint.labelsAndAnnotations" (dict "root" $ "labels" .Values.podLabels "annotations" $annotations) | nindent 6 }}
    spec:
      serviceAccountName: kube-footprint
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          image: {{ printf "%s:%s" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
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
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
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
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "kube-footprint.selector" . | nindent 20 }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- $ours := dict "matchLabels" (include "kube-footprint.selector" . | fromYaml) }}
        {{- range . }}
        {{- list (set (deepCopy .) "labelSelector" (.labelSelector | default $ours)) | toYaml | nindent 8 }}
        {{- end }}
      {{- end }}
      {{- range $field := list "affinity" "imagePullSecrets" "nodeSelector" "priorityClassName" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
