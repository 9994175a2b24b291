apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, creationTimestamp: '2026-03-02T10:00:00Z', generation: 1, name: a, namespace: shop}
spec:
  network:
    allow: []
    expose:
    - {host: a, service: web, port: 80}
  monitor: []
status:
  phase: Ready
  observedGeneration: 1
  endpoints: [a.uds.dev]
  conditions:
  - {type: Ready, status: 'True', reason: Exposed, message: Every route is in place. meshhooks writes no network or authorization policy., lastTransitionTime: '2026-03-02T10:00:00Z', observedGeneration: 1}
  - {type: Resolved, status: Unknown, reason: AwaitingGateway, message: The Gateway istio-tenant-gateway/tenant-gateway has not yet judged the route of a.uds.dev., lastTransitionTime: '2026-03-02T10:00:00Z',
    observedGeneration: 1}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  uid: 1c84bc3a-11c9-5b3c-bf5a-1271aa8b83fd
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: a-tenant-a-80-web
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/a}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  hosts: [a.uds.dev]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - route:
    - destination:
        host: web.shop.svc.cluster.local
        port: {number: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  uid: 16677612-764b-5404-8a4e-1269e47897a4
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: a-tenant-a-80-web
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/a}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  parentRefs:
  - {group: gateway.networking.k8s.io, kind: Gateway, namespace: istio-tenant-gateway, name: tenant-gateway}
  hostnames: [a.uds.dev]
  rules:
  - matches:
    - path: {type: PathPrefix, value: /}
    backendRefs:
    - {group: '', kind: Service, name: web, port: 80, weight: 1}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  uid: 8a0d4f4a-f2fb-5147-825f-3f005398a43b
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: a-tenant-a
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/a}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  hosts: [a.uds.dev]
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - {name: https, number: 443, protocol: HTTPS}
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
