apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web-tenant-shop-80-storefront
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - shop.uds.dev
  gateways:
  - istio-tenant-gateway/tenant-gateway
  http:
  - match:
    - name: cart
      uri:
        prefix: /cart
    corsPolicy:
      allowOrigins:
      - exact: https://a.example
    headers:
      request:
        set:
          x-shop: '1'
    retries:
      attempts: 2
    rewrite:
      uri: /
    timeout: 10s
    route:
    - destination:
        host: checkout.shop.svc.cluster.local
        port:
          number: 8080
  - route:
    - destination:
        host: storefront.shop.svc.cluster.local
        port:
          number: 80
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web-admin-back-office
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - shop.admin.uds.dev
  gateways:
  - istio-admin-gateway/admin-gateway
  http:
  - route:
    - destination:
        host: office.shop.svc.cluster.local
        port:
          number: 80
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web-passthrough-vault-8443-vault
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - vault.uds.dev
  gateways:
  - istio-passthrough-gateway/passthrough-gateway
  http:
  - route:
    - destination:
        host: vault.shop.svc.cluster.local
        port:
          number: 8443
  tls:
  - match:
    - port: 443
      sniHosts:
      - vault.uds.dev
    route:
    - destination:
        host: vault.shop.svc.cluster.local
        port:
          number: 8443
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web-tenant-root-domain-undefined-undefined
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - uds.dev
  gateways:
  - istio-tenant-gateway/tenant-gateway
  http:
  - redirect:
      authority: shop.uds.dev
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web-tenant-pages-undefined-undefined
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - '*.pages.uds.dev'
  gateways:
  - istio-tenant-gateway/tenant-gateway
  http:
  - directResponse:
      status: 404
---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: web-edge-old-80-old
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - old.uds.dev
  gateways:
  - istio-edge-gateway/edge-gateway
  http:
  - match:
    - uri:
        exact: /
    route:
    - destination:
        host: old.shop.svc.cluster.local
        port:
          number: 80
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-tenant-shop
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - shop.uds.dev
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - name: https
    number: 443
    protocol: HTTPS
  endpoints:
  - address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-admin-shop
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - shop.admin.uds.dev
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - name: https
    number: 443
    protocol: HTTPS
  endpoints:
  - address: admin-ingressgateway.istio-admin-gateway.svc.cluster.local
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-passthrough-vault
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - vault.uds.dev
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - name: https
    number: 443
    protocol: HTTPS
  endpoints:
  - address: passthrough-ingressgateway.istio-passthrough-gateway.svc.cluster.local
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-tenant-root-domain
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - uds.dev
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - name: https
    number: 443
    protocol: HTTPS
  endpoints:
  - address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-tenant-pages
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - '*.pages.uds.dev'
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - name: https
    number: 443
    protocol: HTTPS
  endpoints:
  - address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: web-edge-old
  namespace: shop
  labels:
    uds/package: web
    uds/generation: '0'
spec:
  hosts:
  - old.uds.dev
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - name: https
    number: 443
    protocol: HTTPS
  endpoints:
  - address: edge-ingressgateway.istio-edge-gateway.svc.cluster.local
