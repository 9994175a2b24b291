"""What policies watch, and what it tells them that is the same for every Package of a run."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from meshhooks import Binding, Finding, Json, filters, selectors
from meshhooks.packages import ownership
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import AUTHORIZATION_POLICY, GATEWAY_API, NETWORK_POLICY
from meshhooks.packages.policies.connections import PROBES, TCP, Connection, Peer, blocks, ranges
from meshhooks.packages.policies.layers import Layers
from meshhooks.packages.policies.waypoints import CLASSES, GATEWAYS, Waypoint, Waypoints
from meshhooks.packages.reasons import Reason
from meshhooks.packages.settings import Pods, PolicySettings
from meshhooks.packages.spec import Backend, Labels, Mode, Monitor, labels_of

# The settings have no such default, since a mapping that is given would be merged into it.
DEFAULT_LABELS = {
    "dns": {"k8s-app": "kube-dns"},
    "istiod": {"app": "istiod"},  # `istio=pilot` would miss every named revision
    "prometheus": {"app": "prometheus"},
}

_SLICES = "discovery.k8s.io/v1", "EndpointSlice"
_DATAPLANE_MODE = "istio.io/dataplane-mode"
# The snapshots of the pods whose own label chooses a mode, whatever their namespace says.
_CHOOSING: dict[str, tuple[Mode, selectors.Requirement]] = {
    "injected-pods": ("sidecar", selectors.Requirement("sidecar.istio.io/inject", "In", ("true",))),
    "revision-pods": ("sidecar", selectors.Requirement("istio.io/rev", "Exists")),
    "ambient-pods": ("ambient", selectors.Requirement(_DATAPLANE_MODE, "In", ("ambient",))),
}
_MODES: tuple[Mode, ...] = ("ambient", "sidecar")
_LABEL_OF = {"ambient": f"{_DATAPLANE_MODE}=ambient", "sidecar": "istio-injection=enabled"}
# In any other order, running pods leave the mesh or lose istiod.
_MOVE_TO = {
    "ambient": "set that mode too, read what `meshhooks ambient` finds, label the namespace "
    f"{_LABEL_OF['ambient']}, remove its injection label and restart its pods. Set the mode to "
    "ambient only when no sidecar is left",
    "sidecar": f"label the namespace {_LABEL_OF['sidecar']} and restart its pods. Remove its "
    "ambient label only when each has a sidecar: a pod without one leaves the mesh at once, and "
    "denied callers get in",
}


def owned(settings: PolicySettings) -> Iterator[Binding]:
    is_on = settings["enabled"]
    yield ownership.binding(NETWORK_POLICY, is_on=is_on and settings["networkPolicies"])
    yield ownership.binding(
        AUTHORIZATION_POLICY,
        is_on=is_on and settings["authorizationPolicies"],
        more=filters.read(__file__, "authorization.jq"),
    )


def services() -> str:
    """Give what to add to the filter of Services."""
    return filters.read(__file__, "service.jq")


def surroundings(settings: PolicySettings) -> Iterator[Binding]:
    yield _source("namespaces", "v1", "Namespace", "namespace")
    if not settings["kubeApiCIDRs"]:
        yield _source("api-endpoints", *_SLICES, "endpoints")._replace(namespaces=("default",))
    if not settings["nodeCIDRs"]:
        yield _source("nodes", "v1", "Node", "node")
    yield _source(GATEWAYS, GATEWAY_API, "Gateway", "waypoint")._replace(optional=True)
    yield _source(CLASSES, GATEWAY_API, "GatewayClass", "waypoint_class")._replace(optional=True)
    # Pods come and go all the time, so what they change waits for the next run.
    yield _source("endpoint-ports", *_SLICES, "endpoint_ports")._replace(wakes_on=())
    for name, (_, label) in _CHOOSING.items():
        pods = _source(name, "v1", "Pod", "pod")
        yield pods._replace(labels=(label,), excluding=filters.UNFINISHED, wakes_on=())


def _source(name: str, api_version: str, kind: str, file: str) -> Binding:
    program = filters.read(__file__, f"{file}.jq")
    return Binding(name, api_version, kind, program, skippable=True, unknown_in_files=True)


class Target(NamedTuple):
    pods: Labels
    ports: tuple[int, ...]  # none where they are not known; several while the pods differ
    port_name: str = ""  # the pods' own, where the Service gives no number


class Surroundings:
    """Connections that all get, the addresses of peers, mesh modes, and where Services lead."""

    def __init__(self, cluster: Cluster):
        self.cluster, self.settings = cluster, cluster.settings["policies"]
        self.layers = Layers(self.settings["trustDomain"])
        self.namespaces: dict[str, Json] = {
            each["name"]: each for each in cluster.snapshots.get("namespaces")
        }
        self.waypoints = Waypoints(cluster, self.namespaces)

    def can_judge_at(self, waypoint: Waypoint, namespace: str) -> bool:
        """No policy of a Service judges a call that a waypoint takes to a pod's address."""
        has_mesh = self.cluster.has_layer(namespace, AUTHORIZATION_POLICY)
        return has_mesh and waypoint.serves == "service"

    @cached_property
    def scrape(self) -> Connection:
        """From Prometheus, as yet to no port."""
        settings = self.settings["prometheus"]
        peer = _pods(settings, "prometheus")._replace(account=settings["serviceAccount"])
        return Connection("Ingress", (peer,), (), TCP, without_identity=not peer.account)

    @cached_property
    def dns(self) -> Connection:
        settings = self.settings["dns"]
        addresses = ranges(settings["cidrs"]) if settings["cidrs"] else ()
        peers = _pods(settings, "dns"), *blocks(addresses)
        ports = tuple(settings["ports"])
        return Connection("Egress", peers, ports, ("UDP", "TCP"), may_tunnel=False, origin="dns")

    @cached_property
    def by_mode(self) -> dict[Mode, list[Connection]]:
        istiod, port = _pods(self.settings["istiod"], "istiod"), self.settings["istiod"]["port"]
        return {
            "ambient": [Connection("Ingress", blocks(PROBES), may_tunnel=False, origin="probes")],
            "sidecar": [
                Connection("Egress", (istiod,), (port,), TCP, may_tunnel=False, origin="istiod"),
                self.scrape._replace(ports=(15020,), origin="proxy-metrics"),
            ],
        }

    @cached_property
    def api_servers(self) -> list[str] | None:
        return self._addresses(self.settings["kubeApiCIDRs"], "api-endpoints")

    @cached_property
    def nodes(self) -> list[str] | None:
        return self._addresses(self.settings["nodeCIDRs"], "nodes")

    @cached_property
    def api_service(self) -> list[str]:
        """Some CNIs judge a packet before its Service's address is translated."""
        services = self.cluster.snapshots["services"]
        return ranges(address for each in services for address in each.get("addresses", ()))

    def _addresses(self, configured: list[str], snapshot: str) -> list[str] | None:
        """List ranges, or give None where the kind that would tell cannot be seen."""
        if configured:
            return ranges(configured)
        if snapshot not in self.cluster.snapshots:
            return None
        found = self.cluster.snapshots.get(snapshot)
        return ranges(address for each in found for address in each["addresses"])

    def modes(self, namespace: str, asked: Mode) -> tuple[list[Mode], list[Finding]]:
        """List the modes whose connections a Package gets, and warn where they are not its own."""
        other: Mode = "sidecar" if asked == "ambient" else "ambient"
        record = self.namespaces.get(namespace)
        labelled = [mode for mode in _MODES if record[mode]] if record else [asked]
        has_other = other in labelled or (namespace, other) in self._chosen_modes
        modes = [asked, other] if has_other else [asked]
        if labelled != [asked]:
            message = _of_labels(asked, other, labelled)
        elif has_other:
            message = (
                f"Its mode is {asked}, but a pod's own label chooses {other}, so it gets the rules "
                "of both while there is such a pod. The first may wait for a sweep. To have them "
                f"always, set serviceMesh.mode to {other}."
            )
        else:
            return modes, []
        return modes, [Reason.MeshModeDiffers(message)]

    @cached_property
    def _chosen_modes(self) -> set[tuple[str, Mode]]:
        return {
            (pod["namespace"], mode)
            for name, (mode, _) in _CHOOSING.items()
            for pod in self.cluster.snapshots.get(name)
            if pod["sidecar"] == (mode == "sidecar")
        }

    def behind(self, namespace: str, backend: Backend) -> Target:
        """Say where a backend leads. What its entry says comes before its Service."""
        service = self.cluster.services.get(namespace, {}).get(backend.service, {})
        pods = labels_of(backend.selector or service.get("selector"))
        if backend.target_port:
            return Target(pods, (backend.target_port,))
        return self._through(service, str(backend.port), pods)

    def targets(self, namespace: str, name: str) -> dict[int, Target]:
        """Say where each TCP port of a Service leads."""
        service = self.cluster.services[namespace][name]
        pods = labels_of(service["selector"])
        return {
            int(port): self._through(service, str(int(port)), pods) for port in service["ports"]
        }

    def scraped(self, namespace: str, monitor: Monitor) -> list[Target]:
        """Say which pods a monitor leads Prometheus to. A ServiceMonitor selects Services."""
        selector = labels_of(monitor.selector)
        if monitor.pod_selector is not None:
            return [Target(labels_of(monitor.pod_selector), ())]
        services = self.cluster.services.get(namespace, {}).values()
        found = [
            self._through(service, port, labels_of(service["selector"]))
            for service in (services if monitor.kind == "ServiceMonitor" else ())
            if service["selector"] and selector <= labels_of(service.get("labels"))
            for port, name in service.get("names", {}).items()
            if name == monitor.port_name
        ]
        return found or [Target(selector, ())]

    def _through(self, service: Json, port: str, pods: Labels) -> Target:
        target = service.get("targets", {}).get(port, int(port))
        if not isinstance(target, str):
            return Target(pods, (int(target),))
        # A slice lists the number under the name of the Service's port, not of the pod's.
        place = service["namespace"], service["name"], service.get("names", {}).get(port, "")
        return Target(pods, tuple(sorted(self._port_numbers.get(place, ()))), target)

    @cached_property
    def _port_numbers(self) -> dict[tuple[str, str, str], set[int]]:
        found: dict[tuple[str, str, str], set[int]] = {}
        for each in self.cluster.snapshots.get("endpoint-ports"):
            for name, number in each["ports"].items():
                found.setdefault((each["namespace"], each["service"], name), set()).add(int(number))
        return found


def _pods(settings: Pods, name: str) -> Peer:
    return Peer(settings["namespace"], labels_of(settings.get("podLabels", DEFAULT_LABELS[name])))


def _of_labels(asked: Mode, other: Mode, labelled: list[Mode]) -> str:
    state = f"is labelled for {' and '.join(labelled)}" if labelled else "has no mesh label"
    effect, fix = "only the NetworkPolicies may bind", f"Label the namespace {_LABEL_OF[asked]}"
    if other in labelled:
        effect = "it gets the rules of both"
        when = " once no sidecar is left" if other == "ambient" else ""
        fix = f"Set serviceMesh.mode to {other}{when}. Or, to move to {asked}, {_MOVE_TO[asked]}"
    return f"Its mode is {asked}, but its namespace {state}, so {effect}. {fix}."
