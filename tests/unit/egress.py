"""Packages with remote hosts, and the ways out."""

from tests.builders import manifest
from tests.unit import policies

PAY, MAPS = "pay.example.net", "maps.example.net"
WAYS = {kind: {"namespace": "out", "name": kind} for kind in ("waypoint", "gateway")}
ON = {**policies.ON, "egress": WAYS}
MODES = {
    "ambient": {"istio.io/dataplane-mode": "ambient"},
    "sidecar": {"istio-injection": "enabled"},
}


def to(host=PAY, app="web", **more):
    return policies.egress(app, remoteHost=host, **more)


def workload(namespace, app, account="", notes=None, **spec):
    meta = {"labels": {"app": app}, "annotations": notes or {}}
    template = {"metadata": meta, "spec": {"serviceAccountName": account or app, **spec}}
    spec = {"selector": {"matchLabels": {"app": app}}, "template": template}
    return manifest("apps/v1", "Deployment", namespace, app, spec=spec)


def proxies():
    spec = {"selector": {"app": "gateway"}, "ports": [{"port": 443}]}
    return [
        manifest("v1", "Namespace", None, "out"),
        policies.waypoint("out", "waypoint"),
        manifest("v1", "Service", "out", "gateway", spec=spec),
    ]


def tenant(name, mode):
    home = manifest("v1", "Namespace", None, name, labels=MODES[mode])
    return [home, workload(name, "web"), workload(name, "db")]


def shared(objects):
    return [each for each in objects if each["metadata"]["name"].startswith("meshhooks-egress-")]
