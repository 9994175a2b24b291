"""Waypoints, which istiod deploys. They need the ambient pass."""

from tests.builders import manifest
from tests.e2e.kube import kubectl

USE_WAYPOINT = "istio.io/use-waypoint"


def waypoint(kube, namespace, name="waypoint", serves="service", shared=False):
    """Return its Gateway once its pod is ready. Any namespace may use a shared one."""
    listener = {"name": "mesh", "port": 15008, "protocol": "HBONE"}
    if shared:
        listener["allowedRoutes"] = {"namespaces": {"from": "All"}}
    spec = {"gatewayClassName": "istio-waypoint", "listeners": [listener]}
    labels = {"istio.io/waypoint-for": serves}
    api = "gateway.networking.k8s.io/v1"
    made = kube.create(manifest(api, "Gateway", namespace, name, labels=labels, spec=spec))
    wait_for(namespace, name)
    return made


def wait_for(namespace, name):
    kubectl("-n", namespace, "wait", f"gtw/{name}", "--for=condition=Programmed", "--timeout=170s")
    kubectl("-n", namespace, "rollout", "status", f"deployment/{name}", "--timeout=170s")
