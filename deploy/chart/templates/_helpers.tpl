{{- define "meshhooks.name" -}}
{{- $name := ternary .Release.Name (printf "%s-meshhooks" .Release.Name) (contains "meshhooks" .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{/* For what lives outside the release's namespace, where two releases of one name could meet. */}}
{{- define "meshhooks.globalName" -}}
meshhooks:{{ .Release.Namespace }}:{{ .Release.Name }}
{{- end -}}

{{- define "meshhooks.selector" -}}
app.kubernetes.io/name: meshhooks
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Argo CD may rewrite the instance label of an object, so the ServiceMonitor selects by one of our own. */}}
{{- define "meshhooks.labels" -}}
{{- merge (include "meshhooks.selector" . | fromYaml) (dict "meshhooks.dev/instance" .Release.Name) (.Values.commonLabels | default dict) | toYaml -}}
{{- end -}}

{{- define "meshhooks.metadata" -}}
name: {{ include "meshhooks.name" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "meshhooks.labels" . | nindent 2 }}
{{- end -}}

{{/* The settings file. */}}
{{- define "meshhooks.settings" -}}
{{- $settings := deepCopy .Values.settings -}}
{{- $packages := $settings.packages | default dict -}}
{{- if not $packages.domain -}}
  {{- if $packages.enabled }}{{ fail "settings.packages.enabled needs settings.packages.domain" }}{{ end -}}
  {{- $_ := set $settings "packages" (set $packages "enabled" false) -}}
{{- end -}}
{{- toPrettyJson $settings -}}
{{- end -}}

{{/* Each enabled hook's section, with its defaults, by the hook's name. */}}
{{- define "meshhooks.hooks" -}}
{{- $settings := include "meshhooks.settings" . | fromJson -}}
{{- $hooks := dict -}}
{{- range $name, $hook := .Files.Get "files/defaults.json" | fromJson -}}
  {{- $own := mergeOverwrite $hook.defaults (pick $settings "dryRun") (get $settings $hook.section | default dict) -}}
  {{- if $own.enabled }}{{ $_ := set $hooks $name $own }}{{ end -}}
{{- end -}}
{{- toJson $hooks -}}
{{- end -}}
