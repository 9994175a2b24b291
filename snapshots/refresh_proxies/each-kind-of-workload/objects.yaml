apiVersion: v1
data: {config: 'policy: enabled', values: '{"global": {"hub": "localhost", "tag":
    "1.28.0", "proxy": {"image": "proxyv2"}}}'}
kind: ConfigMap
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {istio.io/rev: default}
  name: istio-sidecar-injector
  namespace: istio-system
  resourceVersion: '1'
  uid: 00000000-0000-0000-0000-000000000003
---
apiVersion: v1
data: {config: 'policy: enabled', values: '{"global": {"hub": "localhost", "tag":
    "1.30.0", "proxy": {"image": "proxyv2"}}}'}
kind: ConfigMap
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {istio.io/rev: new}
  name: istio-sidecar-injector-new
  namespace: istio-system
  resourceVersion: '1'
  uid: 00000000-0000-0000-0000-000000000004
---
apiVersion: v1
data: {config: 'policy: enabled', values: '{"global": {"hub": "localhost", "tag":
    "1.29.0", "proxy": {"image": "proxyv2"}}}'}
kind: ConfigMap
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {istio.io/rev: old}
  name: istio-sidecar-injector-old
  namespace: istio-system
  resourceVersion: '1'
  uid: 00000000-0000-0000-0000-000000000005
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  annotations: {deprecated.daemonset.template.generation: '1'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {meshhooks.dev/refresh-proxies: 'true'}
  name: agent
  namespace: shop
  uid: 00000000-0000-0000-0000-000000000001
spec:
  revisionHistoryLimit: 10
  selector:
    matchLabels: {app: agent, istio.io/rev: stable}
  template:
    metadata:
      labels: {app: agent, istio.io/rev: stable}
    spec:
      containers:
      - command: [standin, idle]
        image: localhost/standin:test
        name: app
      restartPolicy: Always
      securityContext: {}
      terminationGracePeriodSeconds: 0
  updateStrategy:
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
    type: RollingUpdate
status: {currentNumberScheduled: 1, desiredNumberScheduled: 1, numberAvailable: 1,
  numberMisscheduled: 0, numberReady: 1, observedGeneration: 1, updatedNumberScheduled: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations: {deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {app: istiod, istio.io/rev: default}
  name: istiod-default
  namespace: istio-system
  uid: 00000000-0000-0000-0000-000000000006
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels: {istiod: default}
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}
    type: RollingUpdate
  template:
    metadata:
      labels: {istiod: default}
    spec:
      containers:
      - command: [standin, idle]
        env:
        - {name: ENABLE_NATIVE_SIDECARS, value: 'false'}
        image: localhost/standin:test
        name: app
      restartPolicy: Always
      securityContext: {}
      terminationGracePeriodSeconds: 0
status: {availableReplicas: 1, observedGeneration: 1, readyReplicas: 1, replicas: 1,
  updatedReplicas: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations: {deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {app: istiod, istio.io/rev: new}
  name: istiod-new
  namespace: istio-system
  uid: 00000000-0000-0000-0000-000000000007
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels: {istiod: new}
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}
    type: RollingUpdate
  template:
    metadata:
      labels: {istiod: new}
    spec:
      containers:
      - command: [standin, idle]
        env:
        - {name: ENABLE_NATIVE_SIDECARS, value: 'false'}
        image: localhost/standin:test
        name: app
      restartPolicy: Always
      securityContext: {}
      terminationGracePeriodSeconds: 0
status: {availableReplicas: 1, observedGeneration: 1, readyReplicas: 1, replicas: 1,
  updatedReplicas: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations: {deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {app: istiod, istio.io/rev: old}
  name: istiod-old
  namespace: istio-system
  uid: 00000000-0000-0000-0000-000000000008
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels: {istiod: old}
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}
    type: RollingUpdate
  template:
    metadata:
      labels: {istiod: old}
    spec:
      containers:
      - command: [standin, idle]
        env:
        - {name: ENABLE_NATIVE_SIDECARS, value: 'false'}
        image: localhost/standin:test
        name: app
      restartPolicy: Always
      securityContext: {}
      terminationGracePeriodSeconds: 0
status: {availableReplicas: 1, observedGeneration: 1, readyReplicas: 1, replicas: 1,
  updatedReplicas: 1}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  annotations: {deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {meshhooks.dev/refresh-proxies: 'true'}
  name: cart
  namespace: shop
  uid: 00000000-0000-0000-0000-000000000002
spec:
  progressDeadlineSeconds: 600
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels: {app: cart, istio.io/rev: stable}
  strategy:
    rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}
    type: RollingUpdate
  template:
    metadata:
      labels: {app: cart, istio.io/rev: stable}
    spec:
      containers:
      - command: [standin, idle]
        image: localhost/standin:test
        name: app
      restartPolicy: Always
      securityContext: {}
      terminationGracePeriodSeconds: 0
status: {availableReplicas: 1, observedGeneration: 1, readyReplicas: 1, replicas: 1,
  updatedReplicas: 1}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 2
  labels: {istio.io/rev: new, istio.io/tag: stable}
  name: istio-revision-tag-stable
  uid: 00000000-0000-0000-0000-000000000019
webhooks:
- admissionReviewVersions: [v1]
  clientConfig: {}
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: rev.namespace.sidecar-injector.istio.io
  namespaceSelector:
    matchExpressions:
    - key: istio.io/rev
      operator: In
      values: [stable]
    - {key: istio-injection, operator: DoesNotExist}
  objectSelector:
    matchExpressions:
    - key: sidecar.istio.io/inject
      operator: NotIn
      values: ['false']
  reinvocationPolicy: Never
  rules:
  - apiGroups: ['']
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: '*'
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions: [v1]
  clientConfig: {}
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: rev.object.sidecar-injector.istio.io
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
      values: [stable]
  reinvocationPolicy: Never
  rules:
  - apiGroups: ['']
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: '*'
  sideEffects: None
  timeoutSeconds: 10
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {istio.io/rev: default}
  name: istio-sidecar-injector
  uid: 00000000-0000-0000-0000-00000000001a
webhooks:
- admissionReviewVersions: [v1]
  clientConfig: {}
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: rev.namespace.sidecar-injector.istio.io
  namespaceSelector:
    matchExpressions:
    - key: istio.io/rev
      operator: In
      values: [default]
    - {key: istio-injection, operator: DoesNotExist}
  objectSelector:
    matchExpressions:
    - key: sidecar.istio.io/inject
      operator: NotIn
      values: ['false']
  reinvocationPolicy: Never
  rules:
  - apiGroups: ['']
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: '*'
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions: [v1]
  clientConfig: {}
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: rev.object.sidecar-injector.istio.io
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
      values: [default]
  reinvocationPolicy: Never
  rules:
  - apiGroups: ['']
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: '*'
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions: [v1]
  clientConfig: {}
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: namespace.sidecar-injector.istio.io
  namespaceSelector:
    matchExpressions:
    - key: istio-injection
      operator: In
      values: [enabled]
  objectSelector:
    matchExpressions:
    - key: sidecar.istio.io/inject
      operator: NotIn
      values: ['false']
  reinvocationPolicy: Never
  rules:
  - apiGroups: ['']
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: '*'
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions: [v1]
  clientConfig: {}
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: object.sidecar-injector.istio.io
  namespaceSelector:
    matchExpressions:
    - {key: istio-injection, operator: DoesNotExist}
    - {key: istio.io/rev, operator: DoesNotExist}
  objectSelector:
    matchExpressions:
    - key: sidecar.istio.io/inject
      operator: In
      values: ['true']
    - {key: istio.io/rev, operator: DoesNotExist}
  reinvocationPolicy: Never
  rules:
  - apiGroups: ['']
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: '*'
  sideEffects: None
  timeoutSeconds: 10
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {istio.io/rev: new}
  name: istio-sidecar-injector-new
  uid: 00000000-0000-0000-0000-00000000001b
webhooks:
- admissionReviewVersions: [v1]
  clientConfig: {}
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: rev.namespace.sidecar-injector.istio.io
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
  reinvocationPolicy: Never
  rules:
  - apiGroups: ['']
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: '*'
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions: [v1]
  clientConfig: {}
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: rev.object.sidecar-injector.istio.io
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
  reinvocationPolicy: Never
  rules:
  - apiGroups: ['']
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: '*'
  sideEffects: None
  timeoutSeconds: 10
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {istio.io/rev: old}
  name: istio-sidecar-injector-old
  uid: 00000000-0000-0000-0000-00000000001c
webhooks:
- admissionReviewVersions: [v1]
  clientConfig: {}
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: rev.namespace.sidecar-injector.istio.io
  namespaceSelector:
    matchExpressions:
    - key: istio.io/rev
      operator: In
      values: [old]
    - {key: istio-injection, operator: DoesNotExist}
  objectSelector:
    matchExpressions:
    - key: sidecar.istio.io/inject
      operator: NotIn
      values: ['false']
  reinvocationPolicy: Never
  rules:
  - apiGroups: ['']
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: '*'
  sideEffects: None
  timeoutSeconds: 10
- admissionReviewVersions: [v1]
  clientConfig: {}
  failurePolicy: Fail
  matchPolicy: Equivalent
  name: rev.object.sidecar-injector.istio.io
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
      values: [old]
  reinvocationPolicy: Never
  rules:
  - apiGroups: ['']
    apiVersions: [v1]
    operations: [CREATE]
    resources: [pods]
    scope: '*'
  sideEffects: None
  timeoutSeconds: 10
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {kubernetes.io/metadata.name: billing}
  name: billing
  uid: 00000000-0000-0000-0000-000000000009
spec:
  finalizers: [kubernetes]
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {kubernetes.io/metadata.name: blog}
  name: blog
  uid: 00000000-0000-0000-0000-00000000000a
spec:
  finalizers: [kubernetes]
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {kubernetes.io/metadata.name: d8-istio}
  name: d8-istio
  uid: 00000000-0000-0000-0000-00000000000b
spec:
  finalizers: [kubernetes]
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {kubernetes.io/metadata.name: default}
  name: default
  uid: 00000000-0000-0000-0000-00000000000c
spec:
  finalizers: [kubernetes]
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {kubernetes.io/metadata.name: istio-system}
  name: istio-system
  uid: 00000000-0000-0000-0000-00000000000d
spec:
  finalizers: [kubernetes]
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {kubernetes.io/metadata.name: istio-tenant-gateway}
  name: istio-tenant-gateway
  uid: 00000000-0000-0000-0000-00000000000e
spec:
  finalizers: [kubernetes]
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {kubernetes.io/metadata.name: kube-node-lease}
  name: kube-node-lease
  uid: 00000000-0000-0000-0000-00000000000f
spec:
  finalizers: [kubernetes]
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {kubernetes.io/metadata.name: kube-public}
  name: kube-public
  uid: 00000000-0000-0000-0000-000000000010
spec:
  finalizers: [kubernetes]
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {kubernetes.io/metadata.name: kube-system}
  name: kube-system
  uid: 00000000-0000-0000-0000-000000000011
spec:
  finalizers: [kubernetes]
status: {phase: Active}
---
apiVersion: v1
kind: Namespace
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {kubernetes.io/metadata.name: shop}
  name: shop
  uid: 00000000-0000-0000-0000-000000000012
spec:
  finalizers: [kubernetes]
status: {phase: Active}
---
apiVersion: v1
kind: Node
metadata:
  annotations: {node.alpha.kubernetes.io/ttl: '0', volumes.kubernetes.io/controller-managed-attach-detach: 'true'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  labels: {beta.kubernetes.io/arch: amd64, beta.kubernetes.io/os: linux, kubernetes.io/arch: amd64,
    kubernetes.io/hostname: node1, kubernetes.io/os: linux}
  name: node1
  uid: 00000000-0000-0000-0000-000000000013
spec: {}
status:
  addresses:
  - {address: 10.88.0.1, type: InternalIP}
  - {address: node1, type: Hostname}
  allocatable: {cpu: '2', ephemeral-storage: 12340592Ki, hugepages-1Gi: '0', hugepages-2Mi: '0',
    memory: 24681188Ki, pods: '250'}
  capacity: {cpu: '2', ephemeral-storage: 12340592Ki, hugepages-1Gi: '0', hugepages-2Mi: '0',
    memory: 24681188Ki, pods: '250'}
  conditions:
  - {lastHeartbeatTime: '2026-03-02T08:00:00Z', lastTransitionTime: '2026-03-02T08:00:00Z',
    message: kubelet has sufficient memory available, reason: KubeletHasSufficientMemory,
    status: 'False', type: MemoryPressure}
  - {lastHeartbeatTime: '2026-03-02T08:00:00Z', lastTransitionTime: '2026-03-02T08:00:00Z',
    message: kubelet has no disk pressure, reason: KubeletHasNoDiskPressure, status: 'False',
    type: DiskPressure}
  - {lastHeartbeatTime: '2026-03-02T08:00:00Z', lastTransitionTime: '2026-03-02T08:00:00Z',
    message: kubelet has sufficient PID available, reason: KubeletHasSufficientPID,
    status: 'False', type: PIDPressure}
  - {lastHeartbeatTime: '2026-03-02T08:00:00Z', lastTransitionTime: '2026-03-02T08:00:00Z',
    message: kubelet is posting ready status, reason: KubeletReady, status: 'True',
    type: Ready}
  daemonEndpoints:
    kubeletEndpoint: {Port: 10250}
  images:
  - names: ['localhost/cloud-sql-proxy:test', 'localhost/proxyv2:1.28.0', 'localhost/proxyv2:1.29.0',
      'localhost/proxyv2:1.30.0', 'localhost/standin:test']
    sizeBytes: 50258641
  - names: ['localhost/no-shell:test']
    sizeBytes: 9063070
  nodeInfo: {architecture: amd64, bootID: 00000000-0000-0000-0000-00000000001d, containerRuntimeVersion: 'containerd://1.6.20',
    kernelVersion: 7.3.0-fc-v793, kubeProxyVersion: '', kubeletVersion: v1.34.3, machineID: 3d1219c7c4c5404aaa1f6d2a48adfda4,
    operatingSystem: linux, osImage: Debian GNU/Linux 12 (bookworm), systemUUID: 3d1219c7c4c5404aaa1f6d2a48adfda4}
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generateName: istiod-default-5799d8499-
  generation: 1
  labels: {istiod: default, pod-template-hash: 5799d8499}
  name: istiod-default-5799d8499-00003
  namespace: istio-system
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: ReplicaSet,
    name: istiod-default-5799d8499, uid: 00000000-0000-0000-0000-00000000001e}
  uid: 00000000-0000-0000-0000-00000000001f
spec:
  containers:
  - command: [standin, idle]
    env:
    - {name: ENABLE_NATIVE_SIDECARS, value: 'false'}
    image: localhost/standin:test
    name: app
  nodeName: node1
  restartPolicy: Always
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://2
    image: localhost/cloud-sql-proxy:test
    name: app
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Running
  startTime: '2026-03-02T08:00:00Z'
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generateName: istiod-new-68dd8f5566-
  generation: 1
  labels: {istiod: new, pod-template-hash: 68dd8f5566}
  name: istiod-new-68dd8f5566-00004
  namespace: istio-system
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: ReplicaSet,
    name: istiod-new-68dd8f5566, uid: 00000000-0000-0000-0000-000000000020}
  uid: 00000000-0000-0000-0000-000000000021
spec:
  containers:
  - command: [standin, idle]
    env:
    - {name: ENABLE_NATIVE_SIDECARS, value: 'false'}
    image: localhost/standin:test
    name: app
  nodeName: node1
  restartPolicy: Always
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://3
    image: localhost/cloud-sql-proxy:test
    name: app
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Running
  startTime: '2026-03-02T08:00:00Z'
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generateName: istiod-old-c445dd9bc-
  generation: 1
  labels: {istiod: old, pod-template-hash: c445dd9bc}
  name: istiod-old-c445dd9bc-00005
  namespace: istio-system
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: ReplicaSet,
    name: istiod-old-c445dd9bc, uid: 00000000-0000-0000-0000-000000000022}
  uid: 00000000-0000-0000-0000-000000000023
spec:
  containers:
  - command: [standin, idle]
    env:
    - {name: ENABLE_NATIVE_SIDECARS, value: 'false'}
    image: localhost/standin:test
    name: app
  nodeName: node1
  restartPolicy: Always
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://4
    image: localhost/cloud-sql-proxy:test
    name: app
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Running
  startTime: '2026-03-02T08:00:00Z'
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {sidecar.istio.io/status: '{"revision": "old"}'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generateName: agent-
  generation: 1
  labels: {app: agent, controller-revision-hash: 754cf59b5d, istio.io/rev: stable,
    pod-template-generation: '1'}
  name: agent-00001
  namespace: shop
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: DaemonSet,
    name: agent, uid: 00000000-0000-0000-0000-000000000001}
  uid: 00000000-0000-0000-0000-000000000014
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values: [node1]
  containers:
  - command: [standin, idle]
    image: localhost/standin:test
    name: app
  - command: [standin, istio]
    image: localhost/proxyv2:1.29.0
    name: istio-proxy
  nodeName: node1
  restartPolicy: Always
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://5
    image: localhost/cloud-sql-proxy:test
    name: app
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://6
    image: localhost/cloud-sql-proxy:test
    name: istio-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Running
  startTime: '2026-03-02T08:00:00Z'
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {sidecar.istio.io/status: '{"revision": "old"}'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generateName: cart-858bf5959f-
  generation: 1
  labels: {app: cart, istio.io/rev: stable, pod-template-hash: 858bf5959f}
  name: cart-858bf5959f-00002
  namespace: shop
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: ReplicaSet,
    name: cart-858bf5959f, uid: 00000000-0000-0000-0000-000000000015}
  uid: 00000000-0000-0000-0000-000000000016
spec:
  containers:
  - command: [standin, idle]
    image: localhost/standin:test
    name: app
  - command: [standin, istio]
    image: localhost/proxyv2:1.29.0
    name: istio-proxy
  nodeName: node1
  restartPolicy: Always
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://7
    image: localhost/cloud-sql-proxy:test
    name: app
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://8
    image: localhost/cloud-sql-proxy:test
    name: istio-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Running
  startTime: '2026-03-02T08:00:00Z'
---
apiVersion: v1
kind: Pod
metadata:
  annotations: {sidecar.istio.io/status: '{"revision": "old"}'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generateName: ledger-
  generation: 1
  labels: {app: ledger, apps.kubernetes.io/pod-index: '0', controller-revision-hash: ledger-76db4f6dcf,
    istio.io/rev: stable, statefulset.kubernetes.io/pod-name: ledger-0}
  name: ledger-0
  namespace: shop
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: StatefulSet,
    name: ledger, uid: 00000000-0000-0000-0000-000000000017}
  uid: 00000000-0000-0000-0000-000000000018
spec:
  containers:
  - command: [standin, idle]
    image: localhost/standin:test
    name: app
  - command: [standin, istio]
    image: localhost/proxyv2:1.29.0
    name: istio-proxy
  hostname: ledger-0
  nodeName: node1
  restartPolicy: Always
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://9
    image: localhost/cloud-sql-proxy:test
    name: app
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://10
    image: localhost/cloud-sql-proxy:test
    name: istio-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Running
  startTime: '2026-03-02T08:00:00Z'
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2',
    deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {istiod: default, pod-template-hash: 5799d8499}
  name: istiod-default-5799d8499
  namespace: istio-system
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: Deployment,
    name: istiod-default, uid: 00000000-0000-0000-0000-000000000006}
  uid: 00000000-0000-0000-0000-00000000001e
spec:
  replicas: 1
  selector:
    matchLabels: {istiod: default, pod-template-hash: 5799d8499}
  template:
    metadata:
      labels: {istiod: default, pod-template-hash: 5799d8499}
    spec:
      containers:
      - command: [standin, idle]
        env:
        - {name: ENABLE_NATIVE_SIDECARS, value: 'false'}
        image: localhost/standin:test
        name: app
      restartPolicy: Always
      securityContext: {}
      terminationGracePeriodSeconds: 0
status: {availableReplicas: 1, fullyLabeledReplicas: 1, observedGeneration: 1, readyReplicas: 1,
  replicas: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2',
    deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {istiod: new, pod-template-hash: 68dd8f5566}
  name: istiod-new-68dd8f5566
  namespace: istio-system
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: Deployment,
    name: istiod-new, uid: 00000000-0000-0000-0000-000000000007}
  uid: 00000000-0000-0000-0000-000000000020
spec:
  replicas: 1
  selector:
    matchLabels: {istiod: new, pod-template-hash: 68dd8f5566}
  template:
    metadata:
      labels: {istiod: new, pod-template-hash: 68dd8f5566}
    spec:
      containers:
      - command: [standin, idle]
        env:
        - {name: ENABLE_NATIVE_SIDECARS, value: 'false'}
        image: localhost/standin:test
        name: app
      restartPolicy: Always
      securityContext: {}
      terminationGracePeriodSeconds: 0
status: {availableReplicas: 1, fullyLabeledReplicas: 1, observedGeneration: 1, readyReplicas: 1,
  replicas: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2',
    deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {istiod: old, pod-template-hash: c445dd9bc}
  name: istiod-old-c445dd9bc
  namespace: istio-system
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: Deployment,
    name: istiod-old, uid: 00000000-0000-0000-0000-000000000008}
  uid: 00000000-0000-0000-0000-000000000022
spec:
  replicas: 1
  selector:
    matchLabels: {istiod: old, pod-template-hash: c445dd9bc}
  template:
    metadata:
      labels: {istiod: old, pod-template-hash: c445dd9bc}
    spec:
      containers:
      - command: [standin, idle]
        env:
        - {name: ENABLE_NATIVE_SIDECARS, value: 'false'}
        image: localhost/standin:test
        name: app
      restartPolicy: Always
      securityContext: {}
      terminationGracePeriodSeconds: 0
status: {availableReplicas: 1, fullyLabeledReplicas: 1, observedGeneration: 1, readyReplicas: 1,
  replicas: 1}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  annotations: {deployment.kubernetes.io/desired-replicas: '1', deployment.kubernetes.io/max-replicas: '2',
    deployment.kubernetes.io/revision: '1'}
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {app: cart, istio.io/rev: stable, pod-template-hash: 858bf5959f}
  name: cart-858bf5959f
  namespace: shop
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: Deployment,
    name: cart, uid: 00000000-0000-0000-0000-000000000002}
  uid: 00000000-0000-0000-0000-000000000015
spec:
  replicas: 1
  selector:
    matchLabels: {app: cart, istio.io/rev: stable, pod-template-hash: 858bf5959f}
  template:
    metadata:
      labels: {app: cart, istio.io/rev: stable, pod-template-hash: 858bf5959f}
    spec:
      containers:
      - command: [standin, idle]
        image: localhost/standin:test
        name: app
      restartPolicy: Always
      securityContext: {}
      terminationGracePeriodSeconds: 0
status: {availableReplicas: 1, fullyLabeledReplicas: 1, observedGeneration: 1, readyReplicas: 1,
  replicas: 1}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  labels: {meshhooks.dev/refresh-proxies: 'true'}
  name: ledger
  namespace: shop
  uid: 00000000-0000-0000-0000-000000000017
spec:
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Retain}
  podManagementPolicy: OrderedReady
  replicas: 1
  revisionHistoryLimit: 10
  selector:
    matchLabels: {app: ledger, istio.io/rev: stable}
  serviceName: ''
  template:
    metadata:
      labels: {app: ledger, istio.io/rev: stable}
    spec:
      containers:
      - command: [standin, idle]
        image: localhost/standin:test
        name: app
      restartPolicy: Always
      securityContext: {}
      terminationGracePeriodSeconds: 0
  updateStrategy:
    rollingUpdate: {partition: 0}
    type: RollingUpdate
status: {availableReplicas: 1, collisionCount: 0, currentReplicas: 1, currentRevision: ledger-76db4f6dcf,
  observedGeneration: 1, readyReplicas: 1, replicas: 1, updateRevision: ledger-76db4f6dcf,
  updatedReplicas: 1}
