"""What would make closing a namespace a lock-out, or a hole."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from meshhooks import Json
from meshhooks.packages.gateways import STANDARD, Gateway
from meshhooks.packages.model import AUTHORIZATION_POLICY, Child
from meshhooks.packages.policies.connections import Connection
from meshhooks.packages.policies.layers import is_allow
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import ALL_PODS, Labels

_USES_WAYPOINT = "istio.io/use-waypoint"
_WAYPOINTS_OWN = "gateway.istio.io/managed", "istio.io-mesh-controller"
_OF_A_CONNECTION = {"principals", "namespaces", "serviceAccounts", "ipBlocks", "ports"}
_LEAVE_OUT = "have packages.policies.namespaces leave the namespace out"


class Hazard(NamedTuple):
    reason: Reason
    cause: str
    fix: str
    pods: Labels = ALL_PODS  # the selector of our policy that it is about


class HandWritten(NamedTuple):
    """One rule of an ALLOW policy that is no Package's."""

    policy: Child
    connection: Connection
    demands_more: bool  # than a Package can say: a token, a path, a header


class Hazards:
    def __init__(self, around: Surroundings):
        self._cluster, self._namespaces = around.cluster, around.namespaces
        self._layer, self._root = around.layers.mesh, around.settings["rootNamespace"]

    def lock_outs(self, namespace: str, in_use: Iterable[Gateway]) -> Iterator[Hazard]:
        """List the proxies that policies in a namespace would cut off."""
        used = (each.name for each in in_use if each.namespace == namespace)
        for name in dict.fromkeys((*self._gateways.get(namespace, ()), *used)):
            cause = f"the gateway {name} runs in its namespace, and policies would cut it off"
            yield Hazard(Reason.GatewayInNamespace, cause, f"Move one of the two, or {_LEAVE_OUT}")
        if waypoint := self._waypoint(namespace):
            cause = f"{waypoint}, and policies would refuse the calls that pass a waypoint"
            yield Hazard(Reason.WaypointInUse, cause, f"Do without the waypoint, or {_LEAVE_OUT}")

    def hand_written(self, namespace: str) -> list[HandWritten]:
        """List the rules of others that ALLOW callers in a namespace."""
        return self._rules_in(namespace) + ([] if namespace == self._root else self._mesh_wide)

    def undone_by(
        self, connection: Connection, rules: Sequence[HandWritten], namespace: str
    ) -> Child | None:
        """Return a policy that is stricter with a connection's callers. ALLOW policies add up."""
        rule = self._layer.rule(connection, namespace) if rules else None
        if rule is None or connection.origin == "proxy-metrics":  # no proxy judges that port
            return None
        ours, stricter = self._layer.connection(rule, connection.pods, namespace), None
        for policy, theirs, demands_more in rules:
            binds_them_all = theirs.pods <= ours.pods
            # Most selectors in the root namespace are for its gateways.
            if not theirs.overlaps(ours) or not (binds_them_all or policy.namespace == namespace):
                continue
            has_our_callers = all(any(t.includes(p) for t in theirs.peers) for p in ours.peers)
            if demands_more or not has_our_callers:
                stricter = stricter or policy
            elif binds_them_all and theirs.has_the_ports_of(ours):
                return None  # it allows this already
        return stricter

    @cached_property
    def _mesh_wide(self) -> list[HandWritten]:
        return self._rules_in(self._root)

    def _rules_in(self, namespace: str) -> list[HandWritten]:
        inventory, layer, found = self._cluster.inventory, self._layer, []
        for policy in inventory.in_namespace(AUTHORIZATION_POLICY, namespace):
            if is_allow(policy.spec) and not inventory.package_named_by(policy):
                for rule in layer.rules_in(policy.spec):
                    connection = layer.connection(rule, layer.pods_in(policy.spec), namespace)
                    found.append(HandWritten(policy, connection, _demands_more(rule.body)))
        return found

    @cached_property
    def _gateways(self) -> dict[str, list[str]]:
        """The gateways that the settings name, by the namespace of their pods."""
        found: dict[str, list[str]] = {}
        for name in dict.fromkeys((*STANDARD, *self._cluster.settings["gateways"])):
            gateway = self._cluster.gateways.named(name)
            if gateway.api != "gateway-api":
                found.setdefault(gateway.namespace, []).append(name)
            if gateway.api != "istio":
                found.setdefault(gateway.parent.namespace, []).append(name)
        return found

    def _waypoint(self, namespace: str) -> str:
        if name := self._namespaces.get(namespace, {}).get("waypoint"):
            return f"the Namespace {namespace} uses the waypoint {name}"
        for service in self._cluster.services.get(namespace, {}).values():
            labels, place = service.get("labels", {}), f"{namespace}/{service['name']}"
            if labels.get(_USES_WAYPOINT, "none") != "none":
                return f"the Service {place} uses the waypoint {labels[_USES_WAYPOINT]}"
            if _WAYPOINTS_OWN in labels.items():
                return f"the waypoint {place} runs in its namespace"
        return ""


def _demands_more(rule: Json) -> bool:
    parts = [each.get("source") for each in rule.get("from") or ()]
    parts += [each.get("operation") for each in rule.get("to") or ()]
    return bool(rule.get("when")) or any(set(part or ()) - _OF_A_CONNECTION for part in parts)
