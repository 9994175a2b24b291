apiVersion: v1
kind: Pod
metadata:
  name: just-ended
  namespace: jobs
  labels: {job-name: job, meshhooks.dev/stopping: 'true'}
  uid: fd784dd8-c42a-5548-9fd6-4b3e39893ebc
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"istio-proxy":{"attempts":1,"first":"2026-03-02T09:59:55Z","last":"2026-03-02T09:59:55Z","method":"exec
      `pilot-agent request POST /quitquitquit`"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - {name: istio-proxy, image: 'registry.example/istio-proxy:1'}
status:
  phase: Running
  containerStatuses:
  - name: istio-proxy
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://istio-proxy
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: just-finished
  namespace: shop
  uid: f1adf6f8-6623-5919-9fda-711506ed988d
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/proxy-refresh: '{"rolledTo":"new/1.30.0","rolledAt":"2026-03-02T09:59:00Z"}'}
spec:
  replicas: 2
  template:
    metadata:
      annotations: {meshhooks.dev/proxy-refreshed: 'new/1.30.0 at 2026-03-02T09:59:00Z'}
status: {replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2,
  observedGeneration: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: just-finished-6d5f8
  namespace: shop
  uid: 487ba1d4-a142-50ad-9d32-033dc5f27f07
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: just-finished, uid: f1adf6f8-6623-5919-9fda-711506ed988d}
---
apiVersion: v1
kind: Pod
metadata:
  name: just-finished-6d5f8-k2x9q
  namespace: shop
  labels: {app: just-finished}
  annotations: {sidecar.istio.io/status: '{"revision": "new"}'}
  uid: 35ab311f-8a4d-59c5-a8b5-ac6939b7b23c
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: just-finished-6d5f8, uid: 487ba1d4-a142-50ad-9d32-033dc5f27f07}
spec:
  restartPolicy: Always
  containers:
  - {name: app, image: 'registry.example/app:1'}
  - {name: istio-proxy, image: 'localhost/proxyv2:1.30.0'}
status:
  phase: Running
  containerStatuses:
  - name: istio-proxy
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://istio-proxy
  - name: app
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://app
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: pending, uid: 1a260a88-fdbe-5daa-a405-fbe1f359a37a,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: pending
      service: web
      port: 80
      selector: {app: web}
status:
  phase: Pending
  observedGeneration: 1
  endpoints: [pending.uds.dev]
  conditions:
  - {type: Ready, status: 'False', reason: Reconciling, message: Its objects
      have not yet been seen as desired., lastTransitionTime: '2026-03-02T09:59:55Z',
    observedGeneration: 1}
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web-tenant-pending-80-web
  namespace: pending
  labels: {uds/package: web, meshhooks.dev/package-uid: 1a260a88-fdbe-5daa-a405-fbe1f359a37a,
    uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/pending}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: 1a260a88-fdbe-5daa-a405-fbe1f359a37a}
  uid: 00000000-0000-0000-0000-00000000000a
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [pending.uds.dev]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - route:
    - destination:
        host: web.pending.svc.cluster.local
        port: {number: 80}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-tenant-pending
  namespace: pending
  labels: {uds/package: web, meshhooks.dev/package-uid: 1a260a88-fdbe-5daa-a405-fbe1f359a37a,
    uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/pending}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: web, uid: 1a260a88-fdbe-5daa-a405-fbe1f359a37a}
  uid: 00000000-0000-0000-0000-00000000000b
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  hosts: [pending.uds.dev]
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - {name: https, number: 443, protocol: HTTPS}
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: refused, uid: 86f92d84-ec14-5630-9b8a-e5a67c219236,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: refused
      service: web
      port: 80
      selector: {app: web}
status:
  phase: Failed
  observedGeneration: 1
  endpoints: [refused.uds.dev]
  conditions:
  - {type: Ready, status: 'False', reason: WriteRefused, message: 'The API
      server refused VirtualService refused/web-tenant-refused-80-web: denied',
    lastTransitionTime: '2026-03-02T09:59:55Z', observedGeneration: 1}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: no-istio, uid: 3c3f47c9-8dfb-57e6-a703-75666fd2d013,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: no-istio
      service: web
      port: 80
      selector: {app: web}
status:
  phase: Pending
  observedGeneration: 1
  endpoints: []
  conditions:
  - {type: Ready, status: 'False', reason: IstioMissing, message: It waits
      for Istio. The cluster has no VirtualService kind. Install Istio's CRDs.,
    lastTransitionTime: '2026-03-02T09:59:55Z', observedGeneration: 1}
