"""Pods that answer requests and pods that send them, with or without a real sidecar."""

import json

from tests.builders import manifest
from tests.e2e.kube import eventually, kubectl
from tests.e2e.workloads import container
from tests.mesh.replies import Reply

IMAGE = "localhost/mesh-tools:test"
INJECTED = {"istio-injection": "enabled"}  # the labels of a namespace whose pods all get a sidecar
AMBIENT = {"istio.io/dataplane-mode": "ambient"}
# A pod's annotations. A native sidecar, which istiod would choose on this kubelet, needs no help.
CLASSIC = {"sidecar.istio.io/nativeSidecar": "false"}
SMALL_LIMIT = {"sidecar.istio.io/proxyCPU": "1m", "sidecar.istio.io/proxyCPULimit": "100m"}


def backends(kube, namespace, *names, sidecar=False):
    """Start a Service and an echo pod for each name, and return the pods once they are ready.

    A Service has HTTP on port 80 and TLS on 443, and selects `app: NAME`. The query `delay=2s`
    holds an answer back, and `fail=2` gives 500 to the first two requests for that exact URL.
    """
    ports = [
        {"name": "http", "port": 80, "targetPort": 8080},
        {"name": "tls", "port": 443, "targetPort": 8443},
    ]
    probe = {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "failureThreshold": 60}
    pods = []
    for name in names:
        spec = {"selector": {"app": name}, "ports": ports}
        kube.create(manifest("v1", "Service", namespace, name, spec=spec))
        echo = container("app", "echo-server", name, image=IMAGE, startupProbe=probe)
        pods.append(kube.create(_pod(namespace, name, echo, sidecar)))
    return [_wait_until_ready(kube, pod) for pod in pods]


def client(kube, namespace, name="client", sidecar=False, **spec):
    """Start a pod with the label `app: NAME`, from which to send requests."""
    idle = container("app", "sleep", "999999", image=IMAGE)
    pod = kube.create(_pod(namespace, name, idle, sidecar, **spec))
    return Client(_wait_until_ready(kube, pod))


class Client:
    def __init__(self, pod):
        self.pod = pod

    def request(self, url, method="GET", headers=None, timeout=10):
        """If nothing answers, the status is 0 and the body is curl's reason."""
        outcome = "%{stderr}[%{json},%{header_json}]"
        curl = ["curl", "--silent", "--cacert", "/tls/tls.crt", "--write-out", outcome]
        curl += ["--max-time", timeout, "--request", method, url]
        for name, value in (headers or {}).items():
            curl += ["--header", f"{name}: {value}"]
        meta = self.pod["metadata"]
        done = kubectl(
            "-n", meta["namespace"], "exec", meta["name"], "-c", "app", "--", *curl, check=False
        )
        assert done.stderr.startswith("["), done.stderr
        # After a failure, kubectl adds a line of its own.
        (result, received), _ = json.JSONDecoder().raw_decode(done.stderr)
        received = {name: ",".join(values) for name, values in received.items()}
        return Reply(result["response_code"], received, result["errormsg"] or done.stdout)


def is_ready(pod):
    conditions = pod["status"].get("conditions", ())
    return any(each["type"] == "Ready" and each["status"] == "True" for each in conditions)


def _pod(namespace, name, app, sidecar, labels=None, annotations=None, **spec):
    labels = {"app": name, **(labels or {})}
    if sidecar:
        labels["sidecar.istio.io/inject"] = "true"
    spec = {"terminationGracePeriodSeconds": 0, "containers": [app], **spec}
    return manifest("v1", "Pod", namespace, name, labels=labels, annotations=annotations, spec=spec)


def _wait_until_ready(kube, pod):
    eventually(lambda: is_ready(kube.fresh(pod)), 180)
    return kube.fresh(pod)
