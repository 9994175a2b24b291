# What ambient mode adds to istiod.yaml.
env:
  PILOT_ENABLE_AMBIENT: "true"
global:
  waypoint:
    resources:
      requests: {cpu: 1m, memory: 32Mi}
meshConfig:
  defaultConfig:
    proxyMetadata:
      ISTIO_META_ENABLE_HBONE: "true"
      # Stock Envoy lacks this discovery, and an extension that istiod gives proxies from 1.29.2 on.
      PEER_METADATA_DISCOVERY: "false"
      ISTIO_META_ISTIO_VERSION: "1.29.1"
