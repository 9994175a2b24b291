"""One Package's objects of one layer: those that are there, and which serves each selector.

UDS Core's are found and adopted by the names that it gives them.
"""

from collections.abc import Mapping, Sequence

from meshhooks import Json, children, records
from meshhooks.packages.model import (
    AUTHORIZATION_POLICY,
    DRY_RUN,
    NETWORK_POLICY,
    WRITTEN,
    Child,
    Package,
)
from meshhooks.packages.ownership import Inventory, owns, sanitised
from meshhooks.packages.policies.connections import Connection
from meshhooks.packages.policies.layers import Layer, WaypointPolicies, is_allow, targets_in
from meshhooks.packages.spec import ALL_PODS, Labels

MARK = "policies"
DENY = "deny"  # the key of the object for all pods
AT_WAYPOINT = "waypoint/"  # begins the key of an object that a waypoint obeys

_UDS_CORE_NAMES = {
    "dns": "dns-lookup-via-coredns",
    "istiod": "istiod-communication",
    "probes": "ambient-healthprobes",
    "proxy-metrics": "sidecar-monitoring",
}


class Stored:
    def __init__(self, package: Package, layer: Layer, inventory: Inventory):
        self.package, self.layer = package, layer
        self.own: list[Child] = []  # those that have our marks
        self.offered: list[Child] = []  # released by it, or handed to it
        self.of_uds_core: list[Child] = []
        ownerless = []
        for child in inventory.candidates(package, layer.kind):
            if is_at_waypoint(child) != isinstance(layer, WaypointPolicies):
                continue
            if child.annotation(children.FEATURE) not in (MARK, "") or is_allow_all(child):
                continue
            if child.marked:
                if owns(package, child):
                    self.own.append(child)
                elif not child.packageName:
                    ownerless.append(child)
            elif layer.kind != AUTHORIZATION_POLICY or is_allow(child.spec):
                if not child.packageName:
                    self.offered.append(child)
                elif owns(package, child):
                    self.of_uds_core.append(child)
        # One whose owner reference was removed looks like someone's copy, so it must fill a gap.
        for child in ownerless:
            key = child.annotation(children.KEY)
            if all(each.annotation(children.KEY) != key for each in self.own):
                self.own.append(child)
        self.deny = self._deny()

    @property
    def is_empty(self) -> bool:
        return not (self.own or self.offered or self.of_uds_core)

    @property
    def is_closed(self) -> bool:
        """Whether its default deny is in force."""
        return self.deny is not None and not self.deny.is_dry_run

    def adoptable(self, connections: Sequence[Connection]) -> list[Child]:
        """List those that ours may replace. Of UDS Core's, that is the ones for these entries."""
        if not self.of_uds_core:
            return self.own + self.offered
        names = {uds_core_name(self.layer.kind, self.package.name, each) for each in connections}
        theirs = [each for each in self.of_uds_core if each.name in names or each is self.deny]
        return self.own + self.offered + theirs

    def pair(
        self, selectors: Sequence[Labels], adoptable: Sequence[Child]
    ) -> dict[Labels, Child | None]:
        """Give each selector an object. One that is there keeps its name, as ztunnel needs."""
        by_key = {child.annotation(children.KEY): child for child in reversed(self.own)}
        paired = {pods: by_key.get(key_of(pods)) if pods else self.deny for pods in selectors}
        if len(adoptable) > sum(map(bool, paired.values())):
            used = {child.name for child in paired.values() if child}
            for child in adoptable:
                pods = self.layer.pods_in(child.spec)
                if pods and child.name not in used and pods in paired and not paired[pods]:
                    paired[pods] = child
        return paired

    def _deny(self) -> Child | None:
        for child in self.own:
            if child.annotation(children.KEY) == DENY:
                return child
        others = self.offered + self.of_uds_core
        name = self.layer.name(self.package.name, ALL_PODS) if others else ""
        return next((child for child in others if child.name.startswith(name)), None)


def key_of(pods: Labels) -> str:
    return "pods/" + ",".join(map("=".join, sorted(pods))) if pods else DENY


def is_allow_all(child: Child) -> bool:
    """Say whether this is a policy with which format 2 kept a namespace open during a change."""
    return child.annotation(children.KEY).startswith("open/") and child.marked


def is_at_waypoint(child: Child) -> bool:
    """Say whether a policy that is ours, or is offered to us, is for a waypoint."""
    if child.marked:
        return child.annotation(children.KEY).startswith(AT_WAYPOINT)
    return not child.packageName and bool(targets_in(child.spec))


def is_edited(child: Child) -> bool:
    """Say whether someone has changed an object since we wrote it."""
    has_another_spec = child.annotation(WRITTEN) not in ("", records.digest(child.spec))
    return has_another_spec or bool(child.annotation(DRY_RUN))


def uds_core_name(kind: str, package: str, connection: Connection) -> str:
    """Name the policy of a kind that UDS Core makes of a connection's entry."""
    if connection.origin == "expose" and "port" not in connection.written:
        return ""  # it knows no `backends`
    if connection.origin == "waypoint":
        return ""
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
    return [_UDS_CORE_NAMES[connection.origin]]


def _in_the_mesh(connection: Connection) -> list[object]:
    entry = connection.written
    if connection.origin == "allow":
        described = entry.get("description")
        return ["ingress", *([described] if described else _ends(connection, "default"))]
    if connection.origin == "expose":
        return ["ingress", *_exposed(entry, "all")]
    if connection.origin == "monitor":
        pods = entry["podSelector" if "podSelector" in entry else "selector"]
        return ["monitor", *connection.ports, _workload(pods)]
    return ["ingress-15020-sidecar-metric-scraping"]


def _values(labels: Mapping[str, str]) -> list[str]:
    """List the values of labels, in the order in which the API server returns them."""
    return [labels[key] for key in sorted(labels)]


def _ends(connection: Connection, no_namespace: str) -> list[object]:
    entry = connection.written
    has_selector = "selector" in entry or "podLabels" in entry
    own = _values(dict(connection.pods)) if has_selector else ["all-pods"]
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
