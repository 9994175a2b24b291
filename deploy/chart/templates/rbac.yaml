apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "meshhooks.metadata" . | nindent 2 }}
  {{- with (.Values.serviceAccount | default dict).annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- range $namespace, $rules := include "meshhooks.rights" . | fromJson }}
{{- $kind := ternary "ClusterRole" "Role" (eq $namespace "*") }}
{{- $name := include "meshhooks.globalName" $ }}
{{- $metadata := dict "name" $name "labels" (include "meshhooks.labels" $ | fromYaml) }}
{{- if eq $kind "Role" }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "meshhooks.name" $ | quote }}, namespace: {{ $.Release.Namespace | quote }}}
{{- end }}
