# The settings file: see docs/reference/settings.md. Packages stay off until `packages.domain` is given.
settings: {}

# Build it from the Dockerfile and push it: no image is published.
image:
  registry: localhost
  repository: meshhooks
  tag: "" # the chart's appVersion if empty
  digest: "" # wins over the tag
  pullPolicy: IfNotPresent
  pullSecrets: []

crds:
  # The Package CRD. Set this to false where UDS Core's, or another release's, is installed.
  install: true

rbac:
  # Grant the rights in Istio's own namespaces there alone, and not in the whole cluster.
  # Those namespaces must then exist, so switch off the built-in punch rules that you do not need.
  istioNamespacesOnly: false
  # Keep the rights over policies, monitors, egress and Gateway API routes while they are switched off, so that the hook can delete them.
  clearAway: false
  # More rules for the hooks' account, as `meshhooks rbac` prints them. One with `namespaces` holds only there.
  extraRules: []
  # A ClusterRole that is enough for every command but `apply`, and those to bind it to.
  reader: {enabled: false, subjects: []}
  # Let a namespace's admins and editors write its Packages, and its viewers read them.
  packagesForEditors: false

serviceAccount:
  annotations: {}

# debug, info, warn or error. Audit lines are logged at every level. At info the runtime logs each run.
logLevel: warn

# The memory grows with the objects watched: see docs/reference/performance.md.
resources:
  requests: {cpu: 50m, memory: 192Mi}

# The runtime's own default is 5 writes a second.
patcher: {qps: 500, burst: 1000}

metrics:
  address: 0.0.0.0
  serviceMonitor: false
  prometheusRule: false
  dashboard: false # a ConfigMap for Grafana's sidecar
  labels: {} # on the three objects above; kube-prometheus-stack needs `release: ITS-NAME`
  runbookUrl: "" # your copy of docs/tasks/runbook.md, for each alert's runbook_url
  overdueSeconds: 900 # a hook whose sweep is this late counts as stopped
  # By an alert's name: `enabled`, `for`, `labels`, and `above`, which its value must exceed.
  alerts: {}

# The metrics port also serves pprof, with no authentication.
networkPolicy:
  enabled: true
  from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}

fullnameOverride: ""
commonLabels: {} # on every object but the CRD
# Both are merged over what the `restricted` Pod Security level asks for.
podSecurityContext: {}
securityContext: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
