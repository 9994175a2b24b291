apiVersion: v1
kind: Pod
metadata:
  name: shipping
  namespace: billing
  labels: {job-name: job}
  uid: 5b142e70-49b2-5b49-b93d-fd907adaa407
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - name: shipper
    image: registry.example/shipper:1
    args: [--ship, --admin-port=7001, --quit]
status:
  phase: Running
  containerStatuses:
  - name: shipper
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://shipper
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: elsewhere
  namespace: other
  labels: {job-name: job}
  uid: a64e2af9-ad90-548d-9b73-75ff50ca1266
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - name: shipper
    image: registry.example/shipper:1
    args: [--ship, --admin-port=7001, --quit]
status:
  phase: Running
  containerStatuses:
  - name: shipper
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://shipper
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: example.com/v1
kind: Database
metadata: {name: orders, namespace: data, uid: e0da1a56-7caf-5ef1-8b8e-1a8698798ce5,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec: {shard: a}
status: {phase: Wedged}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: skipped, namespace: data, uid: f857437a-5096-5d2c-a9ed-74179d52f17e,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec: {shard: b, manual: true}
status: {phase: Wedged}
---
apiVersion: v1
kind: Pod
metadata:
  name: db-operator-a
  namespace: db-system
  labels: {app: db-operator, shard: a}
  uid: 23fa5fe5-324b-5d74-bd94-bbaaf45060ca
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: db-operator, uid: e154486b-bc8b-5fe6-afd9-e6cbb70b2b9c}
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
apiVersion: v1
kind: Pod
metadata:
  name: db-operator-b
  namespace: db-system
  labels: {app: db-operator, shard: b}
  uid: 311297ef-3e40-5f1c-a870-e051b263711b
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: db-operator, uid: e154486b-bc8b-5fe6-afd9-e6cbb70b2b9c}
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
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: billing, uid: f415881e-5fc6-523a-a526-e174cf3d1e72,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: pay
      service: web
      port: 80
      selector: {app: web}
      gateway: edge
    - host: ops
      service: web
      port: 80
      selector: {app: web}
      gateway: admin
    - host: api
      service: web
      port: 80
      selector: {app: web}
      gateway: partner
      domain: partner.example
  sso:
  - clientId: a
    enableAuthserviceSelector: {}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: web, namespace: other, uid: 537fd776-86c7-52ee-9c51-2f3ee25adf8f,
  creationTimestamp: '2026-03-02T08:00:00Z', generation: 1}
spec:
  network:
    expose:
    - host: intruder
      service: web
      port: 80
      selector: {app: web}
      gateway: edge
