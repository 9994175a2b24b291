"""Two more revisions of the real istiod, and the tag `stable` between them."""

import subprocess
from datetime import datetime

from tests.builders import ROOT, manifest
from tests.e2e.kube import eventually, kubectl
from tests.e2e.mesh import revision_of
from tests.e2e.workloads import container, deployment, pods_of
from tests.mesh.istiod import istioctl
from tests.mesh.pods import IMAGE

OPT, WAVE = "meshhooks.dev/refresh-proxies", "meshhooks.dev/wave"
# The images are the same under every tag. Blue has a variant, which pods and configs override.
VALUES = {"blue": "global.tag=1.30.1,global.variant=distroless", "green": "global.tag=1.30.3"}
_IMAGES = ("pilot:1.30.1-distroless", "proxyv2:1.30.1-distroless")


def script(name, *arguments):
    subprocess.run([ROOT / "tests/cluster/mesh" / name, *arguments], check=True)


def start_app(kube, new_namespace, wave, lingers=4):
    """A Deployment that can be restarted with no loss, in a namespace of its own."""
    ns = new_namespace(labels={"istio.io/rev": "stable", OPT: "true", WAVE: wave})
    return serve(kube, ns, lingers)


def serve(kube, ns, lingers=4, pod_labels=None):
    ports = [{"name": "http", "port": 80, "targetPort": 8080}]
    kube.create(
        manifest("v1", "Service", ns, "web", spec={"selector": {"app": "web"}, "ports": ports})
    )
    return kube.create(app(ns, lingers, pod_labels))


def app(ns, lingers=4, pod_labels=None):
    probe = {"tcpSocket": {"port": 8080}, "periodSeconds": 1}
    server = container(
        "app",
        "echo-server",
        ns,
        image=IMAGE,
        readinessProbe=probe,
        lifecycle={"preStop": {"sleep": {"seconds": lingers}}},
    )
    wanted = deployment(ns, "web", {"app": "web", **(pod_labels or {})})
    wanted["spec"]["template"]["spec"] = {"containers": [server]}
    return wanted


def is_on(kube, item, revision):
    return {revision_of(pod) for pod in pods_of(kube, item)} == {revision}


def event_time(kube, item, reason):
    [event] = kube.events(item["metadata"]["namespace"], reason)
    return datetime.fromisoformat(event["firstTimestamp"]).timestamp()


class Revisions:
    def __init__(self, kube):
        self.kube = kube
        for image in _IMAGES:
            built = f"localhost/istio/{image.partition(':')[0]}:1.30.3"
            tag = [
                "ctr",
                "-n=k8s.io",
                "images",
                "tag",
                "--force",
                built,
                f"localhost/istio/{image}",
            ]
            subprocess.run(tag, check=True, capture_output=True)
        for revision, values in VALUES.items():
            script("add-istiod", revision, "--set-string", values)

    def add_one_that_crashes(self, revision):
        """Its agent finds no Envoy to start, and exits."""
        broken = "meshConfig.defaultConfig.binaryPath=/missing"
        script("add-istiod", revision, "--set-string", f"{VALUES['green']},{broken}")

    def point_tag_at(self, revision):
        done = istioctl("tag", "set", "stable", "--revision", revision, "--overwrite", "-y")
        assert done.returncode == 0, done.stderr
        spec = {"containers": [container("app", "true")]}
        probe = manifest(
            "v1", "Pod", "default", "probe", labels={"istio.io/rev": "stable"}, spec=spec
        )
        eventually(lambda: revision_of(self.would_be(probe)) == revision)

    def would_be(self, pod):
        """What istiod makes of this pod now. Nothing is stored."""
        path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods"
        return self.kube.api.request("POST", path, pod, dryRun="All")

    def remove(self):
        kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,deploy,svc,cm"
        kubectl("-n", "istio-system", "delete", kinds, "-l", "istio.io/rev in (blue,green,red)")
