{{- /* `helm upgrade --reuse-values` leaves out the defaults of newer values, so those have their defaults here too. */ -}}
{{- $image := list .Values.image.registry .Values.image.repository | compact | join "/" }}
{{- $probe := include "meshhooks.hooks" . | fromJson | keys | sortAlpha | concat (list "hooks-started") | toJson -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "meshhooks.metadata" . | nindent 2 }}
data:
  settings.json: |
    {{- include "meshhooks.settings" . | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "meshhooks.metadata" . | nindent 2 }}
spec:
  # The runtime has no leader election, so two pods would both act.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "meshhooks.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- /* It must start when the mesh is broken. */}}
        {{- $outside := dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none" }}
        {{- merge (include "meshhooks.selector" . | fromYaml) .Values.podLabels $outside (include "meshhooks.labels" . | fromYaml) | toYaml | nindent 8 }}
      annotations:
        {{- /* The hooks ask for their rights as they start. */}}
        {{- $read := print (include "meshhooks.settings" .) (ternary "" "clearAway" (empty .Values.rbac.clearAway)) }}
        {{- merge (dict "meshhooks.dev/settings" (sha256sum $read)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "meshhooks.name" . | quote }}
      enableServiceLinks: false
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      {{- range $key, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      {{- $restricted := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") }}
      securityContext: {{ mergeOverwrite $restricted (.Values.podSecurityContext | default dict) | toJson }}
      containers:
        - name: meshhooks
          {{- if .Values.image.digest }}
          image: {{ printf "%s@%s" $image .Values.image.digest | quote }}
          {{- else }}
          image: {{ printf "%s:%s" $image (.Values.image.tag | default .Chart.AppVersion) | quote }}
          {{- end }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          {{- /* GOGC and streamed lists lower the runtime's peak memory: see docs/reference/performance.md. */}}
          {{- $env := dict
            "MESHHOOKS_CONFIG" "/etc/meshhooks/settings.json"
            "MESHHOOKS_NAMESPACE" .Release.Namespace
            "LOG_LEVEL" (.Values.logLevel | default "warn")
            "SHELL_OPERATOR_LISTEN_ADDRESS" .Values.metrics.address
            "OBJECT_PATCHER_KUBE_CLIENT_QPS" (int .Values.patcher.qps)
            "OBJECT_PATCHER_KUBE_CLIENT_BURST" (int .Values.patcher.burst)
            "GOGC" 22
            "KUBE_FEATURE_WatchListClient" true
            "KUBE_CLIENT_QPS" 50
            "KUBE_CLIENT_BURST" 100
          }}
          {{- range .Values.extraEnv }}{{ $_ := unset $env .name }}{{ end }}
          env:
            {{- range $name, $value := $env }}
            - {name: {{ $name }}, value: {{ quote $value }}}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: metrics, containerPort: 9115}
          startupProbe:
            {exec: {command: {{ $probe }}}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 100}
          {{- /* So `helm upgrade --wait` fails. Nothing is restarted, and the other hooks go on. */}}
          readinessProbe:
            {exec: {command: [hooks-configured]}, periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 3}
          livenessProbe:
            {exec: {command: {{ $probe }}}, periodSeconds: 30, timeoutSeconds: 10, failureThreshold: 4}
          resources: {{ toJson .Values.resources }}
          {{- $confined := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
          securityContext: {{ mergeOverwrite $confined (.Values.securityContext | default dict) | toJson }}
          volumeMounts:
            # With a subPath the file never changes under bindings that were made from it.
            - {name: settings, mountPath: /etc/meshhooks/settings.json, subPath: settings.json, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: settings, configMap: {name: {{ include "meshhooks.name" . | quote }}}}
        - {name: tmp, emptyDir: {}}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
