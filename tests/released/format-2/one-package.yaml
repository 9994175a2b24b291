apiVersion: networking.istio.io/v1
kind: VirtualService
metadata:
  name: theirs-tenant-theirs-team-0-80-web
  namespace: team-0
  labels: {uds/package: theirs, meshhooks.dev/package-uid: 171ca8f2-0d54-51f9-917d-bbd4aa1b1671, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/theirs-team-0}
spec:
  hosts: [theirs-team-0.uds.dev]
  gateways: [istio-tenant-gateway/tenant-gateway]
  http:
  - route:
    - destination:
        host: web.team-0.svc.cluster.local
        port: {number: 80}
---
apiVersion: networking.istio.io/v1
kind: ServiceEntry
metadata:
  name: theirs-tenant-theirs-team
  namespace: team-0
  labels: {uds/package: theirs, meshhooks.dev/package-uid: 171ca8f2-0d54-51f9-917d-bbd4aa1b1671, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: tenant/theirs-team-0}
spec:
  hosts: [theirs-team-0.uds.dev]
  location: MESH_INTERNAL
  resolution: DNS
  ports:
  - {name: https, number: 443, protocol: HTTPS}
  endpoints:
  - {address: tenant-ingressgateway.istio-tenant-gateway.svc.cluster.local}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow-theirs-egress-dns-lookup-via-coredns
  namespace: team-0
  labels: {uds/package: theirs, meshhooks.dev/package-uid: 171ca8f2-0d54-51f9-917d-bbd4aa1b1671, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: dns, meshhooks.dev/feature: policies}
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
  name: allow-theirs-ingress-ambient-healthprobes
  namespace: team-0
  labels: {uds/package: theirs, meshhooks.dev/package-uid: 171ca8f2-0d54-51f9-917d-bbd4aa1b1671, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: probes, meshhooks.dev/feature: policies}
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
  name: allow-theirs-ingress-web-billing-all-pods-tcp
  namespace: team-0
  labels: {uds/package: theirs, meshhooks.dev/package-uid: 171ca8f2-0d54-51f9-917d-bbd4aa1b1671, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: allow/f842f381a3, meshhooks.dev/feature: policies}
spec:
  podSelector:
    matchLabels: {app: web}
  policyTypes: [Ingress]
  ingress:
  - from:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: billing}
    ports:
    - {protocol: TCP, port: 8080}
    - {protocol: TCP, port: 15008}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: allow-theirs-ingress-80-web-istio-tenant-gateway
  namespace: team-0
  labels: {uds/package: theirs, meshhooks.dev/package-uid: 171ca8f2-0d54-51f9-917d-bbd4aa1b1671, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: expose/7b22b2cb6c, meshhooks.dev/feature: policies}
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
    - {protocol: TCP, port: 80}
    - {protocol: TCP, port: 15008}
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  name: protect-theirs-ingress-web-billing-all-pods
  namespace: team-0
  labels: {uds/package: theirs, meshhooks.dev/package-uid: 171ca8f2-0d54-51f9-917d-bbd4aa1b1671, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: allow/f842f381a3, meshhooks.dev/feature: policies}
spec:
  action: ALLOW
  rules:
  - from:
    - source:
        namespaces: [billing]
    to:
    - operation:
        ports: ['8080']
  selector:
    matchLabels: {app: web}
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  name: protect-theirs-ingress-80-web-istio-tenant-gateway
  namespace: team-0
  labels: {uds/package: theirs, meshhooks.dev/package-uid: 171ca8f2-0d54-51f9-917d-bbd4aa1b1671, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: expose/7b22b2cb6c, meshhooks.dev/feature: policies}
spec:
  action: ALLOW
  rules:
  - from:
    - source:
        principals: [cluster.local/ns/istio-tenant-gateway/sa/tenant-ingressgateway]
    to:
    - operation:
        ports: ['80']
  selector:
    matchLabels: {app: web}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: deny-theirs-default
  namespace: team-0
  labels: {uds/package: theirs, meshhooks.dev/package-uid: 171ca8f2-0d54-51f9-917d-bbd4aa1b1671, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: deny, meshhooks.dev/feature: policies}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: security.istio.io/v1
kind: AuthorizationPolicy
metadata:
  name: protect-theirs-default-deny
  namespace: team-0
  labels: {uds/package: theirs, meshhooks.dev/package-uid: 171ca8f2-0d54-51f9-917d-bbd4aa1b1671, uds/generation: '1'}
  annotations: {meshhooks.dev/serves: deny, meshhooks.dev/feature: policies}
spec: {}
