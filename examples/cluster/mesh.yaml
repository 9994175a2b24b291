# A made-up cluster, in the form of `kubectl get ns,mutatingwebhookconfigurations,cm,deploy,rs,pods -A -o yaml`.
apiVersion: v1
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      istio-injection: enabled
    name: billing
    resourceVersion: '481200'
    uid: 0776d287-115e-5387-966c-d192e9236e7e
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      istio-injection: enabled
      meshhooks.dev/refresh-proxies: 'true'
    name: shop
    resourceVersion: '481237'
    uid: a779278f-6967-599f-af50-c2074e1447c5
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    name: istio-system
    resourceVersion: '481274'
    uid: a5e0cc93-ad7f-58f4-ab43-7283ce307aae
- apiVersion: v1
  kind: Namespace
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    name: istio-operator
    resourceVersion: '481311'
    uid: 35a2d59d-0f0f-5377-88ac-7e6dd2a4039e
- apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      istio.io/rev: default
    name: istio-sidecar-injector
    resourceVersion: '481348'
    uid: 06831dbf-d465-5f4e-a69e-4442202b65df
  webhooks:
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: istiod
        namespace: istio-system
        path: /inject
    name: rev.namespace.sidecar-injector.istio.io
    namespaceSelector:
      matchExpressions:
      - key: istio.io/rev
        operator: In
        values:
        - default
      - key: istio-injection
        operator: DoesNotExist
    objectSelector:
      matchExpressions:
      - key: sidecar.istio.io/inject
        operator: NotIn
        values:
        - 'false'
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
    sideEffects: None
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: istiod
        namespace: istio-system
        path: /inject
    name: rev.object.sidecar-injector.istio.io
    namespaceSelector:
      matchExpressions:
      - key: istio.io/rev
        operator: DoesNotExist
      - key: istio-injection
        operator: DoesNotExist
    objectSelector:
      matchExpressions:
      - key: sidecar.istio.io/inject
        operator: NotIn
        values:
        - 'false'
      - key: istio.io/rev
        operator: In
        values:
        - default
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
    sideEffects: None
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: istiod
        namespace: istio-system
        path: /inject
    name: namespace.sidecar-injector.istio.io
    namespaceSelector:
      matchExpressions:
      - key: istio-injection
        operator: In
        values:
        - enabled
    objectSelector:
      matchExpressions:
      - key: sidecar.istio.io/inject
        operator: NotIn
        values:
        - 'false'
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
    sideEffects: None
  - admissionReviewVersions:
    - v1
    clientConfig:
      service:
        name: istiod
        namespace: istio-system
        path: /inject
    name: object.sidecar-injector.istio.io
    namespaceSelector:
      matchExpressions:
      - key: istio-injection
        operator: DoesNotExist
      - key: istio.io/rev
        operator: DoesNotExist
    objectSelector:
      matchExpressions:
      - key: sidecar.istio.io/inject
        operator: In
        values:
        - 'true'
      - key: istio.io/rev
        operator: DoesNotExist
    rules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods
    sideEffects: None
- apiVersion: v1
  data:
    config: 'policy: enabled'
    values: '{"global": {"hub": "docker.io/istio", "tag": "1.23.6", "proxy": {"image": "proxyv2"}}}'
  kind: ConfigMap
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      istio.io/rev: default
    name: istio-sidecar-injector
    namespace: istio-system
    resourceVersion: '481385'
    uid: 33fa6466-4cea-54e9-b391-0a1bca0069a4
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      app: istiod
      istio.io/rev: default
    name: istiod
    namespace: istio-system
    resourceVersion: '481422'
    uid: 923c092f-31ff-50bd-9158-46eae2b71702
  spec:
    replicas: 1
    template:
      metadata: {}
  status:
    availableReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    name: storefront
    namespace: shop
    resourceVersion: '481459'
    uid: 5ef5f170-e46d-5ca2-a585-e82f4c3278b5
  spec:
    replicas: 1
    template:
      metadata: {}
  status:
    availableReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    name: storefront-6d5f8
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: storefront
      uid: 5ef5f170-e46d-5ca2-a585-e82f4c3278b5
    resourceVersion: '481496'
    uid: 263bf4fa-a8c2-5043-8b4a-a30c9fb4963b
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      sidecar.istio.io/status: '{"revision": "default"}'
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      app: storefront
    name: storefront-6d5f8-k2x9q
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: storefront-6d5f8
      uid: 263bf4fa-a8c2-5043-8b4a-a30c9fb4963b
    resourceVersion: '481533'
    uid: 21ca156f-6577-5440-83ba-19fb2f0293db
  spec:
    containers:
    - image: registry.example/app:1
      name: app
    - image: docker.io/istio/proxyv2:1.22.8
      name: istio-proxy
    restartPolicy: Always
  status:
    containerStatuses:
    - containerID: containerd://2445a7e4357e876f7365ea4e1bd093709a97d5af1fa17593767d50dad114a31c
      name: istio-proxy
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    - containerID: containerd://800a1c52e9d98f972638dc4a1e43f0e9679509d92360f378a2fd6c0712d0373c
      name: app
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    phase: Running
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    name: checkout
    namespace: shop
    resourceVersion: '481570'
    uid: 6df1c4b4-801c-5224-8ad9-c105c9003056
  spec:
    replicas: 1
    template:
      metadata: {}
  status:
    availableReplicas: 1
    observedGeneration: 1
    readyReplicas: 1
    replicas: 1
    updatedReplicas: 1
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    name: checkout-6d5f8
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: checkout
      uid: 6df1c4b4-801c-5224-8ad9-c105c9003056
    resourceVersion: '481607'
    uid: d9b8ddb8-2782-519f-8d87-a18d161f0575
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      sidecar.istio.io/status: '{"revision": "default"}'
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      app: checkout
    name: checkout-6d5f8-k2x9q
    namespace: shop
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: checkout-6d5f8
      uid: d9b8ddb8-2782-519f-8d87-a18d161f0575
    resourceVersion: '481644'
    uid: 67109aa0-e890-5c7a-a1e2-0ed507b0879f
  spec:
    containers:
    - image: registry.example/app:1
      name: app
    - image: docker.io/istio/proxyv2:1.23.6
      name: istio-proxy
    restartPolicy: Always
  status:
    containerStatuses:
    - containerID: containerd://a92b9ba9c2cdecdca1db39117e620bb3ee76e084f2df748599ffa128324dec19
      name: istio-proxy
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    - containerID: containerd://3c79d7c42b08a0d0b5f98c8777261fb78cd41f37412e667ac7b0b92d4c986a30
      name: app
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    phase: Running
kind: List
