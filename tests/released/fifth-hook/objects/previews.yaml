apiVersion: example.com/v1
kind: Preview
metadata:
  name: expired
  namespace: previews
  labels: {team: shop}
  annotations: {example.com/expires: '2026-03-02T08:00:00Z'}
  uid: e27b92a5-0da1-5206-ad9d-d58964c3e4fc
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec: {replicas: 1}
status:
  address: {url: 'https://a.example'}
---
apiVersion: example.com/v1
kind: Preview
metadata:
  name: damaged
  namespace: previews
  labels: {team: shop}
  annotations: {example.com/expires: soon}
  uid: ad7c6861-091f-5018-883e-cc391206a5f4
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec: {replicas: 1}
status:
  address: {url: 'https://a.example'}
---
apiVersion: example.com/v1
kind: Preview
metadata:
  name: going
  namespace: previews
  labels: {team: shop}
  annotations: {example.com/expires: '2026-03-02T08:00:00Z'}
  uid: f39991e0-48b1-5720-91bf-43d637a67bb8
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
  deletionTimestamp: '2026-03-02T08:00:00Z'
  finalizers: [example.com/hold]
spec: {replicas: 1}
status:
  address: {url: 'https://a.example'}
---
apiVersion: example.com/v1
kind: Preview
metadata:
  name: new
  namespace: previews
  labels: {team: shop}
  annotations: {example.com/expires: '2026-04-01T00:00:00Z'}
  uid: e9ff7f19-80cc-5b33-a227-21d5cbb3a96b
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec: {replicas: 1}
status:
  address: {url: ''}
---
apiVersion: example.com/v1
kind: Preview
metadata:
  name: idle
  namespace: previews
  labels: {team: shop}
  annotations: {example.com/expires: '2026-04-01T00:00:00Z'}
  uid: cb2f26af-1dc0-5fc9-83d0-14a305c73205
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
spec: {replicas: 0}
status:
  address: {url: 'https://a.example'}
---
apiVersion: v1
kind: Pod
metadata:
  name: expired-a
  namespace: previews
  labels: {preview: expired}
  uid: 53a4dabc-9f9b-5d49-a321-2f97bdf8f198
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: expired-b
  namespace: previews
  labels: {preview: expired}
  uid: c4a12c1e-ca0a-54ad-99e0-a8b71f836b9a
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
---
apiVersion: v1
kind: Pod
metadata:
  name: not-watched
  namespace: shop
  labels: {preview: expired}
  uid: 4bec92c8-e6d6-5131-a24c-22ae26152c49
  creationTimestamp: '2026-03-02T08:00:00Z'
  generation: 1
