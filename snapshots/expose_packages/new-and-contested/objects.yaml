apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: web, namespace: shop,
  uid: 00000000-0000-0000-0000-000000000001}
spec:
  network:
    expose:
    - host: shop
      port: 80
      selector: {app: web}
      service: web
    - advancedHTTP:
        match:
        - uri: {prefix: /cart}
      host: shop
      port: 80
      selector: {app: web}
      service: cart
    - host: blog
      port: 80
      selector: {app: web}
      service: web
    - gateway: passthrough
      host: tls
      port: 80
      selector: {app: web}
      service: web
  sso:
  - {clientId: web}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: manual,
  namespace: blog, uid: 00000000-0000-0000-0000-000000000002}
spec:
  gateways: [istio-tenant-gateway/tenant-gateway]
  hosts: [blog.uds.dev]
  http:
  - route:
    - destination:
        host: web.blog.svc.cluster.local
        port: {number: 80}
