apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  generateName: done-
  generation: 1
  labels: {batch.kubernetes.io/controller-uid: 00000000-0000-0000-0000-000000000001,
    batch.kubernetes.io/job-name: done, controller-uid: 00000000-0000-0000-0000-000000000001,
    job-name: done, kubitzer.io/terminate-sidecars: 'true'}
  name: done-00001
  namespace: billing
  ownerReferences:
  - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
    name: done, uid: 00000000-0000-0000-0000-000000000001}
  uid: 00000000-0000-0000-0000-000000000002
spec:
  containers:
  - command: ['true']
    env:
    - {name: STANDIN}
    image: localhost/standin:test
    name: istio-proxy
  - command: [sh, -c, sleep 1]
    image: localhost/standin:test
    name: work
  nodeName: node1
  restartPolicy: Never
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://1
    image: localhost/cloud-sql-proxy:test
    name: istio-proxy
    ready: false
    restartCount: 0
    started: false
    state:
      terminated: {containerID: 'containerd://1', exitCode: 0, finishedAt: '2026-03-02T08:00:00Z',
        reason: Completed, startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://2
    image: localhost/cloud-sql-proxy:test
    name: work
    ready: false
    restartCount: 0
    started: false
    state:
      terminated: {containerID: 'containerd://2', exitCode: 0, finishedAt: '2026-03-02T08:00:00Z',
        reason: Completed, startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Succeeded
  startTime: '2026-03-02T08:00:00Z'
