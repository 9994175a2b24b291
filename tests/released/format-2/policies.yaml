apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: 18f4b3f5-23f5-5496-8d76-732e20bdec22
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: open-a-all-meanwhile
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: open/all, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
  - {}
  egress:
  - {}
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  uid: 2930119f-2902-510e-9e5c-aef97c5ab727
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: open-a-all-meanwhile
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: open/all, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  action: ALLOW
  rules:
  - {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: d2d0dfa0-a28f-555e-8a0c-87db67c76ed1
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: open-b-all-meanwhile
  namespace: shop
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: open/all, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
  - {}
  egress:
  - {}
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  uid: da8c5b4d-2a4d-5001-8a26-63a4c2f2a693
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: open-b-all-meanwhile
  namespace: shop
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: open/all, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
spec:
  action: ALLOW
  rules:
  - {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: f0fc3e7f-0a20-5011-a5b7-9e7a6e47cf81
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-a-egress-dns-lookup-via-coredns
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: dns, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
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
  uid: d9e9b7c3-8a5d-5fa1-8539-564d305a467a
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-a-ingress-ambient-healthprobes
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: probes, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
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
  uid: d5ecfde8-f155-51e9-a7be-26e13d92f3d6
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-a-ingress-clerk
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: allow/eec25f3a1e, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  podSelector:
    matchLabels: {app: web}
  policyTypes: [Ingress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: till}
    ports:
    - {protocol: TCP, port: 1}
    - {protocol: TCP, port: 15008}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: 0daeb5a6-8492-5c9f-8b73-33434746b53f
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-a-ingress-bank-all-pods-tcp
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: allow/c26c8c9542, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: bank}
    ports:
    - {protocol: TCP, port: 2}
    - {protocol: TCP, port: 15008}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: d73b8a5d-b26b-57f1-b3bf-5b0098f0b80d
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-a-egress-db-all-pods-tcp
  namespace: shop
  labels: {team: x, uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: allow/9e195deb85, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  podSelector:
    matchLabels: {app: db}
  policyTypes: [Egress]
  egress:
  - to:
    - ipBlock: {cidr: 203.0.113.0/24}
    ports:
    - {protocol: TCP, port: 1}
    - {protocol: TCP, port: 15008}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: 3b69aa6b-fd7f-5eac-966b-77ca6285c3e3
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-a-ingress-80-istio-tenant-gateway
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: expose/2cea64c750, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  podSelector:
    matchLabels: {app: web}
  policyTypes: [Ingress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: istio-tenant-gateway}
      podSelector:
        matchLabels: {app: tenant-ingressgateway}
    ports:
    - {protocol: TCP, port: 8080}
    - {protocol: TCP, port: 15008}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: 8dd2ecc3-fb10-589d-9e25-149b124f7457
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-a-ingress-9-db-metrics
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: monitor/631151bf7c, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  podSelector:
    matchLabels: {app: db}
  policyTypes: [Ingress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
      podSelector:
        matchLabels: {app: prometheus}
    ports:
    - {protocol: TCP, port: 9}
    - {protocol: TCP, port: 15008}
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  uid: e63d6a3a-e22c-5525-9ef5-61453acef4c3
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: protect-a-ingress-clerk
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: allow/eec25f3a1e, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  action: ALLOW
  rules:
  - from:
    - source:
        principals: [cluster.local/ns/till/sa/clerk]
    to:
    - operation:
        ports: ['1']
  selector:
    matchLabels: {app: web}
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  uid: 13c30c45-f652-528c-b32d-43b0ade75bc0
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: protect-a-ingress-bank-all-pods
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: allow/c26c8c9542, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  action: ALLOW
  rules:
  - from:
    - source:
        namespaces: [bank]
    to:
    - operation:
        ports: ['2']
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  uid: 0f0346eb-941f-5840-a850-ca14d4f0b6b3
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: protect-a-ingress-80-all-istio-tenant-gateway
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: expose/2cea64c750, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  action: ALLOW
  rules:
  - from:
    - source:
        principals: [cluster.local/ns/istio-tenant-gateway/sa/tenant-ingressgateway]
    to:
    - operation:
        ports: ['8080']
  selector:
    matchLabels: {app: web}
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  uid: 42e01ad8-6e15-56e8-bb92-5c8a4d7dfac0
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: protect-a-monitor-9-db
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: monitor/631151bf7c, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  action: ALLOW
  rules:
  - from:
    - source:
        principals: [cluster.local/ns/monitoring/sa/kube-prometheus-stack-prometheus]
    to:
    - operation:
        ports: ['9']
  selector:
    matchLabels: {app: db}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: b0eb09fc-4f66-5d01-b3f5-4551d0a7ef61
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: allow-b-egress-dns-lookup-via-coredns
  namespace: shop
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: dns, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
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
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: probes, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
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
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: allow/e980151d6b, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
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
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: expose/79dff6c8b0, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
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
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: allow/e980151d6b, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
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
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: expose/79dff6c8b0, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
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
  uid: dc26ad50-5f89-55d3-b630-50d40753b850
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: deny-a-default
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: deny, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  uid: 4618730d-9d90-57cf-8c25-d2a69493ee3c
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: protect-a-default-deny
  namespace: shop
  labels: {uds/package: a, meshhooks.dev/package-uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: deny, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: a, uid: 493fd5bc-4d9a-5142-b32d-a034dc7f8a52}
spec: {}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  uid: 6ef10db2-2462-54ca-baba-bc1d5d346c71
  creationTimestamp: '2026-03-02T10:00:00Z'
  generation: 1
  name: deny-b-default
  namespace: shop
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: deny, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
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
  labels: {uds/package: b, meshhooks.dev/package-uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: deny, meshhooks.dev/feature: policies}
  ownerReferences:
  - {apiVersion: uds.dev/v1alpha1, kind: Package, name: b, uid: 1230940c-0a11-55b5-bf0b-42edbbb17a09}
spec: {}
