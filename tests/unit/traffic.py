"""Objects for the model of traffic."""

from meshhooks.traffic.mesh import KINDS
from tests.builders import manifest

MODES = {
    "ambient": {"istio.io/dataplane-mode": "ambient"},
    "sidecar": {"istio-injection": "enabled"},
    "plain": {},
}


def namespace(name, mode="ambient", **labels):
    return manifest("v1", "Namespace", "", name, labels=MODES[mode] | labels)


def deployment(home, name, labels=None, **spec):
    ports = [{"name": "http", "containerPort": 8080}]
    template = {
        "metadata": {"labels": {"app": name, **(labels or {})}},
        "spec": {"serviceAccountName": name, "containers": [{"name": "a", "ports": ports}], **spec},
    }
    own = {"selector": {"matchLabels": {"app": name}}, "template": template}
    return manifest("apps/v1", "Deployment", home, name, spec=own)


def policy(kind, home="shop", name="p", **spec):
    return manifest(KINDS[kind], kind, home, name, spec=spec)
