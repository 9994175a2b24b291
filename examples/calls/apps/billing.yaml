apiVersion: v1
kind: Namespace
metadata:
  name: billing
  labels: {istio.io/dataplane-mode: ambient}
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: billing, namespace: billing}
spec:
  network:
    allow:
      - {direction: Egress, selector: {app: invoicer}, remoteNamespace: shop, remoteSelector: {app: orders}, port: 8080}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: invoicer, namespace: billing}
spec:
  selector:
    matchLabels: {app: invoicer}
  template:
    metadata:
      labels: {app: invoicer}
    spec:
      serviceAccountName: invoicer
      containers:
        - {name: invoicer, image: example.com/invoicer:1}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reports, namespace: billing}
spec:
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      serviceAccountName: reports
      containers:
        - {name: reports, image: example.com/reports:1}
