apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: b0eb09fc-4f66-5d01-b3f5-4551d0a7ef61
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-b-egress-dns-lookup-via-coredns
  namespace: shop
  labels: {}
  annotations: {}
  ownerReferences: []
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
  - to:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}
      podSelector:
        matchLabels: {k8s-app: kube-dns}
    ports:
    - {protocol: UDP, port: 53}
    - {protocol: TCP, port: 53}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: 2d8b4158-1d4a-53fe-b48b-f3ac0de62d13
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-b-ingress-ambient-healthprobes
  namespace: shop
  labels: {}
  annotations: {}
  ownerReferences: []
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
  - from:
    - ipBlock: {cidr: 169.254.7.127/32}
    - ipBlock: {cidr: 'fd16:9254:7127:1337:ffff:ffff:ffff:ffff/128'}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: bad31e7d-a737-5ae2-9d71-6d110341bf16
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-b-ingress-db-till-all-pods-tcp
  namespace: shop
  labels: {}
  annotations: {}
  ownerReferences: []
spec:
  podSelector:
    matchLabels: {app: db}
  policyTypes: [Ingress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: till}
    ports:
    - {protocol: TCP, port: 2}
    - {protocol: TCP, port: 15008}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: 7781191c-3a24-5d56-9d58-59d09aa782fe
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-b-ingress-80-istio-tenant-gateway
  namespace: shop
  labels: {}
  annotations: {}
  ownerReferences: []
spec:
  podSelector:
    matchLabels: {app: db}
  policyTypes: [Ingress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: istio-tenant-gateway}
      podSelector:
        matchLabels: {app: tenant-ingressgateway}
    ports:
    - {protocol: TCP, port: 8081}
    - {protocol: TCP, port: 15008}
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  uid: 233c6607-c6bc-584d-a5c9-0986566c3c9d
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: protect-b-ingress-db-till-all-pods
  namespace: shop
  labels: {}
  annotations: {}
  ownerReferences: []
spec:
  action: ALLOW
  rules:
  - from:
    - source:
        namespaces: [till]
    to:
    - operation:
        ports: ['2']
  selector:
    matchLabels: {app: db}
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  uid: 61936603-7b9a-52e6-9597-3f2c7c4581da
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: protect-b-ingress-80-all-istio-tenant-gateway
  namespace: shop
  labels: {}
  annotations: {}
  ownerReferences: []
spec:
  action: ALLOW
  rules:
  - from:
    - source:
        principals: [cluster.local/ns/istio-tenant-gateway/sa/tenant-ingressgateway]
    to:
    - operation:
        ports: ['8081']
  selector:
    matchLabels: {app: db}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: 6ef10db2-2462-54ca-baba-bc1d5d346c71
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: deny-b-default
  namespace: shop
  labels: {}
  annotations: {}
  ownerReferences: []
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  uid: 24634291-5185-5814-91ee-82b012437f9f
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: protect-b-default-deny
  namespace: shop
  labels: {}
  annotations: {}
  ownerReferences: []
spec: {}
