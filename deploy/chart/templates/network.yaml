apiVersion: v1
kind: Service
metadata:
  {{- include "meshhooks.metadata" . | nindent 2 }}
spec:
  publishNotReadyAddresses: true # the metrics say why it is not
  selector:
    {{- include "meshhooks.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9115, targetPort: metrics}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "meshhooks.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "meshhooks.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  {{- /* A rule with an empty `from` would admit everyone. */}}
  {{- with .Values.networkPolicy.from }}
  ingress:
    - from: {{ toJson . }}
      ports: [{port: metrics}]
  {{- end }}
{{- end }}
