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
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: calm, namespace: shop,
  uid: 00000000-0000-0000-0000-000000000002}
spec:
  network:
    expose:
    - host: calm
      port: 80
      selector: {app: web}
      service: web
status:
  claims: [tenant/calm]
  conditions:
  - {lastTransitionTime: '2026-03-02T08:00:00Z', message: Every route is in place.
      meshhooks writes no network or authorization policy., observedGeneration: 1,
    reason: Exposed, status: 'True', type: Ready}
  - {lastTransitionTime: '2026-03-02T08:00:00Z', message: 'Each route''s Gateway admits
      it, and each backend exists.', observedGeneration: 1, reason: Resolved, status: 'True',
    type: Resolved}
  endpoints: [calm.uds.dev]
  observedGeneration: 1
  phase: Ready
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: drift,
  namespace: shop, uid: 00000000-0000-0000-0000-000000000003}
spec:
  network:
    expose:
    - host: drift
      port: 80
      selector: {app: web}
      service: web
status:
  claims: [tenant/drift]
  conditions:
  - {lastTransitionTime: '2026-03-02T08:00:00Z', message: Every route is in place.
      meshhooks writes no network or authorization policy., observedGeneration: 1,
    reason: Exposed, status: 'True', type: Ready}
  - {lastTransitionTime: '2026-03-02T08:00:00Z', message: 'Each route''s Gateway admits
      it, and each backend exists.', observedGeneration: 1, reason: Resolved, status: 'True',
    type: Resolved}
  endpoints: [drift.uds.dev]
  observedGeneration: 1
  phase: Ready
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 2, name: less, namespace: shop,
  uid: 00000000-0000-0000-0000-000000000004}
spec:
  network:
    expose: []
status:
  claims: [tenant/less]
  conditions:
  - {lastTransitionTime: '2026-03-02T08:00:00Z', message: Every route is in place.
      meshhooks writes no network or authorization policy., observedGeneration: 1,
    reason: Exposed, status: 'True', type: Ready}
  - {lastTransitionTime: '2026-03-02T08:00:00Z', message: 'Each route''s Gateway admits
      it, and each backend exists.', observedGeneration: 1, reason: Resolved, status: 'True',
    type: Resolved}
  endpoints: [less.uds.dev]
  observedGeneration: 1
  phase: Ready
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  annotations: {meshhooks.dev/serves: tenant/calm}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {meshhooks.dev/package-uid: 00000000-0000-0000-0000-000000000002, uds/generation: '1',
    uds/package: calm}
  name: calm-tenant-calm
  namespace: shop
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: calm, uid: 00000000-0000-0000-0000-000000000002}
  uid: 00000000-0000-0000-0000-000000000005
spec:
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
  hosts: [calm.uds.dev]
  location: MESH_INTERNAL
  ports:
  - {name: https, number: 443, protocol: HTTPS}
  - {name: http, number: 80, protocol: HTTP}
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  annotations: {meshhooks.dev/serves: tenant/drift}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 2
  labels: {meshhooks.dev/package-uid: 00000000-0000-0000-0000-000000000003, uds/generation: '1',
    uds/package: drift}
  name: drift-tenant-drift
  namespace: shop
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: drift, uid: 00000000-0000-0000-0000-000000000003}
  uid: 00000000-0000-0000-0000-000000000006
spec:
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
  hosts: [drift.uds.dev]
  location: MESH_EXTERNAL
  ports:
  - {name: https, number: 443, protocol: HTTPS}
  - {name: http, number: 80, protocol: HTTP}
  resolution: DNS
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  annotations: {meshhooks.dev/serves: tenant/less}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {meshhooks.dev/package-uid: 00000000-0000-0000-0000-000000000004, uds/generation: '1',
    uds/package: less}
  name: less-tenant-less
  namespace: shop
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: less, uid: 00000000-0000-0000-0000-000000000004}
  uid: 00000000-0000-0000-0000-000000000007
spec:
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
  hosts: [less.uds.dev]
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
  uid: 00000000-0000-0000-0000-000000000008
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
  uid: 00000000-0000-0000-0000-000000000009}
spec:
  clusterIP: 10.96.0.252
  clusterIPs: [10.96.0.252]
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
  annotations: {meshhooks.dev/serves: tenant/calm}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {meshhooks.dev/package-uid: 00000000-0000-0000-0000-000000000002, uds/generation: '1',
    uds/package: calm}
  name: calm-tenant-calm-80-web
  namespace: shop
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: calm, uid: 00000000-0000-0000-0000-000000000002}
  uid: 00000000-0000-0000-0000-00000000000a
spec:
  gateways: [istio-tenant-gateway/tenant-gateway]
  hosts: [calm.uds.dev]
  http:
  - route:
    - destination:
        host: web.shop.svc.cluster.local
        port: {number: 80}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  annotations: {meshhooks.dev/serves: tenant/drift}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 2
  labels: {meshhooks.dev/package-uid: 00000000-0000-0000-0000-000000000003, uds/generation: '1',
    uds/package: drift}
  name: drift-tenant-drift-80-web
  namespace: shop
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: drift, uid: 00000000-0000-0000-0000-000000000003}
  uid: 00000000-0000-0000-0000-00000000000b
spec:
  gateways: [istio-tenant-gateway/tenant-gateway]
  hosts: [edited.uds.dev]
  http:
  - route:
    - destination:
        host: web.shop.svc.cluster.local
        port: {number: 80}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  annotations: {meshhooks.dev/serves: tenant/less}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {meshhooks.dev/package-uid: 00000000-0000-0000-0000-000000000004, uds/generation: '1',
    uds/package: less}
  name: less-tenant-less-80-web
  namespace: shop
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: less, uid: 00000000-0000-0000-0000-000000000004}
  uid: 00000000-0000-0000-0000-00000000000c
spec:
  gateways: [istio-tenant-gateway/tenant-gateway]
  hosts: [less.uds.dev]
  http:
  - route:
    - destination:
        host: web.shop.svc.cluster.local
        port: {number: 80}
