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
        {{- merge (include "meshhooks.selector" . | fromYaml) .Values.podLabels (dict "sidecar.istio.io/inject" "false") | toYaml | nindent 8 }}
      annotations:
        {{- /* The hooks ask for their rights as they start. */}}
        {{- $read := print (include "meshhooks.settings" .) (ternary "clearAway" "" .Values.rbac.clearAway) }}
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
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: meshhooks
          {{- if .Values.image.digest }}
          image: {{ printf "%s@%s" $image .Values.image.digest | quote }}
          {{- else }}
          image: {{ printf "%s:%s" $image (.Values.image.tag | default .Chart.AppVersion) | quote }}
          {{- end }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          env:
            - {name: MESHHOOKS_CONFIG, value: /etc/meshhooks/settings.json}
            - {name: MESHHOOKS_NAMESPACE, value: {{ .Release.Namespace | quote }}}
            - {name: SHELL_OPERATOR_LISTEN_ADDRESS, value: {{ .Values.metrics.address | quote }}}
            - {name: OBJECT_PATCHER_KUBE_CLIENT_QPS, value: {{ .Values.patcher.qps | int | quote }}}
            - {name: OBJECT_PATCHER_KUBE_CLIENT_BURST, value: {{ .Values.patcher.burst | int | quote }}}
            - {name: KUBE_CLIENT_QPS, value: "50"}
            - {name: KUBE_CLIENT_BURST, value: "100"}
          ports:
            - {name: metrics, containerPort: 9115}
          startupProbe:
            {exec: {command: {{ $probe }}}, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 100}
          livenessProbe:
            {exec: {command: {{ $probe }}}, periodSeconds: 30, timeoutSeconds: 10, failureThreshold: 4}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # With a subPath the file never changes under bindings that were made from it.
            - {name: settings, mountPath: /etc/meshhooks/settings.json, subPath: settings.json, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: settings, configMap: {name: {{ include "meshhooks.name" . | quote }}}}
        - {name: tmp, emptyDir: {}}
