apiVersion: install.istio.io/v1alpha1
kind: IstioOperator
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: v1x19,
  namespace: d8-istio, uid: 00000000-0000-0000-0000-000000000003}
spec: {revision: v1x19}
status:
  componentStatus:
    Base: {status: HEALTHY}
    Pilot: {status: HEALTHY}
  status: HEALTHY
---
apiVersion: install.istio.io/v1alpha1
kind: IstioOperator
metadata: {creationTimestamp: '2026-03-02T08:00:00Z', generation: 1, name: v1x21,
  namespace: d8-istio, uid: 00000000-0000-0000-0000-000000000004}
spec: {revision: v1x21}
status:
  componentStatus:
    Base: {status: HEALTHY}
    Pilot: {error: 'failed to update resource with server-side apply for obj EnvoyFilter/istio-system/stats-filter:
        Internal error occurred: failed calling webhook "rev.validation.istio.io":
        no endpoints available for service "istiod"', status: ERROR}
  status: ERROR
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generateName: operator-v1x19-5b8bb69984-
  generation: 1
  labels: {app: operator, pod-template-hash: 5b8bb69984, revision: v1x19}
  name: operator-v1x19-5b8bb69984-00001
  namespace: d8-istio
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: ReplicaSet,
    name: operator-v1x19-5b8bb69984, uid: 00000000-0000-0000-0000-000000000005}
  uid: 00000000-0000-0000-0000-000000000001
spec:
  containers:
  - command: [standin, idle]
    image: localhost/standin:test
    name: app
  nodeName: node1
  restartPolicy: Always
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://1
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
  generateName: operator-v1x21-6884c9f68f-
  generation: 1
  labels: {app: operator, pod-template-hash: 6884c9f68f, revision: v1x21}
  name: operator-v1x21-6884c9f68f-00002
  namespace: d8-istio
  ownerReferences:
  - {apiVersion: apps/v1, blockOwnerDeletion: true, controller: true, kind: ReplicaSet,
    name: operator-v1x21-6884c9f68f, uid: 00000000-0000-0000-0000-000000000006}
  uid: 00000000-0000-0000-0000-000000000002
spec:
  containers:
  - command: [standin, idle]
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
