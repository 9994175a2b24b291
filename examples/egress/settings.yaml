packages:
  domain: example.com
  policies: {enabled: true}
  egress:
    waypoint: {namespace: istio-egress, name: waypoint}
