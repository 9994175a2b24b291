"""Service accounts with exactly some rights, and kubeconfigs for them."""

import json

from meshhooks.cli.live import Cluster
from meshhooks.cli.rights import lacked_by_caller
from meshhooks.protocol.objects import Ref
from tests.builders import manifest
from tests.e2e.kube import eventually

RBAC = "rbac.authorization.k8s.io/v1"


class Account:
    def __init__(self, kube, name, rights, folder):
        self.kube, self.user = kube, f"system:serviceaccount:default:{name}"
        account = kube.create(manifest("v1", "ServiceAccount", "default", name))
        self.role = kube.create(manifest(RBAC, "ClusterRole", None, name))
        binding = {
            "roleRef": {
                "apiGroup": "rbac.authorization.k8s.io",
                "kind": "ClusterRole",
                "name": name,
            },
            "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": name}],
        }
        self.objects = [
            account,
            self.role,
            kube.create(manifest(RBAC, "ClusterRoleBinding", None, name, **binding)),
        ]
        path = kube.api.path(Ref("v1", "ServiceAccount", "default", name), "token")
        self.token = kube.api.request("POST", path, {"spec": {"expirationSeconds": 86400}})[
            "status"
        ]["token"]
        cluster = {
            "server": "https://localhost:443",
            "certificate-authority": str(kube.folder / "certs/apiserver.crt"),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": name, "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
            "current-context": "test",
        }
        self.kubeconfig = folder / f"{name}.kubeconfig"
        self.kubeconfig.write_text(json.dumps(config))
        self.api = Cluster(str(self.kubeconfig), None).api
        self.rights = set()
        self.allow(rights)

    def allow(self, rights):
        """These and no others, from when this returns."""
        rules = [
            {"verbs": [r.verb], "apiGroups": [r.group], "resources": [r.resource]}
            for r in sorted(rights)
        ]
        self.kube.patch(self.role, {"rules": rules})
        gained, lost = sorted(set(rights) - self.rights)[:1], sorted(self.rights - set(rights))[:1]
        eventually(lambda: lacked_by_caller(self.api, gained + lost) == lost)
        self.rights = set(rights)

    def writes(self):
        return [
            write
            for write in self.kube.writes(self.user)
            if "selfsubjectaccessreviews" not in write
        ]

    def remove(self):
        for item in self.objects:
            self.kube.delete(item)
