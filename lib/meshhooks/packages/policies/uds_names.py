"""The names that UDS Core gives its policies. They are how its objects are found and adopted."""

from collections.abc import Mapping

from meshhooks.packages.names import sanitised
from meshhooks.packages.policies.rules import EXPOSE, Rule
from meshhooks.provisional import Json

_FIXED = {
    "dns": "dns-lookup-via-coredns",
    "istiod": "istiod-communication",
    "probes": "ambient-healthprobes",
    "proxy-metrics": "sidecar-monitoring",
}


def of_network_policy(package: str, rule: Rule) -> list[str]:
    """Name a rule's NetworkPolicy."""
    entry = rule.written
    tail: list[object]
    if rule.origin == "allow":
        protocol = "udp" if rule.protocols == ("UDP",) else "tcp"
        tail = [entry["description"]] if entry.get("description") else [*_ends(rule, ""), protocol]
    elif rule.origin == EXPOSE:
        tail = _exposed(entry, "")
    elif rule.origin == "monitor":
        tail = [*rule.ports, *values(entry["selector"]), "metrics"]
    else:
        tail = [_FIXED[rule.origin]]
    return [sanitised("allow", package, rule.direction, *tail)]


def of_authorization_policy(package: str, rule: Rule) -> list[str]:
    """Name a rule's AuthorizationPolicy."""
    entry = rule.written
    tail: list[object]
    if rule.origin == "allow":
        tail = [
            "ingress",
            *([entry["description"]] if entry.get("description") else _ends(rule, "default")),
        ]
    elif rule.origin == EXPOSE:
        tail = ["ingress", *_exposed(entry, "all")]
    elif rule.origin == "monitor":
        tail = ["monitor", *rule.ports, _workload(rule.pods)]
    else:
        tail = ["ingress-15020-sidecar-metric-scraping"]
    return [sanitised("protect", package, *tail)]


def values(labels: Mapping[str, str]) -> list[str]:
    """List the values of labels, in the order in which the API server returns them."""
    return [labels[key] for key in sorted(labels)]


def _ends(rule: Rule, no_namespace: str) -> list[object]:
    entry = rule.written
    own = values(rule.pods) if "selector" in entry or "podLabels" in entry else ["all-pods"]
    if "remoteGenerated" in entry:
        return [*own, entry["remoteGenerated"]]
    theirs = entry.get("remotePodLabels", entry.get("remoteSelector"))
    remote = ["all-pods"] if theirs is None else values(theirs)
    return [*own, entry.get("remoteNamespace") or no_namespace, *remote]


def _exposed(entry: Json, no_selector: str) -> list[object]:
    own = values(entry.get("selector", {})) or [no_selector]
    port = int(entry.get("targetPort") or entry["port"])
    return [port, *own, "istio", entry.get("gateway", "tenant"), "gateway"]


def _workload(labels: Mapping[str, str]) -> str:
    if "app" in labels:
        return labels["app"].removesuffix("-pod")
    if name := labels.get("app.kubernetes.io/name"):
        return f"{name.removesuffix('-pod')}-workload"
    return "-".join(values(labels)) or "workload"
