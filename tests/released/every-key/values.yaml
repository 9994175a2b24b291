# The test adds settings.yaml as `settings`.
image:
  registry: registry.example
  repository: platform/meshhooks
  tag: "7"
  digest: sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef
  pullPolicy: Always
  pullSecrets: [pull]
crds: {install: false}
rbac: {istioNamespacesOnly: true}
resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
patcher: {qps: 40, burst: 80}
metrics:
  address: 127.0.0.1
  serviceMonitor: true
  prometheusRule: true
  dashboard: true
  labels: {team: platform}
networkPolicy:
  enabled: true
  from: [{podSelector: {matchLabels: {app: prometheus}}}]
podLabels: {tier: control}
podAnnotations: {example.com/owner: platform}
priorityClassName: platform
nodeSelector: {pool: system}
tolerations: [{key: system, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Exists}]}]
global: {cluster: one}
