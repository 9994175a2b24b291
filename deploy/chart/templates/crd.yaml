{{- /* A template, since Helm never upgrades what is under crds/. Its annotations keep it at an uninstall. */}}
{{- if .Values.crds.install }}
{{ .Files.Get "files/crd.json" | fromJson | toYaml }}
{{- end }}
