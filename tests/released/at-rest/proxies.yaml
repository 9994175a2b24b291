apiVersion: v1
kind: ConfigMap
metadata:
  name: istio-sidecar-injector-new
  namespace: istio-system
  labels: {istio.io/rev: new}
  uid: 129bf3e0-09da-511c-8b58-e96bfa3f411e
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
data: {config: 'policy: enabled', values: '{"global": {"hub": "localhost",
    "tag": "1.30.0", "proxy": {"image": "proxyv2"}}}'}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: istio-sidecar-injector-new
  labels: {istio.io/rev: new}
  uid: 02629c29-7bb0-5db1-8ab9-00da28ce3b57
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
webhooks:
- name: rev.namespace.sidecar-injector.istio.io
  clientConfig:
    service: {name: istiod, namespace: istio-system, path: /inject}
  rules:
  - operations: [CREATE]
    apiGroups: ['']
    apiVersions: [v1]
    resources: [pods]
  namespaceSelector:
    matchExpressions:
    - key: istio.io/rev
      operator: In
      values: [new]
    - {key: istio-injection, operator: DoesNotExist}
  objectSelector:
    matchExpressions:
    - key: sidecar.istio.io/inject
      operator: NotIn
      values: ['false']
  sideEffects: None
  admissionReviewVersions: [v1]
- name: rev.object.sidecar-injector.istio.io
  clientConfig:
    service: {name: istiod, namespace: istio-system, path: /inject}
  rules:
  - operations: [CREATE]
    apiGroups: ['']
    apiVersions: [v1]
    resources: [pods]
  namespaceSelector:
    matchExpressions:
    - {key: istio.io/rev, operator: DoesNotExist}
    - {key: istio-injection, operator: DoesNotExist}
  objectSelector:
    matchExpressions:
    - key: sidecar.istio.io/inject
      operator: NotIn
      values: ['false']
    - key: istio.io/rev
      operator: In
      values: [new]
  sideEffects: None
  admissionReviewVersions: [v1]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: istiod-new
  namespace: istio-system
  labels: {app: istiod, istio.io/rev: new}
  uid: fb1a48a7-b147-5e81-87c3-73f737555329
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  replicas: 2
  template:
    metadata: {}
status: {replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2,
  observedGeneration: 1}
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {istio.io/rev: new, meshhooks.dev/refresh-proxies: 'true'}
  uid: a779278f-6967-599f-af50-c2074e1447c5
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
---
apiVersion: v1
kind: Namespace
metadata:
  name: lost
  labels: {istio.io/rev: gone}
  uid: ec56f307-d626-5d30-83c3-d9a2d1aef0ba
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stale
  namespace: shop
  uid: d4670d10-8b27-5170-a108-c86b9ae497b4
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/proxy-refresh: '{"staleFor":"new/1.30.0","staleSince":"2026-03-02T09:59:30Z"}'}
spec:
  replicas: 2
  template:
    metadata: {}
status: {replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2,
  observedGeneration: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: stale-6d5f8
  namespace: shop
  uid: 9672e5ec-4817-5c54-b7a9-2444a619735d
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: stale, uid: d4670d10-8b27-5170-a108-c86b9ae497b4}
---
apiVersion: v1
kind: Pod
metadata:
  name: stale-6d5f8-k2x9q
  namespace: shop
  labels: {app: stale}
  annotations: {sidecar.istio.io/status: '{"revision": "old"}'}
  uid: f975d568-a1e2-5ea0-bb81-ab55c38eaccb
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: stale-6d5f8, uid: 9672e5ec-4817-5c54-b7a9-2444a619735d}
spec:
  restartPolicy: Always
  containers:
  - {name: app, image: 'registry.example/app:1'}
  - {name: istio-proxy, image: 'localhost/proxyv2:1.29.0'}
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
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: under-way
  namespace: shop
  uid: c30196fc-dcf6-5067-b7ac-e6d1a5c10b5f
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/proxy-refresh: '{"rolledTo":"new/1.30.0","rolledAt":"2026-03-02T09:59:00Z"}'}
spec:
  replicas: 2
  template:
    metadata:
      annotations: {meshhooks.dev/proxy-refreshed: 'new/1.30.0 at 2026-03-02T09:59:00Z'}
status: {replicas: 2, updatedReplicas: 2, readyReplicas: 0, availableReplicas: 0,
  observedGeneration: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: under-way-6d5f8-k2x9q
  namespace: shop
  labels: {app: under-way}
  annotations: {sidecar.istio.io/status: '{"revision": "old"}'}
  uid: cbf52aa6-cac6-54ca-bd9d-5ec4da88b05d
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: under-way, uid: c30196fc-dcf6-5067-b7ac-e6d1a5c10b5f}
spec:
  restartPolicy: Always
  containers:
  - {name: app, image: 'registry.example/app:1'}
  - {name: istio-proxy, image: 'localhost/proxyv2:1.29.0'}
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
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: timed-out
  namespace: shop
  uid: bc9a7e30-e829-585c-90fa-d74ec71118a1
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/proxy-refresh: '{"rolledTo":"new/1.30.0","rolledAt":"2026-03-02T09:26:40Z","outcome":"timedOut"}'}
spec:
  replicas: 2
  template:
    metadata:
      annotations: {meshhooks.dev/proxy-refreshed: 'new/1.30.0 at 2026-03-02T09:26:40Z'}
status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 0,
  observedGeneration: 1}
---
apiVersion: v1
kind: Pod
metadata:
  name: timed-out-6d5f8-k2x9q
  namespace: shop
  labels: {app: timed-out}
  annotations: {sidecar.istio.io/status: '{"revision": "old"}'}
  uid: 06942a8d-151b-5a3d-8960-e9985acce4a9
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: DaemonSet, name: timed-out, uid: bc9a7e30-e829-585c-90fa-d74ec71118a1}
spec:
  restartPolicy: Always
  containers:
  - {name: app, image: 'registry.example/app:1'}
  - {name: istio-proxy, image: 'localhost/proxyv2:1.29.0'}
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
apiVersion: apps/v1
kind: Deployment
metadata:
  name: done
  namespace: shop
  uid: 0c138ca8-aac1-595b-9602-6bec0c7a4e6b
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/proxy-refresh: '{"rolledTo":"new/1.30.0","rolledAt":"2026-03-02T09:50:00Z","outcome":"done"}'}
spec:
  replicas: 2
  template:
    metadata:
      annotations: {meshhooks.dev/proxy-refreshed: 'new/1.30.0 at 2026-03-02T09:50:00Z'}
status: {replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2,
  observedGeneration: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: done-6d5f8
  namespace: shop
  uid: f3e7f728-731f-5279-b9f6-eb1defd2f867
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: done, uid: 0c138ca8-aac1-595b-9602-6bec0c7a4e6b}
---
apiVersion: v1
kind: Pod
metadata:
  name: done-6d5f8-k2x9q
  namespace: shop
  labels: {app: done}
  annotations: {sidecar.istio.io/status: '{"revision": "new"}'}
  uid: 7d0bb63a-40ba-5da7-8b30-005230edd3eb
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: done-6d5f8, uid: f3e7f728-731f-5279-b9f6-eb1defd2f867}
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
apiVersion: apps/v1
kind: Deployment
metadata:
  name: did-not-help
  namespace: shop
  uid: 17e2c30c-2fab-563f-acf7-f5cb8471e1ff
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/proxy-refresh: '{"rolledTo":"new/1.30.0","rolledAt":"2026-03-02T09:50:00Z","outcome":"done"}'}
spec:
  replicas: 2
  template:
    metadata:
      annotations: {meshhooks.dev/proxy-refreshed: 'new/1.30.0 at 2026-03-02T09:50:00Z'}
status: {replicas: 2, updatedReplicas: 2, readyReplicas: 2, availableReplicas: 2,
  observedGeneration: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: did-not-help-6d5f8
  namespace: shop
  uid: 184c11a6-69c3-534e-9016-5a6bb0eaba0d
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: Deployment, name: did-not-help, uid: 17e2c30c-2fab-563f-acf7-f5cb8471e1ff}
---
apiVersion: v1
kind: Pod
metadata:
  name: did-not-help-6d5f8-k2x9q
  namespace: shop
  labels: {app: did-not-help}
  annotations: {sidecar.istio.io/status: '{"revision": "old"}'}
  uid: f1dca8ff-46c2-5925-a79b-15842b6fdf74
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: did-not-help-6d5f8, uid: 184c11a6-69c3-534e-9016-5a6bb0eaba0d}
spec:
  restartPolicy: Always
  containers:
  - {name: app, image: 'registry.example/app:1'}
  - {name: istio-proxy, image: 'localhost/proxyv2:1.29.0'}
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
