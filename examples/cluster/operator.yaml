# A made-up cluster, in the form of `kubectl get istiooperators,pods -A -o yaml`.
apiVersion: v1
items:
- apiVersion: install.istio.io/v1alpha1
  kind: IstioOperator
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    name: control-plane
    namespace: istio-system
    resourceVersion: '481200'
    uid: 7c3989a0-72e1-50f6-8874-44b6890a95ab
  spec:
    profile: default
  status:
    componentStatus:
      Base:
        status: HEALTHY
      Pilot:
        error: 'failed to update resource with server-side apply for obj EnvoyFilter/istio-system/stats-filter: Internal error occurred: failed calling webhook "rev.validation.istio.io": no endpoints available
          for service "istiod"'
        status: ERROR
    status: ERROR
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      name: istio-operator
    name: istio-operator-7c9d-x2k4p
    namespace: istio-operator
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: istio-operator-7c9d
      uid: d8be7222-8726-5962-9d52-10f3af05690d
    resourceVersion: '481237'
    uid: acff8937-fd2d-5621-bee0-bd6257b1f9ab
  spec:
    containers:
    - env:
      - name: REVISION
        value: ''
      - name: WATCH_NAMESPACE
        value: istio-system
      image: registry.example/operator:1
      name: operator
    restartPolicy: Always
  status:
    containerStatuses:
    - containerID: containerd://614b9edf3c88a7ed2e3143f603d959bc6078973aaa3879a41cf27ef8328f5de3
      name: operator
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    phase: Running
kind: List
