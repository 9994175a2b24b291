apiVersion: networking.istio.io/v1
kind: Gateway
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: tenant-gateway,
  namespace: istio-tenant-gateway, uid: 00000000-0000-0000-0000-000000000001}
spec:
  selector: {app: tenant-ingressgateway}
  servers:
  - hosts: ['*.uds.dev']
    port: {name: http, number: 80, protocol: HTTP}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: web, namespace: shop,
  uid: 00000000-0000-0000-0000-000000000002}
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
apiVersion: v1
kind: Service
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {component: apiserver, provider: kubernetes}
  name: kubernetes
  namespace: default
  uid: 00000000-0000-0000-0000-000000000003
spec:
  clusterIP: 10.96.0.1
  clusterIPs: [10.96.0.1]
  internalTrafficPolicy: Cluster
  ipFamilies: [IPv4]
  ipFamilyPolicy: SingleStack
  ports:
  - {name: https, port: 443, protocol: TCP, targetPort: 443}
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: Service
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', name: web, namespace: shop,
  uid: 00000000-0000-0000-0000-000000000004}
spec:
  clusterIP: 10.96.0.73
  clusterIPs: [10.96.0.73]
  internalTrafficPolicy: Cluster
  ipFamilies: [IPv4]
  ipFamilyPolicy: SingleStack
  ports:
  - {port: 80, protocol: TCP, targetPort: 80}
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: manual,
  namespace: blog, uid: 00000000-0000-0000-0000-000000000005}
spec:
  gateways: [istio-tenant-gateway/tenant-gateway]
  hosts: [blog.uds.dev]
  http:
  - route:
    - destination:
        host: web.blog.svc.cluster.local
        port: {number: 80}
