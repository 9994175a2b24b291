"""Packages with policies, and the cluster around them."""

from meshhooks.packages import HOOK
from tests.builders import manifest, stored
from tests.unit.connections import End
from tests.unit.harness import settled

ON = {"policies": {"enabled": True}}
KINDS = ("NetworkPolicy", "AuthorizationPolicy")
WEB, DB = End("shop", "web", "ambient"), End("shop", "db", "ambient")
GATEWAY = End("istio-tenant-gateway", "tenant-ingressgateway", "sidecar", "tenant-ingressgateway")
PROMETHEUS = End("monitoring", "prometheus", "ambient", "kube-prometheus-stack-prometheus")
DNS = End("kube-system", "kube-dns", key="k8s-app")
STRANGER, INTERNET = End("other", "web", "ambient"), End(ip="203.0.113.9")
EXPOSED = {"host": "app", "service": "web", "port": 80, "targetPort": 8080}


def package(*allow, namespace="shop", name="web", expose=(), mode=None, **spec):
    network = {"allow": list(allow), "expose": list(expose)}
    network |= {"serviceMesh": {"mode": mode}} if mode else {}
    return stored(
        manifest("uds.dev/v1alpha1", "Package", namespace, name, spec={"network": network, **spec})
    )


def changed(objects, *allow, **options):
    """The objects after an edit of the Package, which is the first."""
    old, *rest = objects
    meta = {**old["metadata"], "generation": old["metadata"]["generation"] + 1}
    return [{**old, "metadata": meta, "spec": package(*allow, **options)["spec"]}, *rest]


def ingress(app="web", **rule):
    return {"direction": "Ingress", "selector": {"app": app}, **rule}


def egress(app="web", **rule):
    return {"direction": "Egress", "selector": {"app": app}, **rule}


def waypoint(namespace="shop", name="door", *, shared=False, labels=None, annotations=None):
    listener = {"name": "mesh", "port": 15008, "protocol": "HBONE"}
    listener |= {"allowedRoutes": {"namespaces": {"from": "All"}}} if shared else {}
    spec = {"gatewayClassName": "istio-waypoint", "listeners": [listener]}
    kind = "gateway.networking.k8s.io/v1", "Gateway"
    return manifest(*kind, namespace, name, labels=labels, annotations=annotations, spec=spec)


def use(name="door", namespace=""):
    """The labels that choose a waypoint."""
    place = {"istio.io/use-waypoint-namespace": namespace} if namespace else {}
    return {"istio.io/use-waypoint": name, **place}


def settle(objects, own=ON, after_each_write=lambda _: None):
    return settled(HOOK, objects, own, after_each_write)


def policies_in(objects):
    return sorted(item["metadata"]["name"] for item in objects if item["kind"] in KINDS)


def conditions(objects):
    listed = objects[0]["status"]["conditions"]
    return {each["type"]: (each["status"], each["reason"]) for each in listed}
