"""What would make closing a namespace a lock-out, or a hole."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from meshhooks import Json
from meshhooks.packages.gateways import STANDARD, Gateway
from meshhooks.packages.model import AUTHORIZATION_POLICY, Child
from meshhooks.packages.policies.connections import Connection
from meshhooks.packages.policies.layers import is_allow, of_service, targets_in
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.policies.waypoints import CLASS, Use, Waypoint
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import ALL_PODS, Labels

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
        self._cluster, self._around = around.cluster, around
        self._targeted: dict[str, dict[tuple[str, str], list[HandWritten]]] = {}
        self._layer, self._root = around.layers.mesh, around.settings["rootNamespace"]

    def lock_outs(self, namespace: str, in_use: Iterable[Gateway]) -> Iterator[Hazard]:
        """List the proxies that policies in a namespace would cut off."""
        used = (each.name for each in in_use if each.namespace == namespace)
        for name in dict.fromkeys((*self._gateways.get(namespace, ()), *used)):
            cause = f"the gateway {name} runs in its namespace, and policies would cut it off"
            yield Hazard(Reason.GatewayInNamespace, cause, f"Move one of the two, or {_LEAVE_OUT}")
        waypoints = self._around.waypoints
        passed = (use.waypoint for use in waypoints.uses(namespace))
        for waypoint in dict.fromkeys((*passed, *waypoints.running_in(namespace))):
            if waypoint.serves != "none" and not self._around.can_judge_at(waypoint, namespace):
                cause, fix = _why_not_judged(waypoint)
                cause = f"policies would refuse the calls that pass {waypoint}: {cause}"
                yield Hazard(Reason.WaypointInUse, cause, f"{fix}, or {_LEAVE_OUT}")

    def hand_written(self, namespace: str) -> list[HandWritten]:
        """List the rules of others that ALLOW callers in a namespace."""
        return self._rules_in(namespace) + ([] if namespace == self._root else self._mesh_wide)

    def at_waypoint(self, namespace: str, use: Use) -> list[HandWritten]:
        """List the rules of others that ALLOW a Service's callers at its waypoint."""
        places = (
            (namespace, ("Service", use.service)),
            (use.waypoint.namespace, ("Gateway", use.waypoint.name)),
            (self._root, ("GatewayClass", CLASS)),
        )
        return [rule for home, target in places for rule in self._by_target(home).get(target, ())]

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
        return [
            rule
            for policy in self._policies_in(namespace)
            if not targets_in(policy.spec)
            for rule in self._rules_of(policy, self._layer.pods_in(policy.spec))
        ]

    def _by_target(self, namespace: str) -> dict[tuple[str, str], list[HandWritten]]:
        if namespace not in self._targeted:
            found = self._targeted[namespace] = {}
            for policy in self._policies_in(namespace):
                for kind, name in targets_in(policy.spec):
                    bound = of_service(name) if kind == "Service" else ALL_PODS
                    found.setdefault((kind, name), []).extend(self._rules_of(policy, bound))
        return self._targeted[namespace]

    def _policies_in(self, namespace: str) -> list[Child]:
        found = self._cluster.inventory.of_no_package(AUTHORIZATION_POLICY, namespace)
        return [policy for policy in found if is_allow(policy.spec)]

    def _rules_of(self, policy: Child, pods: Labels) -> Iterator[HandWritten]:
        for rule in self._layer.rules_in(policy.spec):
            connection = self._layer.connection(rule, pods, policy.namespace)
            yield HandWritten(policy, connection, _demands_more(rule.body))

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


def _why_not_judged(waypoint: Waypoint) -> tuple[str, str]:
    if not waypoint.serves:
        return (
            f"it is not seen to be a Gateway of the class {CLASS}",
            "Let the hook see that Gateway",
        )
    if waypoint.serves != "service":
        return (
            "it takes calls to pods' addresses, which no policy of a Service judges",
            "Label it istio.io/waypoint-for=service",
        )
    return "only an AuthorizationPolicy can judge their callers", "Have those switched on"


def _demands_more(rule: Json) -> bool:
    parts = [each.get("source") for each in rule.get("from") or ()]
    parts += [each.get("operation") for each in rule.get("to") or ()]
    return bool(rule.get("when")) or any(set(part or ()) - _OF_A_CONNECTION for part in parts)
