"""A stand-in for istiod.

The webhook configurations are real, and behind them is a function that adds a container.
"""

import json
import subprocess

from tests.builders import injector_config, injector_webhooks, manifest
from tests.e2e.kube import eventually
from tests.e2e.workloads import IMAGE, container, deployment

TAGS = {"default": "1.28.0", "old": "1.29.0", "new": "1.30.0"}


class Mesh:
    def __init__(self, kube, create, webhooks):
        self.kube, self.webhooks = kube, webhooks
        self.broken = set()  # pairs of app and revision whose proxy never becomes ready
        self.injected = []  # the same pairs, in the order in which pods were made
        self.clients = {revision: webhooks.client(self._injector(revision)) for revision in TAGS}
        for revision, tag in TAGS.items():
            subprocess.run(
                ["ctr", "-n=k8s.io", "images", "tag", "--force", IMAGE, image_of(revision)],
                check=True,
                capture_output=True,
            )
            kube.create(injector_config(revision, tag))
            labels = {"app": "istiod", "istio.io/rev": revision}
            kube.create(
                deployment(
                    "istio-system",
                    f"istiod-{revision}",
                    {"istiod": revision},
                    env={"ENABLE_NATIVE_SIDECARS": "false"},
                    labels=labels,
                )
            )
        for revision in TAGS:
            create(injector_webhooks(revision, client=self.clients[revision]))
        self.tag = create(injector_webhooks("old", "stable", self.clients["old"]))
        eventually(lambda: self.would_inject("default", {"istio.io/rev": "stable"}) == "old")

    def would_inject(self, namespace, labels):
        """The revision that the real API server calls for such a pod."""
        pod = manifest(
            "v1",
            "Pod",
            namespace,
            "probe",
            labels=labels,
            spec={"containers": [container("app", "true")]},
        )
        return revision_of(
            self.kube.api.request("POST", f"/api/v1/namespaces/{namespace}/pods", pod, dryRun="All")
        )

    def move_tag(self, revision):
        moved = injector_webhooks(revision, "stable", self.clients[revision])
        self.kube.patch(self.tag, {"metadata": moved["metadata"], "webhooks": moved["webhooks"]})

    def _injector(self, revision):
        def inject(pod):
            app = pod["metadata"].get("labels", {}).get("app")
            self.injected.append((app, revision))
            proxy = container("istio-proxy", "standin", "istio", image=image_of(revision))
            if (app, revision) in self.broken:
                proxy["readinessProbe"] = {"tcpSocket": {"port": 1}}
            status = {"sidecar.istio.io/status": json.dumps({"revision": revision})}
            return [
                {"op": "add", "path": "/spec/containers/-", "value": proxy},
                {
                    "op": "add",
                    "path": "/metadata/annotations",
                    "value": pod["metadata"].get("annotations", {}) | status,
                },
            ]

        return inject


def image_of(revision):
    return f"localhost/proxyv2:{TAGS[revision]}"


def revision_of(pod):
    status = pod["metadata"].get("annotations", {}).get("sidecar.istio.io/status")
    return json.loads(status)["revision"] if status else None
