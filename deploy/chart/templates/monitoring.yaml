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
      meshhooks.dev/instance: {{ .Release.Name | quote }}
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
{{- $overdue := .Values.metrics.overdueSeconds | default 900 | int | toString }}
{{- $spec := .Files.Get "files/alerts.yaml" | replace "RELEASE" $release | replace "OVERDUE" $overdue | fromYaml }}
{{- $group := first $spec.groups }}
{{- $changes := deepCopy (.Values.metrics.alerts | default dict) }}
{{- $rules := list }}
{{- range $rule := $group.rules }}
  {{- $change := get $changes $rule.alert | default dict }}
  {{- $_ := unset $changes $rule.alert }}
  {{- $_ := mergeOverwrite $rule (pick $change "for" "labels") }}
  {{- with $change.above }}{{ $_ := set $rule "expr" (printf "(%s) > %v" $rule.expr .) }}{{ end }}
  {{- with $.Values.metrics.runbookUrl }}
    {{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}
  {{- end }}
  {{- if dig "enabled" true $change }}{{ $rules = append $rules $rule }}{{ end }}
{{- end }}
{{- with $changes }}{{ fail (printf "metrics.alerts: there is no alert %s; see docs/tasks/runbook.md" (keys . | join ", ")) }}{{ end }}
{{- $_ := set $group "rules" $rules }}
spec:
  {{- toYaml $spec | nindent 2 }}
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
