"""The names that UDS Core gives its policies. They are how its objects are found and adopted."""

from collections.abc import Mapping

from meshhooks import Json
from meshhooks.packages.model import NETWORK_POLICY
from meshhooks.packages.ownership import sanitised
from meshhooks.packages.policies.connections import Connection

_FIXED = {
    "dns": "dns-lookup-via-coredns",
    "istiod": "istiod-communication",
    "probes": "ambient-healthprobes",
    "proxy-metrics": "sidecar-monitoring",
}


def of(kind: str, package: str, connection: Connection) -> str:
    """Name the policy of a kind that UDS Core makes of a connection's entry."""
    if connection.origin == "expose" and "port" not in connection.written:
        return ""  # it knows no `backends`
    if kind == NETWORK_POLICY:
        return sanitised("allow", package, connection.direction, *_in_the_network(connection))
    return sanitised("protect", package, *_in_the_mesh(connection))


def _in_the_network(connection: Connection) -> list[object]:
    entry = connection.written
    if connection.origin == "allow":
        protocol = "udp" if connection.protocols == ("UDP",) else "tcp"
        described = entry.get("description")
        return [described] if described else [*_ends(connection, ""), protocol]
    if connection.origin == "expose":
        return _exposed(entry, "")
    if connection.origin == "monitor":
        return [*connection.ports, *_values(entry["selector"]), "metrics"]
    return [_FIXED[connection.origin]]


def _in_the_mesh(connection: Connection) -> list[object]:
    entry = connection.written
    if connection.origin == "allow":
        described = entry.get("description")
        return ["ingress", *([described] if described else _ends(connection, "default"))]
    if connection.origin == "expose":
        return ["ingress", *_exposed(entry, "all")]
    if connection.origin == "monitor":
        return [
            "monitor",
            *connection.ports,
            _workload(entry["podSelector" if "podSelector" in entry else "selector"]),
        ]
    return ["ingress-15020-sidecar-metric-scraping"]


def _values(labels: Mapping[str, str]) -> list[str]:
    """List the values of labels, in the order in which the API server returns them."""
    return [labels[key] for key in sorted(labels)]


def _ends(connection: Connection, no_namespace: str) -> list[object]:
    entry = connection.written
    own = (
        _values(dict(connection.pods))
        if "selector" in entry or "podLabels" in entry
        else ["all-pods"]
    )
    if "remoteGenerated" in entry:
        return [*own, entry["remoteGenerated"]]
    theirs = entry.get("remotePodLabels", entry.get("remoteSelector"))
    remote = ["all-pods"] if theirs is None else _values(theirs)
    return [*own, entry.get("remoteNamespace") or no_namespace, *remote]


def _exposed(entry: Json, no_selector: str) -> list[object]:
    own = _values(entry.get("selector", {})) or [no_selector]
    port = int(entry.get("targetPort") or entry["port"])
    return [port, *own, "istio", entry.get("gateway", "tenant"), "gateway"]


def _workload(labels: Mapping[str, str]) -> str:
    if "app" in labels:
        return labels["app"].removesuffix("-pod")
    if name := labels.get("app.kubernetes.io/name"):
        return f"{name.removesuffix('-pod')}-workload"
    return "-".join(_values(labels)) or "workload"
