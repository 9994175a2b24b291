apiVersion: v1
kind: Namespace
metadata:
  uid: d73247f1-7774-5162-a1c1-28b4a8f70bbe
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: shop
  labels: {istio.io/dataplane-mode: ambient}
---
apiVersion: v1
kind: Service
metadata: {uid: e057168b-c383-5c6e-b230-59762fc491d9, creationTimestamp: '2026-03-02T10:00:00Z', generation: 1, name: web, namespace: shop}
spec:
  selector: {app: web}
  ports:
  - {port: 80, targetPort: 8080}
---
apiVersion: v1
kind: Service
metadata: {uid: 6b2a869c-38b9-574e-b400-e475b6e13eaf, creationTimestamp: '2026-03-02T10:00:00Z', generation: 1, name: db, namespace: shop}
spec:
  selector: {app: db}
  ports:
  - {port: 80, targetPort: 8081}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, creationTimestamp: '2026-03-02T10:00:00Z', generation: 1, name: a, namespace: shop}
spec:
  network:
    allow:
    - direction: Ingress
      selector: {app: web}
      remoteNamespace: till
      remoteServiceAccount: clerk
      ports: [1]
      description: clerk
    - direction: Ingress
      selector: {}
      remoteNamespace: bank
      ports: [2]
    - direction: Egress
      selector: {app: db}
      remoteCidr: 203.0.113.0/24
      ports: [1]
      labels: {team: x}
    expose:
    - {host: a, service: web, port: 80}
  monitor:
  - selector: {app: db}
    portName: m
    targetPort: 9
status:
  phase: Ready
  observedGeneration: 1
  endpoints: [a.uds.dev]
  conditions:
  - {type: Ready, status: 'True', reason: Exposed, message: 'Every route is in place, and its policies are stored.', lastTransitionTime: '2026-03-02T10:00:00Z', observedGeneration: 1}
  - {type: Resolved, status: Unknown, reason: NotChecked, message: Its Gateways and backends were not all checked., lastTransitionTime: '2026-03-02T10:00:00Z', observedGeneration: 1}
  - {type: RoutesReady, status: 'True', reason: InPlace, message: Every route is in place., lastTransitionTime: '2026-03-02T10:00:00Z', observedGeneration: 1}
  - {type: PoliciesReady, status: 'True', reason: InPlace, message: Its policies are stored. NetworkPolicies bind only where the CNI enforces them., lastTransitionTime: '2026-03-02T10:00:00Z', observedGeneration: 1}
  - {type: MonitorsReady, status: 'True', reason: InPlace, message: Its monitors are stored., lastTransitionTime: '2026-03-02T10:00:00Z', observedGeneration: 1}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, creationTimestamp: '2026-03-02T10:00:00Z', generation: 1, name: b, namespace: shop}
spec:
  network:
    allow:
    - direction: Ingress
      selector: {app: db}
      remoteNamespace: till
      ports: [2]
    expose:
    - {host: b, service: db, port: 80}
  monitor: []
status:
  phase: Ready
  observedGeneration: 1
  endpoints: [b.uds.dev]
  conditions:
  - {type: Ready, status: 'True', reason: Exposed, message: 'Every route is in place, and its policies are stored.', lastTransitionTime: '2026-03-02T10:00:00Z', observedGeneration: 1}
  - {type: Resolved, status: Unknown, reason: NotChecked, message: Its Gateways and backends were not all checked., lastTransitionTime: '2026-03-02T10:00:00Z', observedGeneration: 1}
  - {type: RoutesReady, status: 'True', reason: InPlace, message: Every route is in place., lastTransitionTime: '2026-03-02T10:00:00Z', observedGeneration: 1}
  - {type: PoliciesReady, status: 'True', reason: InPlace, message: Its policies are stored. NetworkPolicies bind only where the CNI enforces them., lastTransitionTime: '2026-03-02T10:00:00Z', observedGeneration: 1}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  uid: 81291688-156b-5dd2-8a23-71f1fc7b794d
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: a-db-m
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: monitor/1e609f1eab, meshhooks.dev/feature: monitors}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  selector:
    matchLabels: {app: db}
  endpoints:
  - {port: m, path: /metrics}
  fallbackScrapeProtocol: PrometheusText0.0.4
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
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  uid: 1ae2fbc7-83c5-521d-8218-730848ca8387
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: b-tenant-b-80-db
  namespace: shop
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/b}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
spec:
  hosts: [b.uds.dev]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - route:
    - destination:
        host: db.shop.svc.cluster.local
        port: {number: 80}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  uid: 315f2f6e-8bb1-53d7-87a7-00c5d26cc261
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: b-tenant-b
  namespace: shop
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/b}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
spec:
  hosts: [b.uds.dev]
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - {name: https, number: 443, protocol: HTTPS}
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
