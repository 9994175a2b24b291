apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: waypoint, namespace: istio-egress}
spec:
  gatewayClassName: istio-waypoint
  listeners: [{name: mesh, port: 15008, protocol: HBONE}]
---
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {istio.io/dataplane-mode: ambient}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout, namespace: shop}
spec:
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      serviceAccountName: checkout
      containers: [{name: app, image: "checkout:1"}]
---
apiVersion: uds.dev/v1alpha1
kind: Package
metadata: {name: shop, namespace: shop}
spec:
  network:
    allow:
      - direction: Egress
        selector: {app: checkout}
        serviceAccount: checkout
        remoteHost: pay.example.net
