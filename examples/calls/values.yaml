settings:
  packages:
    enabled: true
    domain: example.com
    policies: {enabled: true}
