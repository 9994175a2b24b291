dryRun: true
sidecars:
  enabled: true
  dryRun: false
  schedule: "*/20 * * * * *"
  maxActsPerRun: 50
  concurrency: 8
  callTimeoutSeconds: 3
  deadlineSeconds: 6
  namespaces: {include: [billing, jobs], exclude: [kube-system]}
  watchAllPods: true
  methods: [exec, http, signal, ephemeral]
  ephemeralImage: registry.example/busybox:1
  maxAttempts: 4
  retrySeconds: 20
  flushSeconds: 45
  catalogue:
    kuma: {enabled: false}
    shipper:
      enabled: true
      containers: [shipper]
      signs: {images: [log-shipper], flags: [ship]}
      when: "starts_with(image, 'registry.example/')"
      mesh: false
      user: 1000
      methods:
        - type: http
          port: 7000
          portFrom: {flag: admin-port, env: PORT, annotation: example.com/port, default: false}
          path: /quit
          needs: {flag: quit, env: QUIT, annotation: example.com/quit, default: false}
          fix: add --quit
        - {type: exec, port: 7000, command: [shipper, stop, "--port={port}"]}
        - type: signal
          signal: INT
          exitCode: 130
          exitsZeroWith: {flag: calm, env: CALM, annotation: example.com/calm, default: false}
punch:
  enabled: true
  dryRun: false
  schedule: "*/2 * * * *"
  maxActsPerRun: 3
  concurrency: 4
  callTimeoutSeconds: 5
  deadlineSeconds: 7
  backOffSeconds: 300
  recoverySeconds: 900
  rules:
    deckhouse: {enabled: false}
    upstream: {pairing: {resource: spec.revision, podEnv: ISTIO_REVISION}}
    databases:
      enabled: true
      apiVersion: example.com/v1
      kind: Database
      plural: databases
      namespace: data
      stuck: "status.phase == 'Wedged'"
      ignore: spec.manual
      podNamespace: db-system
      podLabels: {app: db-operator}
      pairing: {resource: spec.shard, podLabel: shard, emptyServesAll: true}
      minAgeSeconds: 120
packages:
  enabled: true
  dryRun: false
  schedule: "*/45 * * * * *"
  maxActsPerRun: 25
  concurrency: 16
  callTimeoutSeconds: 6
  deadlineSeconds: 8
  domain: example.com
  adminDomain: ops.example.com
  allowedDomains: [partner.example]
  clusterDomain: cluster.example
  exposeWithoutAuthservice: true
  gateways:
    edge:
      namespace: ingress
      name: public
      service: public-ingress
      domain: edge.example.com
      passthrough: true
      allowedNamespaces: [billing]
proxies:
  enabled: true
  dryRun: false
  schedule: "*/3 * * * *"
  maxActsPerRun: 5
  concurrency: 2
  callTimeoutSeconds: 7
  deadlineSeconds: 9
  namespaces: {include: [shop], exclude: [kube-system]}
  istioNamespaces: [istio-system, istio-canary]
  maxRollouts: 3
  minStaleSeconds: 30
  rolloutTimeoutSeconds: 600
  timeZone: Europe/Berlin
  windows: [{days: [Mon], start: "11:00", end: "11:30"}]
