proxies:
  enabled: true
  maxRollouts: 2
  soakSeconds: 600
