apiVersion: v1
kind: Pod
metadata:
  name: after-exec
  namespace: jobs
  labels: {job-name: job, meshhooks.dev/stopping: 'true'}
  uid: e5ef6c3b-3643-5926-8dde-cadcaf9c3c13
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"istio-proxy":{"attempts":1,"first":"2026-03-02T09:59:55Z","last":"2026-03-02T09:59:55Z","method":"exec
      `pilot-agent request POST /quitquitquit`"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - {name: istio-proxy, image: 'registry.example/istio-proxy:1'}
status:
  phase: Running
  containerStatuses:
  - name: istio-proxy
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://istio-proxy
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: after-http
  namespace: jobs
  labels: {job-name: job, meshhooks.dev/stopping: 'true'}
  uid: fea2a0e2-6145-5505-853b-9ca791303caf
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"daprd":{"attempts":1,"first":"2026-03-02T09:59:55Z","last":"2026-03-02T09:59:55Z","method":"POST
      :3500/v1.0/shutdown"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - {name: daprd, image: 'registry.example/daprd:1'}
status:
  phase: Running
  containerStatuses:
  - name: daprd
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://daprd
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: after-signal
  namespace: jobs
  labels: {job-name: job, meshhooks.dev/stopping: 'true'}
  uid: 1fb9559d-f7ff-5f65-9151-6ca90cdd0c69
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"vault-agent":{"attempts":1,"first":"2026-03-02T09:59:55Z","last":"2026-03-02T09:59:55Z","method":"SIGTERM
      by exec"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - name: vault-agent
    image: registry.example/vault-agent:1
    securityContext: {runAsUser: 100}
status:
  phase: Running
  containerStatuses:
  - name: vault-agent
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://vault-agent
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: flushing
  namespace: jobs
  labels: {job-name: job, meshhooks.dev/stopping: 'true'}
  uid: 64c179df-4129-5af4-87ab-b47ce5eef418
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"daprd":{"attempts":1,"first":"2026-03-02T09:59:55Z","last":"2026-03-02T09:59:55Z","method":"POST
      :3500/v1.0/shutdown"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - {name: istio-proxy, image: 'registry.example/istio-proxy:1'}
  - {name: daprd, image: 'registry.example/daprd:1'}
status:
  phase: Running
  containerStatuses:
  - name: daprd
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://daprd
  - name: istio-proxy
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://istio-proxy
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: failed-twice
  namespace: jobs
  labels: {job-name: job, meshhooks.dev/stopping: 'true'}
  uid: f183f8d2-57c6-589e-9a2d-e8b6946f1e49
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"daprd":{"attempts":2,"first":"2026-03-02T09:59:30Z","last":"2026-03-02T09:59:50Z","method":"SIGTERM
      by exec","error":"POST :3500/v1.0/shutdown: no answer in 4 s; SIGTERM
      by exec: no answer in 4 s","told":"StopFailed"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - {name: daprd, image: 'registry.example/daprd:1'}
status:
  phase: Running
  containerStatuses:
  - name: daprd
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://daprd
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: forbidden
  namespace: jobs
  labels: {job-name: job, meshhooks.dev/stopping: 'true'}
  uid: c2e364b5-2e4c-5ca9-9b45-508c4f285dba
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"vault-agent":{"attempts":1,"first":"2026-03-02T09:59:55Z","last":"2026-03-02T09:59:55Z","method":"SIGTERM
      by exec","error":"SIGTERM by exec: forbidden: grant `get` and `create`
      on pods/exec","told":"StopForbidden"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - {name: vault-agent, image: 'registry.example/vault-agent:1'}
status:
  phase: Running
  containerStatuses:
  - name: vault-agent
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://vault-agent
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: unstoppable
  namespace: jobs
  labels: {job-name: job}
  uid: be43788e-97ee-5b4c-8c9e-1f7557186f3c
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"cloud-sql-proxy":{"told":"SidecarUnstoppable"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - {name: cloud-sql-proxy, image: 'registry.example/cloud-sql-proxy:1'}
status:
  phase: Running
  containerStatuses:
  - name: cloud-sql-proxy
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://cloud-sql-proxy
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: stopped
  namespace: jobs
  labels: {job-name: job}
  uid: 47667909-3e12-5ff0-832c-d66651ccbe28
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"istio-proxy":{"attempts":1,"first":"2026-03-02T09:59:00Z","last":"2026-03-02T09:59:00Z","method":"exec
      `pilot-agent request POST /quitquitquit`","told":"SidecarStopped"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - {name: istio-proxy, image: 'registry.example/istio-proxy:1'}
status:
  phase: Running
  containerStatuses:
  - name: istio-proxy
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://istio-proxy
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: handed-back
  namespace: jobs
  labels: {kubitzer.io/terminate-sidecars: already-handled}
  uid: eab75194-e8ec-5b58-a6b8-52435e27af17
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"istio-proxy":{"attempts":1,"first":"2026-03-02T09:59:00Z","last":"2026-03-02T09:59:00Z","method":"exec
      `pilot-agent request POST /quitquitquit`","told":"SidecarStopped"}}',
    events.kubitzer.io/prevent-processing: 'true'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - {name: istio-proxy, image: 'registry.example/istio-proxy:1'}
status:
  phase: Running
  containerStatuses:
  - name: istio-proxy
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://istio-proxy
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: abandoned
  namespace: jobs
  labels: {job-name: job, meshhooks.dev/stopping: 'true'}
  uid: d94f95ff-ec1b-55b6-b182-201c438640f5
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"vault-agent":{"attempts":8,"first":"2026-03-02T09:00:00Z","last":"2026-03-02T09:35:00Z","method":"SIGTERM
      by exec","error":"SIGTERM by exec: no answer in 4 s","told":"StopFailed
      StopAbandoned"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - {name: vault-agent, image: 'registry.example/vault-agent:1'}
status:
  phase: Running
  containerStatuses:
  - name: vault-agent
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://vault-agent
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
---
apiVersion: v1
kind: Pod
metadata:
  name: after-ephemeral
  namespace: jobs
  labels: {job-name: job, meshhooks.dev/stopping: 'true'}
  uid: 4b29f466-b46d-52c3-908a-24b27a1dc8f9
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  annotations: {meshhooks.dev/stop-attempts: '{"vault-agent":{"attempts":1,"first":"2026-03-02T09:59:55Z","last":"2026-03-02T09:59:55Z","method":"SIGTERM
      by an ephemeral container"}}'}
spec:
  restartPolicy: Never
  containers:
  - {name: work, image: 'registry.example/work:1'}
  - name: vault-agent
    image: registry.example/vault-agent:1
    securityContext: {runAsUser: 100}
  ephemeralContainers:
  - name: meshhooks-stop-afd6380e
    image: busybox:1.37
    imagePullPolicy: IfNotPresent
    command: [kill, '1']
    targetContainerName: vault-agent
    securityContext:
      runAsUser: 100
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]
      seccompProfile: {type: RuntimeDefault}
status:
  phase: Running
  containerStatuses:
  - name: vault-agent
    state:
      running: {startedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://vault-agent
  - name: work
    state:
      terminated: {exitCode: 0, reason: Completed, finishedAt: '2026-03-02T08:00:00Z'}
    containerID: containerd://work
