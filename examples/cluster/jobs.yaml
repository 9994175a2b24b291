# A made-up cluster, in the form of `kubectl get pods -n billing -o yaml`.
apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      sidecar.istio.io/status: '{"containers":["istio-proxy"],"revision":"default"}'
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      batch.kubernetes.io/job-name: invoice
      job-name: invoice
    name: invoice-29f8k
    namespace: billing
    ownerReferences:
    - apiVersion: batch/v1
      kind: Job
      name: invoice
      uid: eb521015-8806-58f8-968a-a3a1cc40cc9d
    resourceVersion: '481200'
    uid: 4c73d5d6-0fab-5bd9-b376-7cdbfbb768ff
  spec:
    containers:
    - image: registry.example/billing/invoice:2.4.1
      name: invoice
    - args:
      - proxy
      - sidecar
      image: docker.io/istio/proxyv2:1.23.6
      name: istio-proxy
    restartPolicy: Never
  status:
    containerStatuses:
    - containerID: containerd://a248ae082553807f0d4ea1f683425fcfdc0f3ab75d99281344262c72d1c90f03
      name: istio-proxy
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    - containerID: containerd://2ba647e1e1337fb0b0cb0ad3990aa481f07681719502444a0f4945854d2ca5b6
      name: invoice
      ready: false
      restartCount: 0
      state:
        terminated:
          exitCode: 0
          finishedAt: '2026-03-02T08:00:00Z'
          reason: Completed
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      sidecar.istio.io/status: '{"containers":["istio-proxy"],"revision":"default"}'
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      batch.kubernetes.io/job-name: migrate
      job-name: migrate
    name: migrate-7xq2m
    namespace: billing
    ownerReferences:
    - apiVersion: batch/v1
      kind: Job
      name: migrate
      uid: 96e31913-c275-5ee6-88ce-78a74d070403
    resourceVersion: '481237'
    uid: b67c4ac7-8871-51b9-b78d-1f591fddfe31
  spec:
    containers:
    - image: registry.example/billing/migrate:2.4.1
      name: migrate
    - args:
      - --port=5432
      - --quitquitquit
      - demo:europe-west1:ledger
      image: gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.28.0
      name: cloud-sql-proxy
    - args:
      - proxy
      - sidecar
      image: docker.io/istio/proxyv2:1.23.6
      name: istio-proxy
    restartPolicy: Never
  status:
    containerStatuses:
    - containerID: containerd://5352b929fab5b40edcfab23fe351acaa819ee80a55754dab03e7737e472a3fbc
      name: istio-proxy
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    - containerID: containerd://73cd6bf6d75ec3afc2f83b8e24db2463a8756c408e2a35febc15c7a4ca0914a6
      name: cloud-sql-proxy
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    - containerID: containerd://605cf2a921915d1f3d6e67ec216a8d0eaee07adfb458fa2f2625e1afd45d60a8
      name: migrate
      ready: false
      restartCount: 0
      state:
        terminated:
          exitCode: 0
          finishedAt: '2026-03-02T08:00:00Z'
          reason: Completed
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      sidecar.istio.io/status: '{"containers":["istio-proxy"],"revision":"default"}'
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      batch.kubernetes.io/job-name: export
      job-name: export
    name: export-p4n6d
    namespace: billing
    ownerReferences:
    - apiVersion: batch/v1
      kind: Job
      name: export
      uid: bda80f4a-4f61-5870-a287-c9a9a2c68de8
    resourceVersion: '481274'
    uid: 13ef2630-5684-52bc-9565-6463ebf6ca26
  spec:
    containers:
    - image: registry.example/billing/export:2.4.1
      name: export
    - args:
      - --port=5432
      - demo:europe-west1:ledger
      image: gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.28.0
      name: cloud-sql-proxy
    - args:
      - proxy
      - sidecar
      image: docker.io/istio/proxyv2:1.23.6
      name: istio-proxy
    restartPolicy: Never
  status:
    containerStatuses:
    - containerID: containerd://f4a630bbf453998962ce45a2c54861d9292b1acf0db2a5bf5712de9b7518f1bc
      name: istio-proxy
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    - containerID: containerd://87cfbc24e6830c5a12c1c4b1c0f84c987ab71ffd4401f18544f285e545d1f378
      name: cloud-sql-proxy
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    - containerID: containerd://9b11fc0ed59db1d5a300588f0f58163aa71660b8ccd6a8b1b941bfd28740ba2a
      name: export
      ready: false
      restartCount: 0
      state:
        terminated:
          exitCode: 0
          finishedAt: '2026-03-02T08:00:00Z'
          reason: Completed
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata:
    annotations:
      sidecar.istio.io/status: '{"containers":["istio-proxy"],"revision":"default"}'
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    labels:
      batch.kubernetes.io/job-name: reconcile
      job-name: reconcile
    name: reconcile-h8w3c
    namespace: billing
    ownerReferences:
    - apiVersion: batch/v1
      kind: Job
      name: reconcile
      uid: 3d9b17c4-d363-5cad-a408-adf6f8136583
    resourceVersion: '481311'
    uid: a1a08ddf-979a-59df-8033-9ca258c5e900
  spec:
    containers:
    - image: registry.example/billing/reconcile:2.4.1
      name: reconcile
    - args:
      - proxy
      - sidecar
      image: docker.io/istio/proxyv2:1.23.6
      name: istio-proxy
    restartPolicy: OnFailure
  status:
    containerStatuses:
    - containerID: containerd://24b7f85215b68d2c9def061c15f21279a2ca5bb3e598affda0c21d12bf4c8973
      name: istio-proxy
      ready: true
      restartCount: 0
      state:
        running:
          startedAt: '2026-03-02T08:00:00Z'
    - containerID: containerd://7a09e47f5dfd9ce0846c254aa09fadcf45025f6ce95582e5a2fb607ef601ecb0
      name: reconcile
      ready: false
      restartCount: 0
      state:
        terminated:
          exitCode: 1
          finishedAt: '2026-03-02T08:00:00Z'
          reason: Error
    phase: Running
kind: List
