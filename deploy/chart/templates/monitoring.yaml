{{- $release := printf "%s/%s" .Release.Namespace .Release.Name }}
{{- $metadata := merge (include "meshhooks.metadata" . | fromYaml) (dict "labels" .Values.metrics.labels) }}
{{- if .Values.metrics.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "meshhooks.selector" . | nindent 6 }}
  endpoints:
    {{- range list "/metrics" "/metrics/hooks" }}
    - port: metrics
      path: {{ . }}
      honorLabels: true # `namespace` is the object's, not ours
      relabelings:
        - {action: replace, targetLabel: release, replacement: {{ $release | quote }}}
        - {action: replace, targetLabel: metrics_path, replacement: {{ . }}}
    {{- end }}
{{- end }}
{{- if .Values.metrics.prometheusRule }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "RELEASE" $release | nindent 2 }}
{{- end }}
{{- if .Values.metrics.dashboard }}
{{- $own := dict "name" (printf "%s-dashboard" $metadata.name) "labels" (dict "grafana_dashboard" "1") }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- merge $own $metadata | toYaml | nindent 2 }}
data:
  meshhooks.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
