"""The tests' own hands on the cluster, as its administrator."""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from meshhooks.cluster import connect
from meshhooks.cluster.api import Api, ApiError
from meshhooks.protocol.objects import Ref

VERSIONS = {
    **dict.fromkeys(("Pod", "Event", "Namespace", "ConfigMap", "Service", "ServiceAccount"), "v1"),
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"), "apps/v1"),
    **dict.fromkeys(("VirtualService", "ServiceEntry", "Gateway"), "networking.istio.io/v1beta1"),
    **dict.fromkeys(("Job", "CronJob"), "batch/v1"),
    "NetworkPolicy": "networking.k8s.io/v1",
    "AuthorizationPolicy": "security.istio.io/v1",
    **dict.fromkeys(("ServiceMonitor", "PodMonitor"), "monitoring.coreos.com/v1"),
    **dict.fromkeys(("HTTPRoute", "TLSRoute"), "gateway.networking.k8s.io/v1"),
    "Package": "uds.dev/v1alpha1",
    "IstioOperator": "install.istio.io/v1alpha1",
}


def eventually(condition, timeout=60):
    """Wait for the first true result.

    An assertion that fails counts as "not yet", and is raised at the timeout.
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = condition()
            assert result, f"still {result!r} after {timeout} s"
            return result
        except (AssertionError, ApiError, LookupError, OSError):
            if time.monotonic() > deadline:
                raise
        time.sleep(0.2)


def kubectl(*arguments, stdin=None, check=True):
    done = subprocess.run(
        ["kubectl", *map(str, arguments)], input=stdin, capture_output=True, text=True
    )
    assert done.returncode == 0 or not check, done.stderr
    return done


def ref_of(item):
    meta = item["metadata"]
    return Ref(item["apiVersion"], item["kind"], meta.get("namespace", ""), meta["name"])


class Kube:
    def __init__(self):
        self.folder = Path(os.environ["CLUSTER_DIR"])
        self.api = Api(connect.of_kubeconfig(str(self.folder / "kubeconfig"), None), timeout=30)

    def create(self, item):
        return self.api.request("POST", self.api.path(ref_of(item)._replace(name="")), item)

    def fresh(self, item):
        return self.api.get(ref_of(item))

    def all(self, kind, namespace="", labels=""):
        return list(self.api.items(VERSIONS[kind], kind, namespace, labelSelector=labels))

    def names(self, kind, namespace):
        return sorted(item["metadata"]["name"] for item in self.all(kind, namespace))

    def patch(self, item, patch, subresource=""):
        return self.api.request(
            "PATCH", self.api.path(ref_of(item), subresource), patch, "merge-patch+json"
        )

    def annotate(self, item, annotations):
        return self.patch(item, {"metadata": {"annotations": annotations}})

    def delete(self, item):
        if self.fresh(item):
            self.api.request(
                "DELETE", self.api.path(ref_of(item)), {"propagationPolicy": "Background"}
            )

    def empty(self, namespace, kinds):
        for kind in kinds:
            with suppress(ApiError):  # a test may have removed the kind
                path = self.api.path(Ref(VERSIONS[kind], kind, namespace, ""))
                self.api.request(
                    "DELETE", path, {"propagationPolicy": "Background", "gracePeriodSeconds": 0}
                )

    def events(self, namespace, reason=None):
        ours = [
            event
            for event in self.all("Event", namespace)
            if event["source"].get("component") == "meshhooks"
        ]
        return [event for event in ours if reason in (None, event["reason"])]

    def install(self, *definitions):
        for crd in definitions:
            self.create(crd)
        for crd in definitions:
            for version in crd["spec"]["versions"]:
                path = f"/apis/{crd['spec']['group']}/{version['name']}"
                plural = crd["spec"]["names"]["plural"]
                eventually(
                    lambda path=path, plural=plural: (
                        plural in [r["name"] for r in self.api.request("GET", path)["resources"]]
                    )
                )

    def uninstall(self, *definitions):
        for crd in definitions:
            self.delete(crd)
        eventually(lambda: not any(self.fresh(crd) for crd in definitions))

    def requests(self, user):
        """What the audit log has of one user."""
        with open(self.folder / "audit.log") as log:
            lines = [
                json.loads(line) for line in log if f'"{user}"' in line and line.endswith("\n")
            ]
        return list(
            {line["auditID"]: line for line in lines if line["user"]["username"] == user}.values()
        )

    def writes(self, user):
        """Streams count, though their handshake is a GET."""
        return [
            f"{request['verb']} {request['requestURI']}"
            for request in self.requests(user)
            if request["verb"] not in ("get", "list", "watch")
            or "subresource" in request.get("objectRef", {})
        ]
