"""Workloads that have a sidecar and could move to ambient, and the objects around them."""

from tests.builders import injector_config, injector_webhooks, manifest, stored
from tests.unit.harness import edit
from tests.unit.world import istiod, namespace, pods_of, workload

AMBIENT = {"istio.io/dataplane-mode": "ambient"}
ENROLLED = {"ambient.istio.io/redirection": "enabled"}
HBONE = {"networking.istio.io/tunnel": "http"}
IMAGE = "localhost/proxyv2:1.30.3"
ADMIN = {"to": [{"operation": {"paths": ["/admin"]}}]}
WEB = {"matchLabels": {"app": "web"}}
_VERSIONS = {
    **dict.fromkeys(("Service", "ConfigMap"), "v1"),
    **dict.fromkeys(("Sidecar", "VirtualService", "DestinationRule"), "networking.istio.io/v1"),
    **dict.fromkeys(("WasmPlugin", "TrafficExtension"), "extensions.istio.io/v1alpha1"),
    **dict.fromkeys(("Gateway", "HTTPRoute"), "gateway.networking.k8s.io/v1"),
    "EnvoyFilter": "networking.istio.io/v1alpha3",
    "NetworkPolicy": "networking.k8s.io/v1",
}
_AGENTS = {"ztunnel": {"app": "ztunnel"}, "istio-cni-node": {"k8s-app": "istio-cni-node"}}


def thing(kind, home="shop", name="it", labels=None, **spec):
    version = _VERSIONS.get(kind, "security.istio.io/v1")
    return manifest(version, kind, home, name, labels=labels, spec=spec)


def policy(action, *rules, **more):
    return thing("AuthorizationPolicy", action=action, rules=list(rules), **more)


def agent(name, ready=3, wanted=3, home="istio-system"):
    made = workload(home, name, "DaemonSet", template={"metadata": {"labels": _AGENTS[name]}})
    return edit(made, {"status": {"desiredNumberScheduled": wanted, "numberReady": ready}})


def app(home="shop", name="web", mode="sidecar", **options):
    owner = workload(home, name, replicas=1)
    if mode == "ambient":
        options["annotations"] = ENROLLED
    image, labels = (
        IMAGE if mode in ("sidecar", "old") else None,
        HBONE if mode == "sidecar" else {},
    )
    return [owner, *pods_of(owner, image, labels=labels, **options)]


def mesh():
    """Istio, and the namespaces `shop`, which has been labelled to move, and `till`."""
    return [
        stored(injector_webhooks("default")),
        stored(injector_config("default", "1.30.3")),
        istiod("default"),
        namespace("shop", {**AMBIENT, "meshhooks.dev/refresh-proxies": "true"}),
        namespace("till", {"istio-injection": "enabled", "team": "till"}),
    ]


def agents():
    return [agent(name) for name in _AGENTS]
