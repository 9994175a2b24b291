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
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: core, namespace: shop,
  uid: 00000000-0000-0000-0000-000000000002}
spec:
  network:
    expose:
    - host: core
      port: 80
      selector: {app: web}
      service: web
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: heir, namespace: shop,
  uid: 00000000-0000-0000-0000-000000000003}
spec:
  network:
    expose:
    - host: heir
      port: 8080
      selector: {app: web}
      service: web
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata:
  annotations: {meshhooks.dev/release: 'true'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  name: leaving
  namespace: shop
  uid: 00000000-0000-0000-0000-000000000004
spec:
  network:
    expose:
    - host: leaving
      port: 80
      selector: {app: web}
      service: web
status:
  claims: [tenant/leaving]
  conditions:
  - {lastTransitionTime: '2026-03-02T08:00:00Z', message: Every route is in place.
      meshhooks writes no network or authorization policy., observedGeneration: 1,
    reason: Exposed, status: 'True', type: Ready}
  - {lastTransitionTime: '2026-03-02T08:00:00Z', message: 'Each route''s Gateway admits
      it, and each backend exists.', observedGeneration: 1, reason: Resolved, status: 'True',
    type: Resolved}
  endpoints: [leaving.uds.dev]
  observedGeneration: 1
  phase: Ready
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {uds/generation: '1', uds/package: core}
  name: core-tenant-core
  namespace: shop
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: core, uid: 00000000-0000-0000-0000-000000000002}
  uid: 00000000-0000-0000-0000-000000000005
spec:
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
  hosts: [core.uds.dev]
  location: MESH_INTERNAL
  ports:
  - {name: https, number: 443, protocol: HTTPS}
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  annotations: {meshhooks.dev/serves: tenant/leaving}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {meshhooks.dev/package-uid: 00000000-0000-0000-0000-000000000004, uds/generation: '1',
    uds/package: leaving}
  name: leaving-tenant-leaving
  namespace: shop
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: leaving, uid: 00000000-0000-0000-0000-000000000004}
  uid: 00000000-0000-0000-0000-000000000006
spec:
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
  hosts: [leaving.uds.dev]
  location: MESH_INTERNAL
  ports:
  - {name: https, number: 443, protocol: HTTPS}
  - {name: http, number: 80, protocol: HTTP}
  resolution: DNS
---
apiVersion: v1
kind: Service
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {component: apiserver, provider: kubernetes}
  name: kubernetes
  namespace: default
  uid: 00000000-0000-0000-0000-000000000007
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
  uid: 00000000-0000-0000-0000-000000000008}
spec:
  clusterIP: 10.96.0.87
  clusterIPs: [10.96.0.87]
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
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {uds/generation: '1', uds/package: core}
  name: core-tenant-core-80-web
  namespace: shop
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: core, uid: 00000000-0000-0000-0000-000000000002}
  uid: 00000000-0000-0000-0000-000000000009
spec:
  gateways: [istio-tenant-gateway/tenant-gateway]
  hosts: [core.uds.dev]
  http:
  - route:
    - destination:
        host: web.shop.svc.cluster.local
        port: {number: 80}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  annotations: {meshhooks.dev/serves: tenant/leaving}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {meshhooks.dev/package-uid: 00000000-0000-0000-0000-000000000004, uds/generation: '1',
    uds/package: leaving}
  name: leaving-tenant-leaving-80-web
  namespace: shop
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: leaving, uid: 00000000-0000-0000-0000-000000000004}
  uid: 00000000-0000-0000-0000-00000000000a
spec:
  gateways: [istio-tenant-gateway/tenant-gateway]
  hosts: [leaving.uds.dev]
  http:
  - route:
    - destination:
        host: web.shop.svc.cluster.local
        port: {number: 80}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  annotations: {meshhooks.dev/adopt-by: heir}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  name: manual
  namespace: shop
  uid: 00000000-0000-0000-0000-00000000000b
spec:
  gateways: [istio-tenant-gateway/tenant-gateway]
  hosts: [heir.uds.dev]
  http:
  - route:
    - destination:
        host: web.shop.svc.cluster.local
        port: {number: 80}
