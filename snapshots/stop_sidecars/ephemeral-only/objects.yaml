apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  finalizers: [batch.kubernetes.io/job-tracking]
  generateName: known-user-
  generation: 1
  labels: {batch.kubernetes.io/controller-uid: 00000000-0000-0000-0000-000000000001,
    batch.kubernetes.io/job-name: known-user, controller-uid: 00000000-0000-0000-0000-000000000001,
    job-name: known-user}
  name: known-user-00001
  namespace: billing
  ownerReferences:
  - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
    name: known-user, uid: 00000000-0000-0000-0000-000000000001}
  uid: 00000000-0000-0000-0000-000000000002
spec:
  containers:
  - command: [standin, vault]
    image: localhost/standin:test
    name: vault-agent
  - command: [sh, -c, sleep 1]
    image: localhost/standin:test
    name: work
  nodeName: node1
  restartPolicy: Never
  securityContext: {runAsUser: 1234}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://1
    image: localhost/cloud-sql-proxy:test
    name: vault-agent
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://3
    image: localhost/cloud-sql-proxy:test
    name: work
    ready: false
    restartCount: 0
    started: false
    state:
      terminated: {containerID: 'containerd://3', exitCode: 0, finishedAt: '2026-03-02T08:00:00Z',
        reason: Completed, startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Running
  startTime: '2026-03-02T08:00:00Z'
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  finalizers: [batch.kubernetes.io/job-tracking]
  generateName: unknown-user-
  generation: 1
  labels: {batch.kubernetes.io/controller-uid: 00000000-0000-0000-0000-000000000003,
    batch.kubernetes.io/job-name: unknown-user, controller-uid: 00000000-0000-0000-0000-000000000003,
    job-name: unknown-user}
  name: unknown-user-00002
  namespace: billing
  ownerReferences:
  - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
    name: unknown-user, uid: 00000000-0000-0000-0000-000000000003}
  uid: 00000000-0000-0000-0000-000000000004
spec:
  containers:
  - command: [standin, vault]
    image: localhost/standin:test
    name: vault-agent
  - command: [sh, -c, sleep 1]
    image: localhost/standin:test
    name: work
  nodeName: node1
  restartPolicy: Never
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://2
    image: localhost/cloud-sql-proxy:test
    name: vault-agent
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://4
    image: localhost/cloud-sql-proxy:test
    name: work
    ready: false
    restartCount: 0
    started: false
    state:
      terminated: {containerID: 'containerd://4', exitCode: 0, finishedAt: '2026-03-02T08:00:00Z',
        reason: Completed, startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Running
  startTime: '2026-03-02T08:00:00Z'
