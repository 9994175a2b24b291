apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  finalizers: [batch.kubernetes.io/job-tracking]
  generateName: failed-
  generation: 1
  labels: {batch.kubernetes.io/controller-uid: 00000000-0000-0000-0000-000000000001,
    batch.kubernetes.io/job-name: failed, controller-uid: 00000000-0000-0000-0000-000000000001,
    job-name: failed}
  name: failed-00001
  namespace: billing
  ownerReferences:
  - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
    name: failed, uid: 00000000-0000-0000-0000-000000000001}
  uid: 00000000-0000-0000-0000-000000000002
spec:
  containers:
  - args: ['p:r:i', --port=5432, --token=none, --lazy-refresh, '--sqladmin-api-endpoint=http://127.0.0.1:1',
      '--sqldata-api-endpoint=127.0.0.1:1', --enable-builtin-metrics=false]
    command: [/cloud-sql-proxy]
    env:
    - {name: GCE_METADATA_HOST, value: '127.0.0.1:1'}
    image: localhost/standin:test
    name: cloud-sql-proxy
  - command: [sh, -c, exit 1]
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
    name: cloud-sql-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://8
    image: localhost/cloud-sql-proxy:test
    name: work
    ready: false
    restartCount: 0
    started: false
    state:
      terminated: {containerID: 'containerd://8', exitCode: 1, finishedAt: '2026-03-02T08:00:00Z',
        reason: Error, startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Running
  startTime: '2026-03-02T08:00:00Z'
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: '2026-03-02T08:00:00Z'
  finalizers: [batch.kubernetes.io/job-tracking]
  generateName: finished-
  generation: 1
  labels: {batch.kubernetes.io/controller-uid: 00000000-0000-0000-0000-000000000003,
    batch.kubernetes.io/job-name: finished, controller-uid: 00000000-0000-0000-0000-000000000003,
    job-name: finished}
  name: finished-00002
  namespace: billing
  ownerReferences:
  - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
    name: finished, uid: 00000000-0000-0000-0000-000000000003}
  uid: 00000000-0000-0000-0000-000000000004
spec:
  containers:
  - command: [standin, istio]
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
  - containerID: containerd://2
    image: localhost/cloud-sql-proxy:test
    name: istio-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://9
    image: localhost/cloud-sql-proxy:test
    name: work
    ready: false
    restartCount: 0
    started: false
    state:
      terminated: {containerID: 'containerd://9', exitCode: 0, finishedAt: '2026-03-02T08:00:00Z',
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
  generateName: opted-out-
  generation: 1
  labels: {batch.kubernetes.io/controller-uid: 00000000-0000-0000-0000-000000000005,
    batch.kubernetes.io/job-name: opted-out, controller-uid: 00000000-0000-0000-0000-000000000005,
    job-name: opted-out, meshhooks.dev/stop-sidecars: 'false'}
  name: opted-out-00003
  namespace: billing
  ownerReferences:
  - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
    name: opted-out, uid: 00000000-0000-0000-0000-000000000005}
  uid: 00000000-0000-0000-0000-000000000006
spec:
  containers:
  - command: [standin, istio]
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
  - containerID: containerd://3
    image: localhost/cloud-sql-proxy:test
    name: istio-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://10
    image: localhost/cloud-sql-proxy:test
    name: work
    ready: false
    restartCount: 0
    started: false
    state:
      terminated: {containerID: 'containerd://10', exitCode: 0, finishedAt: '2026-03-02T08:00:00Z',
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
  generateName: signalled-
  generation: 1
  labels: {batch.kubernetes.io/controller-uid: 00000000-0000-0000-0000-000000000007,
    batch.kubernetes.io/job-name: signalled, controller-uid: 00000000-0000-0000-0000-000000000007,
    job-name: signalled}
  name: signalled-00004
  namespace: billing
  ownerReferences:
  - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
    name: signalled, uid: 00000000-0000-0000-0000-000000000007}
  uid: 00000000-0000-0000-0000-000000000008
spec:
  containers:
  - args: ['p:r:i', --port=5432, --token=none, --lazy-refresh, '--sqladmin-api-endpoint=http://127.0.0.1:1',
      '--sqldata-api-endpoint=127.0.0.1:1', --enable-builtin-metrics=false, --exit-zero-on-sigterm]
    command: [/cloud-sql-proxy]
    env:
    - {name: GCE_METADATA_HOST, value: '127.0.0.1:1'}
    image: localhost/standin:test
    name: cloud-sql-proxy
  - command: [sh, -c, sleep 1]
    image: localhost/standin:test
    name: work
  nodeName: node1
  restartPolicy: Never
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://4
    image: localhost/cloud-sql-proxy:test
    name: cloud-sql-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://11
    image: localhost/cloud-sql-proxy:test
    name: work
    ready: false
    restartCount: 0
    started: false
    state:
      terminated: {containerID: 'containerd://11', exitCode: 0, finishedAt: '2026-03-02T08:00:00Z',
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
  generateName: two-sidecars-
  generation: 1
  labels: {batch.kubernetes.io/controller-uid: 00000000-0000-0000-0000-000000000009,
    batch.kubernetes.io/job-name: two-sidecars, controller-uid: 00000000-0000-0000-0000-000000000009,
    job-name: two-sidecars}
  name: two-sidecars-00005
  namespace: billing
  ownerReferences:
  - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
    name: two-sidecars, uid: 00000000-0000-0000-0000-000000000009}
  uid: 00000000-0000-0000-0000-00000000000a
spec:
  containers:
  - command: [standin, istio]
    env:
    - {name: STANDIN}
    image: localhost/standin:test
    name: istio-proxy
  - args: ['p:r:i', --port=5432, --token=none, --lazy-refresh, '--sqladmin-api-endpoint=http://127.0.0.1:1',
      '--sqldata-api-endpoint=127.0.0.1:1', --enable-builtin-metrics=false, --quitquitquit]
    command: [/cloud-sql-proxy]
    env:
    - {name: GCE_METADATA_HOST, value: '127.0.0.1:1'}
    image: localhost/standin:test
    name: cloud-sql-proxy
  - command: [sh, -c, sleep 1]
    image: localhost/standin:test
    name: work
  nodeName: node1
  restartPolicy: Never
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://6
    image: localhost/cloud-sql-proxy:test
    name: cloud-sql-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://5
    image: localhost/cloud-sql-proxy:test
    name: istio-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://12
    image: localhost/cloud-sql-proxy:test
    name: work
    ready: false
    restartCount: 0
    started: false
    state:
      terminated: {containerID: 'containerd://12', exitCode: 0, finishedAt: '2026-03-02T08:00:00Z',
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
  generateName: unstoppable-
  generation: 1
  labels: {batch.kubernetes.io/controller-uid: 00000000-0000-0000-0000-00000000000b,
    batch.kubernetes.io/job-name: unstoppable, controller-uid: 00000000-0000-0000-0000-00000000000b,
    job-name: unstoppable}
  name: unstoppable-00006
  namespace: billing
  ownerReferences:
  - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
    name: unstoppable, uid: 00000000-0000-0000-0000-00000000000b}
  uid: 00000000-0000-0000-0000-00000000000c
spec:
  containers:
  - args: ['p:r:i', --port=5432, --token=none, --lazy-refresh, '--sqladmin-api-endpoint=http://127.0.0.1:1',
      '--sqldata-api-endpoint=127.0.0.1:1', --enable-builtin-metrics=false]
    command: [/cloud-sql-proxy]
    env:
    - {name: GCE_METADATA_HOST, value: '127.0.0.1:1'}
    image: localhost/standin:test
    name: cloud-sql-proxy
  - command: [sh, -c, sleep 1]
    image: localhost/standin:test
    name: work
  nodeName: node1
  restartPolicy: Never
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://7
    image: localhost/cloud-sql-proxy:test
    name: cloud-sql-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://13
    image: localhost/cloud-sql-proxy:test
    name: work
    ready: false
    restartCount: 0
    started: false
    state:
      terminated: {containerID: 'containerd://13', exitCode: 0, finishedAt: '2026-03-02T08:00:00Z',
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
  generateName: working-
  generation: 1
  labels: {batch.kubernetes.io/controller-uid: 00000000-0000-0000-0000-00000000000d,
    batch.kubernetes.io/job-name: working, controller-uid: 00000000-0000-0000-0000-00000000000d,
    job-name: working}
  name: working-00007
  namespace: billing
  ownerReferences:
  - {apiVersion: batch/v1, blockOwnerDeletion: true, controller: true, kind: Job,
    name: working, uid: 00000000-0000-0000-0000-00000000000d}
  uid: 00000000-0000-0000-0000-00000000000e
spec:
  containers:
  - command: [standin, istio]
    env:
    - {name: STANDIN}
    image: localhost/standin:test
    name: istio-proxy
  - args: ['p:r:i', --port=5432, --token=none, --lazy-refresh, '--sqladmin-api-endpoint=http://127.0.0.1:1',
      '--sqldata-api-endpoint=127.0.0.1:1', --enable-builtin-metrics=false]
    command: [/cloud-sql-proxy]
    env:
    - {name: GCE_METADATA_HOST, value: '127.0.0.1:1'}
    image: localhost/standin:test
    name: cloud-sql-proxy
  - command: [sh, -c, sleep 9999]
    image: localhost/standin:test
    name: work
  nodeName: node1
  restartPolicy: Never
  securityContext: {}
  terminationGracePeriodSeconds: 0
status:
  containerStatuses:
  - containerID: containerd://14
    image: localhost/cloud-sql-proxy:test
    name: cloud-sql-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://15
    image: localhost/cloud-sql-proxy:test
    name: istio-proxy
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  - containerID: containerd://16
    image: localhost/cloud-sql-proxy:test
    name: work
    ready: true
    restartCount: 0
    started: true
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
  observedGeneration: 1
  phase: Running
  startTime: '2026-03-02T08:00:00Z'
