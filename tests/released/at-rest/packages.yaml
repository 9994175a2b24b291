apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: adopted, uid: 7cbee089-23f1-578c-adf0-f03d2f6c231b,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: adopted
      service: web
      port: 80
      selector: {app: web}
status:
  phase: Ready
  observedGeneration: 1
  endpoints: [adopted.uds.dev]
  conditions:
  - {type: Ready, status: 'True', reason: Exposed, message: Every route is
      in place. meshhooks writes no network or authorization policy., lastTransitionTime: '2026-03-02T09:00:00Z',
    observedGeneration: 1}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-tenant-adopted
  namespace: adopted
  labels: {uds/package: web, uds/generation: '1', meshhooks.dev/package-uid: 7cbee089-23f1-578c-adf0-f03d2f6c231b}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: 7cbee089-23f1-578c-adf0-f03d2f6c231b}
  uid: 651d0656-ea51-5167-8306-e426b4a2b737
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/serves: tenant/adopted}
spec:
  hosts: [adopted.uds.dev]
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
  name: named-by-uds-core
  namespace: adopted
  labels: {uds/package: web, uds/generation: '1', meshhooks.dev/package-uid: 7cbee089-23f1-578c-adf0-f03d2f6c231b}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: 7cbee089-23f1-578c-adf0-f03d2f6c231b}
  uid: f3fa0866-ac5f-593e-93d9-d18d64f86034
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/serves: tenant/adopted}
spec:
  hosts: [adopted.uds.dev]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - route:
    - destination:
        host: web.adopted.svc.cluster.local
        port: {number: 80}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: conflict, uid: 2fba97bc-96ec-5cb9-9375-414fb48f128b,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: plain
      service: web
      port: 80
      selector: {app: web}
status:
  phase: Failed
  observedGeneration: 1
  endpoints: []
  conditions:
  - {type: Ready, status: 'False', reason: HostConflict, message: 'Package
      plain/web already has plain.uds.dev on the tenant gateway. Use another
      host, or ask its owner to annotate it meshhooks.dev/share-with=conflict.',
    lastTransitionTime: '2026-03-02T09:00:00Z', observedGeneration: 1}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: defaulted, uid: e23c0750-feb6-501e-854a-ba1e19195b74,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: defaulted
      service: web
      port: 80
      selector: {app: web}
status:
  phase: Ready
  observedGeneration: 1
  endpoints: [defaulted.uds.dev]
  conditions:
  - {type: Ready, status: 'True', reason: Exposed, message: Every route is
      in place. meshhooks writes no network or authorization policy., lastTransitionTime: '2026-03-02T09:00:00Z',
    observedGeneration: 1}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-tenant-defaulted
  namespace: defaulted
  labels: {uds/package: web, meshhooks.dev/package-uid: e23c0750-feb6-501e-854a-ba1e19195b74,
    uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/defaulted}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: e23c0750-feb6-501e-854a-ba1e19195b74}
  uid: 00000000-0000-0000-0000-000000000002
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [defaulted.uds.dev]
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
  name: web-tenant-defaulted-80-web
  namespace: defaulted
  labels: {uds/package: web, meshhooks.dev/package-uid: e23c0750-feb6-501e-854a-ba1e19195b74,
    uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/defaulted, meshhooks.dev/stored-as: 37f6ca4be9}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: e23c0750-feb6-501e-854a-ba1e19195b74}
  uid: 00000000-0000-0000-0000-000000000001
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [defaulted.uds.dev]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - route:
    - destination:
        host: web.defaulted.svc.cluster.local
        port: {number: 80}
      weight: 100
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: guest, uid: b7a7ca32-3c94-576a-b522-abc389aece69,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: plain
      service: web
      port: 80
      selector: {app: web}
      advancedHTTP:
        match:
        - uri: {prefix: /guest}
status:
  phase: Ready
  observedGeneration: 1
  endpoints: [plain.uds.dev]
  conditions:
  - {type: Ready, status: 'True', reason: Exposed, message: Every route is
      in place. meshhooks writes no network or authorization policy., lastTransitionTime: '2026-03-02T09:00:00Z',
    observedGeneration: 1}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web-tenant-plain-80-web
  namespace: guest
  labels: {uds/package: web, meshhooks.dev/package-uid: b7a7ca32-3c94-576a-b522-abc389aece69,
    uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/plain, meshhooks.dev/guest: 'true'}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: b7a7ca32-3c94-576a-b522-abc389aece69}
  uid: 00000000-0000-0000-0000-000000000009
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [plain.uds.dev]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - match:
    - uri: {prefix: /guest}
    route:
    - destination:
        host: web.guest.svc.cluster.local
        port: {number: 80}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: invalid, uid: 8600ba96-569e-53e4-9643-a287405632eb,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: not a host
      service: web
      port: 80
      selector: {app: web}
status:
  phase: Failed
  observedGeneration: 1
  endpoints: []
  conditions:
  - {type: Ready, status: 'False', reason: InvalidPackage, message: 'spec.network.expose[0].host
      must be a host such as app, *.pages or a dot alone, not "not a host".
      Its objects stay as they are until it is fixed.', lastTransitionTime: '2026-03-02T09:00:00Z',
    observedGeneration: 1}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata:
  name: web
  namespace: plain
  annotations: {meshhooks.dev/share-with: guest}
  uid: bcffee48-3a42-5a83-a570-05439c5426e7
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  network:
    expose:
    - host: plain
      service: web
      port: 80
      selector: {app: web}
  sso:
  - {clientId: web}
status:
  phase: Ready
  observedGeneration: 1
  endpoints: [plain.uds.dev]
  conditions:
  - {type: Ready, status: 'True', reason: Exposed, message: 'Every route is
      in place. meshhooks writes no network or authorization policy. Not handled,
      so not in force: sso. Provide these another way.', lastTransitionTime: '2026-03-02T09:00:00Z',
    observedGeneration: 1}
  - {type: FullyHandled, status: 'False', reason: NotHandled, message: 'Not
      handled, so not in force: sso. Provide these another way.', lastTransitionTime: '2026-03-02T09:00:00Z',
    observedGeneration: 1}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-tenant-plain
  namespace: plain
  labels: {uds/package: web, meshhooks.dev/package-uid: bcffee48-3a42-5a83-a570-05439c5426e7,
    uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/plain}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: bcffee48-3a42-5a83-a570-05439c5426e7}
  uid: 00000000-0000-0000-0000-000000000004
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [plain.uds.dev]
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
  name: web-tenant-plain-80-web
  namespace: plain
  labels: {uds/package: web, meshhooks.dev/package-uid: bcffee48-3a42-5a83-a570-05439c5426e7,
    uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/plain}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: bcffee48-3a42-5a83-a570-05439c5426e7}
  uid: 00000000-0000-0000-0000-000000000003
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [plain.uds.dev]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - route:
    - destination:
        host: web.plain.svc.cluster.local
        port: {number: 80}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata:
  name: web
  namespace: released
  uid: 0b1f0b0c-4ee1-5b11-ab9f-b5f28fcd80e4
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/release: 'true'}
spec:
  network:
    expose:
    - host: released
      service: web
      port: 80
      selector: {app: web}
status:
  phase: Pending
  observedGeneration: 1
  endpoints: []
  conditions:
  - {type: Ready, status: 'False', reason: Released, message: 'Its objects
      no longer belong to it, and it can be deleted.', lastTransitionTime: '2026-03-02T09:00:00Z',
    observedGeneration: 1}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-tenant-released
  namespace: released
  labels: {}
  annotations: {}
  ownerReferences: []
  uid: 00000000-0000-0000-0000-000000000006
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [released.uds.dev]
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
  name: web-tenant-released-80-web
  namespace: released
  labels: {}
  annotations: {}
  ownerReferences: []
  uid: 00000000-0000-0000-0000-000000000005
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [released.uds.dev]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - route:
    - destination:
        host: web.released.svc.cluster.local
        port: {number: 80}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: suffixed, uid: 2480232d-b03e-5ee7-a0f8-382fd1f64307,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: suffixed
      service: web
      port: 80
      selector: {app: web}
status:
  phase: Ready
  observedGeneration: 1
  endpoints: [suffixed.uds.dev]
  conditions:
  - {type: Ready, status: 'True', reason: Exposed, message: Every route is
      in place. meshhooks writes no network or authorization policy., lastTransitionTime: '2026-03-02T09:00:00Z',
    observedGeneration: 1}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata: {name: web-tenant-suffixed, namespace: suffixed, uid: 370d4455-de8f-5f92-8bc8-56c777af1242,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  hosts: [other.example]
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - {name: https, number: 443, protocol: HTTPS}
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-tenant-suffixed-90feba56
  namespace: suffixed
  labels: {uds/package: web, meshhooks.dev/package-uid: 2480232d-b03e-5ee7-a0f8-382fd1f64307,
    uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/suffixed}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: 2480232d-b03e-5ee7-a0f8-382fd1f64307}
  uid: 00000000-0000-0000-0000-000000000008
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [suffixed.uds.dev]
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - {name: https, number: 443, protocol: HTTPS}
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: web-tenant-suffixed-80-web, namespace: suffixed, uid: cb4c89af-c43c-535a-951c-19d625a42e98,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  hosts: [other.example]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - route:
    - destination:
        host: web.suffixed.svc.cluster.local
        port: {number: 80}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web-tenant-suffixed-80-web-5f83a93e
  namespace: suffixed
  labels: {uds/package: web, meshhooks.dev/package-uid: 2480232d-b03e-5ee7-a0f8-382fd1f64307,
    uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/suffixed}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: 2480232d-b03e-5ee7-a0f8-382fd1f64307}
  uid: 00000000-0000-0000-0000-000000000007
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [suffixed.uds.dev]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - route:
    - destination:
        host: web.suffixed.svc.cluster.local
        port: {number: 80}
