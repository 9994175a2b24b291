# Values for Istio's istio-discovery chart. Requests are tiny, so that all fits on one small node.
autoscaleEnabled: false
resources:
  requests: {cpu: 1m, memory: 64Mi}
global:
  imagePullPolicy: Never
  proxy:
    resources:
      requests: {cpu: 1m, memory: 32Mi}

# Telemetry, metadata exchange and the ALPN override are filters that stock Envoy lacks.
telemetry: {enabled: false}
env:
  PILOT_ENABLE_METADATA_EXCHANGE: "false"
  PILOT_ENABLE_ALPN_FILTER: "false"
  CLOUD_PLATFORM: none
  GCE_METADATA_HOST: "127.0.0.1:1"

meshConfig:
  accessLogFile: /dev/stdout
  extensionProviders: # as in docs/tasks/login.md
    - name: oauth2-proxy
      envoyExtAuthzHttp:
        service: oauth2-proxy.login.svc.cluster.local
        port: 4180
        includeRequestHeadersInCheck: [authorization, cookie]
        headersToUpstreamOnAllow: [x-auth-request-email]
        headersToDownstreamOnDeny: [content-type, set-cookie]
  defaultConfig:
    proxyMetadata:
      CLOUD_PLATFORM: none
      GCE_METADATA_HOST: "127.0.0.1:1"
