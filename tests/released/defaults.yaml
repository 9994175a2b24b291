sidecars:
  dryRun: false
  enabled: true
  schedule: '*/10 * * * * *'
  maxActsPerRun: 200
  concurrency: 32
  callTimeoutSeconds: 4
  deadlineSeconds: 10
  namespaces:
    include: []
    exclude: []
  watchAllPods: false
  methods: [exec, http, signal]
  ephemeralImage: busybox:1.37
  maxAttempts: 8
  retrySeconds: 15
  flushSeconds: 30
  catalogue: {}
punch:
  dryRun: false
  enabled: true
  schedule: '*/5 * * * *'
  maxActsPerRun: 10
  concurrency: 32
  callTimeoutSeconds: 4
  deadlineSeconds: 10
  backOffSeconds: 600
  recoverySeconds: 1800
  rules: {}
packages:
  dryRun: false
  enabled: true
  schedule: '*/30 * * * * *'
  maxActsPerRun: 100
  concurrency: 32
  callTimeoutSeconds: 4
  deadlineSeconds: 10
  domain: uds.dev
  allowedDomains: []
  clusterDomain: cluster.local
  exposeWithoutAuthservice: false
  gateways: {}
proxies:
  dryRun: false
  enabled: false
  schedule: '* * * * *'
  maxActsPerRun: 20
  concurrency: 32
  callTimeoutSeconds: 4
  deadlineSeconds: 10
  namespaces:
    include: []
    exclude: []
  istioNamespaces: [istio-system]
  maxRollouts: 1
  minStaleSeconds: 60
  rolloutTimeoutSeconds: 900
  timeZone: UTC
  windows: []
