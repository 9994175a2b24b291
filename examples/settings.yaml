packages:
  domain: example.com
proxies:
  enabled: true
  minStaleSeconds: 0
