"""The cluster's waypoints, and which Services use them, as istiod reads the labels."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from meshhooks import Json
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import OF_A_WAYPOINT
from meshhooks.packages.policies.connections import Peer
from meshhooks.packages.spec import ALL_PODS, ANY, Labels, labels_of, may_overlap

CLASS = "istio-waypoint"
GATEWAYS, CLASSES = "waypoints", "waypoint-classes"  # the snapshots

_USE = "istio.io/use-waypoint"
_GATEWAY_NAME = "gateway.networking.k8s.io/gateway-name"


class Waypoint(NamedTuple):
    namespace: str
    name: str
    account: str = ""
    serves: str = ""  # service, workload or all; empty where its Gateway does not tell
    is_shared: bool = False  # other namespaces may use it

    def __str__(self) -> str:
        return f"the waypoint {self.namespace}/{self.name}"

    @property
    def peer(self) -> Peer:
        labels = frozenset((OF_A_WAYPOINT, (_GATEWAY_NAME, self.name)))
        return Peer(self.namespace, labels, self.account)


class Use(NamedTuple):
    """Calls to some pods pass a waypoint."""

    waypoint: Waypoint
    pods: Labels
    service: str = ""  # none for calls to the pods' addresses
    by_gateways: bool = False  # theirs pass it too


class Waypoints:
    def __init__(self, cluster: Cluster, namespaces: Mapping[str, Json]):
        self._cluster, self._namespaces = cluster, namespaces
        self._are_seen = GATEWAYS in cluster.snapshots
        self._uses: dict[str, list[Use]] = {}

    def running_in(self, namespace: str) -> list[Waypoint]:
        """List a namespace's waypoints."""
        return self._running.get(namespace, [])

    def services(self, namespace: str) -> list[Json]:
        """List the Services that a label could send through a waypoint."""
        every = self._cluster.services.get(namespace, {}).values()
        return [s for s in every if not (s["external"] or s.get("headless") or _is_a_waypoints(s))]

    def is_named_in(self, namespace: str) -> bool:
        """Say whether a label asks for a waypoint, which may be yet to come."""
        every = self._labels(namespace), *(s.get("labels", {}) for s in self.services(namespace))
        return any(labels.get(_USE, "none") != "none" for labels in every)

    def uses(self, namespace: str) -> list[Use]:
        if namespace not in self._uses:
            self._uses[namespace] = list(self._find_uses(namespace))
        return self._uses[namespace]

    def before(self, callee: Peer) -> list[Waypoint]:
        """List those that a call to some pods may pass."""
        uses = self._all_uses if callee.namespace == ANY else self.uses(callee.namespace)
        found = (use.waypoint for use in uses if may_overlap(use.pods, callee.labels))
        return sorted({each for each in found if each.serves})

    def _find_uses(self, namespace: str) -> Iterator[Use]:
        home = self._labels(namespace)
        waypoint = self._chosen(home, namespace)
        if waypoint and waypoint.serves not in ("service", "none"):
            yield Use(waypoint, ALL_PODS)
        for service in self.services(namespace):
            own = service.get("labels", {})
            waypoint = self._chosen(own if _USE in own else home, namespace)
            if waypoint and waypoint.serves not in ("workload", "none"):
                ingress = (home | own).get("istio.io/ingress-use-waypoint", "")
                pods = labels_of(service.get("selector"))
                yield Use(waypoint, pods, service["name"], ingress.lower() in ("true", "t", "1"))

    def _chosen(self, labels: Mapping[str, str], namespace: str) -> Waypoint | None:
        """Calls go straight to the pods if the waypoint is missing, or is not for the namespace."""
        place, name = labels.get(f"{_USE}-namespace", namespace), labels.get(_USE, "none")
        if name == "none":
            return None
        if not self._are_seen:
            return Waypoint(place, name)
        found = self._gateways.get(place, {}).get(name)
        return found if found and (found.is_shared or place == namespace) else None

    def _labels(self, namespace: str) -> dict[str, str]:
        return dict(self._namespaces.get(namespace, {}).get("waypoint", ()))

    @cached_property
    def _running(self) -> dict[str, list[Waypoint]]:
        """By namespace. Where Gateways cannot be seen, their Services show them."""
        if self._are_seen:
            return {
                namespace: [each for each in here.values() if each.serves]
                for namespace, here in self._gateways.items()
            }
        return {
            namespace: [Waypoint(namespace, name) for name in here if _is_a_waypoints(here[name])]
            for namespace, here in self._cluster.services.items()
        }

    @cached_property
    def _all_uses(self) -> list[Use]:
        return [
            use for name in {*self._namespaces, *self._cluster.services} for use in self.uses(name)
        ]

    @cached_property
    def _gateways(self) -> dict[str, dict[str, Waypoint]]:
        classes = {each["name"]: each["serves"] for each in self._cluster.snapshots.get(CLASSES)}
        found: dict[str, dict[str, Waypoint]] = {}
        for each in self._cluster.snapshots.get(GATEWAYS):
            namespace, name = each["namespace"], each["name"]
            serves = each["serves"] or classes.get(CLASS) or "service"
            found.setdefault(namespace, {})[name] = Waypoint(
                namespace,
                name,
                each["account"] or name,
                serves if each["class"] == CLASS else "",
                each["shared"],
            )
        return found


def _is_a_waypoints(service: Json) -> bool:
    return OF_A_WAYPOINT in service.get("labels", {}).items()
