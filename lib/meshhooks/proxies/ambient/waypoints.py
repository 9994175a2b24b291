"""The Services in front of a pod, and the waypoints that its callers in ambient go through."""

from collections.abc import Mapping
from typing import NamedTuple

from meshhooks import Json, Snapshots
from meshhooks.proxies.ambient.index import by_selector
from meshhooks.proxies.ambient.model import Member, of_namespace, with_namespace
from meshhooks.proxies.model import MANAGED_LABEL

USE_LABEL, HOME_LABEL = "istio.io/use-waypoint", "istio.io/use-waypoint-namespace"
GATEWAY_LABELS = ("gateway.networking.k8s.io/gateway-name", "istio.io/gateway-name")


class Waypoint(NamedTuple):
    namespace: str
    name: str
    account: str

    def __str__(self) -> str:
        return f"the waypoint {self.namespace}/{self.name}"

    def labels(self, namespaces: Mapping[str, Mapping[str, str]]) -> dict[str, str]:
        """Give those that istiod puts on its pods."""
        own = dict.fromkeys(GATEWAY_LABELS, self.name) | {MANAGED_LABEL: "istio.io-mesh-controller"}
        return with_namespace(own, self.namespace, namespaces.get(self.namespace, {}))


class Way(NamedTuple):
    """One way to a pod."""

    service: Json | None  # None for its own address
    named: tuple[str, str]  # the namespace and name of the waypoint that a label asks for
    waypoint: Waypoint | None  # if that one is there, and takes these calls


class Ways:
    def __init__(self, snapshots: Snapshots):
        self._services = by_selector(each for each in snapshots["services"] if each["selector"])
        self._gateways = {
            (each["namespace"], each["name"]): each
            for each in snapshots["waypoints"]
            if each["isWaypoint"] and each["programmed"]
        }

    def to(self, member: Member) -> list[Way]:
        labels = member.labels
        services = self._services.find([member.namespace], labels)
        own = labels.get(USE_LABEL, ""), labels.get(HOME_LABEL, "")
        return [
            *(self._way(member, s, s["waypoint"], s["waypointNamespace"]) for s in services),
            self._way(member, None, *own),
        ]

    def _way(self, member: Member, service: Json | None, name: str, home: str) -> Way:
        if not name:
            name = member.labels.get(of_namespace(USE_LABEL), "")
            home = member.labels.get(of_namespace(HOME_LABEL), "")
        named = home or member.namespace, name
        found = self._gateways.get(named)
        serves = ("all", "service", "") if service else ("all", "workload")
        may_use = found and (found["shared"] or named[0] == member.namespace)
        if not (found and may_use and found["serves"] in serves):
            return Way(service, named, None)
        return Way(service, named, Waypoint(*named, found["account"] or name))
