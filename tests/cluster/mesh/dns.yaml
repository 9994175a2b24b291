# The name server, under the names and labels by which NetworkPolicies usually allow CoreDNS.
apiVersion: v1
kind: ServiceAccount
metadata: {name: cluster-dns, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: cluster-dns}
rules: [{apiGroups: [""], resources: [services], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: cluster-dns}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-dns}
subjects: [{kind: ServiceAccount, name: cluster-dns, namespace: kube-system}]
---
apiVersion: v1
kind: Service
metadata: {name: kube-dns, namespace: kube-system}
spec:
  clusterIP: 10.96.0.10
  selector: {k8s-app: kube-dns}
  ports: [{name: dns, port: 53, protocol: UDP}]
---
apiVersion: v1
kind: Pod
metadata:
  name: cluster-dns
  namespace: kube-system
  labels: {k8s-app: kube-dns}
spec:
  serviceAccountName: cluster-dns
  containers:
    - name: dns
      image: localhost/mesh-tools:test
      imagePullPolicy: Never
      # Nothing answers at this address, so a call to a public name works only by a ServiceEntry.
      command: [cluster-dns, uds.dev, 192.0.2.1]
      # As CoreDNS has. With none it waits seconds for a busy node's cores, and drops queries.
      resources: {requests: {cpu: 100m}}
