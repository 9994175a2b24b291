{{- $name := include "meshhooks.globalName" . }}
{{- $labels := include "meshhooks.labels" . | fromYaml }}
{{- if dig "reader" "enabled" false .Values.rbac }}
{{- $rules := (.Files.Get "files/rights.json" | fromJson).reader }}
{{- range dig "punch_operator" "rules" dict (include "meshhooks.hooks" . | fromJson) }}
  {{- if and .apiVersion .plural }}
    {{- $group := splitList "/" .apiVersion | initial | join "" }}
    {{- $rules = append $rules (dict "apiGroups" (list $group) "resources" (list .plural) "verbs" (list "get" "list")) | uniq }}
  {{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ print $name ":reader" | quote }}, labels: {{ toJson $labels }}}
rules:
  {{- toYaml $rules | nindent 2 }}
{{- with .Values.rbac.reader.subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: {{ print $name ":reader" | quote }}, labels: {{ toJson $labels }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ print $name ":reader" | quote }}}
subjects: {{ toJson . }}
{{- end }}
{{- end }}
{{- if .Values.rbac.packagesForEditors }}
{{- /* Kubernetes gives admin all that edit has, and edit all that view has. */}}
{{- range $role, $verbs := dict "view" "get list watch" "edit" "create update patch delete deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s:%s-packages" $name $role | quote }}
  labels: {{ merge (dict (print "rbac.authorization.k8s.io/aggregate-to-" $role) "true") $labels | toJson }}
rules:
  - {apiGroups: [uds.dev], resources: [packages], verbs: {{ splitList " " $verbs | toJson }}}
{{- end }}
{{- end }}
