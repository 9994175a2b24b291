apiVersion: v1
kind: Pod
metadata:
  name: invoicer-6d5f7-k2x9p
  namespace: billing
  uid: 00000000-0000-4000-8000-000000000005
  creationTimestamp: "2025-01-01T08:00:00Z"
  labels: {app: invoicer, pod-template-hash: 6d5f7}
  annotations: {ambient.istio.io/redirection: enabled}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: invoicer-6d5f7}]
spec:
  serviceAccountName: invoicer
  containers: [{name: invoicer, image: "example.com/invoicer:1"}]
status: {phase: Running, podIP: 10.244.0.5}
---
apiVersion: v1
kind: Pod
metadata:
  name: reports-6d5f7-m4q7z
  namespace: billing
  uid: 00000000-0000-4000-8000-000000000006
  creationTimestamp: "2025-01-01T08:00:00Z"
  labels: {app: reports, pod-template-hash: 6d5f7}
  annotations: {ambient.istio.io/redirection: enabled}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: reports-6d5f7}]
spec:
  serviceAccountName: reports
  containers: [{name: reports, image: "example.com/reports:1"}]
status: {phase: Running, podIP: 10.244.0.6}
---
apiVersion: v1
kind: Pod
metadata:
  name: orders-6d5f7-t8w2c
  namespace: shop
  uid: 00000000-0000-4000-8000-000000000007
  creationTimestamp: "2025-01-01T08:00:00Z"
  labels: {app: orders, pod-template-hash: 6d5f7}
  annotations: {ambient.istio.io/redirection: enabled}
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: orders-6d5f7}]
spec:
  serviceAccountName: orders
  containers: [{name: orders, image: "example.com/orders:1"}]
status: {phase: Running, podIP: 10.244.0.7}
