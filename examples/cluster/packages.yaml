# A made-up cluster, in the form of `kubectl get packages -A -o yaml`.
apiVersion: v1
items:
- apiVersion: uds.dev/v1alpha1
  kind: Package
  metadata:
    creationTimestamp: '2026-03-02T08:00:00Z'
    generation: 1
    name: storefront
    namespace: shop
    resourceVersion: '481200'
    uid: c2cb1a69-4d14-5b56-bb2d-7e8ffff2119e
  spec:
    network:
      allow:
      - direction: Egress
        remoteGenerated: IntraNamespace
      expose:
      - host: shop
        port: 80
        selector:
          app: storefront
        service: storefront
      - advancedHTTP:
          match:
          - uri:
              prefix: /cart
        host: shop
        port: 8080
        selector:
          app: checkout
        service: checkout
kind: List
