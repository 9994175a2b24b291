apiVersion: install.istio.io/v1alpha1
kind: IstioOperator
metadata:
  name: once
  namespace: d8-istio
  uid: 9c37758e-2f34-53bb-a76e-8041515f505a
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/punches: '{"restarts":1,"last":"2026-03-02T09:59:00Z"}'}
spec: {revision: once}
status:
  status: ERROR
  componentStatus:
    Base: {status: HEALTHY}
    Pilot: {status: ERROR, error: 'failed to update resource with server-side
        apply for obj EnvoyFilter/istio-system/stats-filter: Internal error
        occurred: failed calling webhook "rev.validation.istio.io": no endpoints
        available for service "istiod"'}
---
apiVersion: v1
kind: Pod
metadata:
  name: operator-once
  namespace: d8-istio
  labels: {app: operator, revision: once}
  uid: 5183094a-b207-5757-b3aa-8bb98f4fe21c
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: operator, uid: b60b8b1c-67f7-56f0-9cdb-4d8ee98f213a}
spec:
  restartPolicy: Always
  containers:
  - name: operator
    image: registry.example/operator:1
    env: []
status:
  phase: Running
  containerStatuses:
  - name: operator
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://operator
---
apiVersion: install.istio.io/v1alpha1
kind: IstioOperator
metadata:
  name: twice
  namespace: d8-istio
  uid: 68ca3d7c-2b66-5d82-bd2c-3fba110662cc
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/punches: '{"restarts":2,"last":"2026-03-02T09:59:00Z"}'}
spec: {revision: twice}
status:
  status: ERROR
  componentStatus:
    Base: {status: HEALTHY}
    Pilot: {status: ERROR, error: 'failed to update resource with server-side
        apply for obj EnvoyFilter/istio-system/stats-filter: Internal error
        occurred: failed calling webhook "rev.validation.istio.io": no endpoints
        available for service "istiod"'}
---
apiVersion: v1
kind: Pod
metadata:
  name: operator-twice
  namespace: d8-istio
  labels: {app: operator, revision: twice}
  uid: 705fe6dc-b8a8-5c87-9e9b-43c101ea90ec
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: operator, uid: b60b8b1c-67f7-56f0-9cdb-4d8ee98f213a}
spec:
  restartPolicy: Always
  containers:
  - name: operator
    image: registry.example/operator:1
    env: []
status:
  phase: Running
  containerStatuses:
  - name: operator
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://operator
---
apiVersion: install.istio.io/v1alpha1
kind: IstioOperator
metadata:
  name: recovering
  namespace: d8-istio
  uid: ce7ff824-5490-58b1-bab7-21003eb86513
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/punches: '{"restarts":1,"last":"2026-03-02T09:45:00Z","unstuckSince":"2026-03-02T09:59:00Z"}'}
spec: {revision: recovering}
status:
  status: HEALTHY
  componentStatus:
    Base: {status: HEALTHY}
    Pilot: {status: HEALTHY}
---
apiVersion: v1
kind: Pod
metadata:
  name: operator-recovering
  namespace: d8-istio
  labels: {app: operator, revision: recovering}
  uid: a5448637-6543-5cf6-a872-6f6c0eed5660
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: operator, uid: b60b8b1c-67f7-56f0-9cdb-4d8ee98f213a}
spec:
  restartPolicy: Always
  containers:
  - name: operator
    image: registry.example/operator:1
    env: []
status:
  phase: Running
  containerStatuses:
  - name: operator
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://operator
