"""The two layers of policy, which have the same methods: objects that select pods, and hold rules.

A pod that none of a layer's objects selects is open. Any other gets the rules of those that do.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshhooks import Json, dig
from meshhooks.packages.model import AUTHORIZATION_POLICY, NETWORK_POLICY, Child
from meshhooks.packages.ownership import sanitised
from meshhooks.packages.policies.connections import (
    EVERYONE,
    TCP,
    TUNNEL_PORT,
    Connection,
    Peer,
    blocks,
)
from meshhooks.packages.spec import ALL_PODS, ANY, Direction, Labels, labels_of

_DIRECTIONS: tuple[Direction, ...] = ("Ingress", "Egress")
_PEERS = {"Ingress": "from", "Egress": "to"}
_NAMESPACE_LABEL = "kubernetes.io/metadata.name"
_TUNNEL = {"protocol": "TCP", "port": TUNNEL_PORT}
_MAX_TARGETS = 16  # of one AuthorizationPolicy
_OUTSIDE_THE_MESH = {"notPrincipals": [ANY]}


class Rule(NamedTuple):
    direction: Direction
    body: Json


class NetworkPolicies:
    """It goes by labels and addresses. All is in the form that the API server stores."""

    kind = NETWORK_POLICY

    def name(self, package: str, pods: Labels) -> str:
        """Name a Package's object for a selector."""
        if not pods:
            return sanitised("deny", package, "default")
        return sanitised("allow", package, *(value for _, value in sorted(pods)), "pods")

    def rule(self, connection: Connection, namespace: str) -> Rule:
        direction, peers, numbers, protocols, may_tunnel = connection[:5]
        body: Json = {_PEERS[direction]: [_written(peer, namespace) for peer in peers]}
        if numbers:
            ports = [{"protocol": each, "port": port} for each in protocols for port in numbers]
            if may_tunnel and "TCP" in protocols and _TUNNEL not in ports:
                ports.append(_TUNNEL)
            body["ports"] = ports
        elif protocols:
            body["ports"] = [{"protocol": each} for each in protocols]
        return Rule(direction, body)

    def connection(self, rule: Rule, pods: Labels, namespace: str) -> Connection:
        """Read a rule back, as far as this layer tells its peers apart."""
        direction, body = rule
        listed, ports = body.get(_PEERS[direction]) or [], body.get("ports") or []
        numbers = [each.get("port") for each in ports]
        may_tunnel = _TUNNEL in ports or not ports or None in numbers
        if len(ports) > 1 and ports[-1] == _TUNNEL:  # it is how the others are reached
            numbers.pop()
        return Connection(
            direction,
            peers=tuple(_read(peer, namespace) for peer in listed) or EVERYONE,
            ports=() if None in numbers else tuple(dict.fromkeys(numbers)),
            protocols=tuple(dict.fromkeys(each.get("protocol", "TCP") for each in ports)),
            may_tunnel=may_tunnel,
            pods=pods,
        )

    def spec(self, pods: Labels, rules: Sequence[Rule], observed: Child | None) -> Json:
        """Write an object that gives these pods these rules, and nothing else."""
        shut = {"podSelector": _selector(pods), "policyTypes": list(_DIRECTIONS)}
        return self.with_rules(shut, rules)

    def with_rules(self, spec: Json, rules: Sequence[Rule]) -> Json:
        """Replace an object's rules, but only in the directions in which it binds."""
        changed = {key: value for key, value in spec.items() if key not in ("ingress", "egress")}
        for direction, body in rules:
            if direction in spec.get("policyTypes", ()):
                changed.setdefault(direction.lower(), []).append(body)
        return changed

    def rules_in(self, spec: Json) -> list[Rule]:
        return [Rule(way, body) for way in _DIRECTIONS for body in spec.get(way.lower()) or ()]

    def pods_in(self, spec: Json) -> Labels:
        return labels_of(dig(spec, "podSelector", "matchLabels"))


class AuthorizationPolicies:
    """It goes by the caller's identity, and sees only TCP that comes in."""

    kind = AUTHORIZATION_POLICY

    def __init__(self, trust_domain: str):
        self._trust_domain = trust_domain

    def name(self, package: str, pods: Labels) -> str:
        if not pods:
            return sanitised("protect", package, "default-deny")
        return sanitised("protect", package, *(value for _, value in sorted(pods)), "pods")

    def rule(self, connection: Connection, namespace: str) -> Rule | None:
        """Write a connection, if this layer has a say in it.

        Istio refuses an empty `from` or `to`, and lets the kubelet's probes in by itself.
        """
        if not connection.is_incoming_tcp or connection.origin == "probes":
            return None
        if connection.is_of_a_waypoint:
            return None
        body: Json = {}
        if source := self._source(connection):
            body["from"] = [{"source": source}]
        if connection.without_identity:
            body["from"].append({"source": _OUTSIDE_THE_MESH})
        if connection.ports:
            body["to"] = [{"operation": {"ports": [str(port) for port in connection.ports]}}]
        return Rule("Ingress", body)

    def connection(self, rule: Rule, pods: Labels, namespace: str) -> Connection:
        sources = [each.get("source") or {} for each in rule.body.get("from") or [{}]]
        has_others = len(sources) > 1 and _OUTSIDE_THE_MESH in sources
        if has_others:
            sources.remove(_OUTSIDE_THE_MESH)
        listed = [dig(each, "operation", "ports") for each in rule.body.get("to") or [{}]]
        ports = [int(port) for each in listed for port in each] if all(listed) else []
        return Connection(
            "Ingress",
            peers=tuple(peer for source in sources for peer in _callers(source, namespace)),
            ports=tuple(ports),
            protocols=TCP,
            without_identity=has_others,
            excluded=tuple(_excluded(sources[0])) if len(sources) == 1 else (),
            pods=pods,
        )

    def spec(self, pods: Labels, rules: Sequence[Rule], observed: Child | None) -> Json:
        """Select even all pods by `matchLabels`, which `selector: {}` would not do in ambient.

        ztunnel cuts each open connection when a policy with no selector arrives. One that is
        there keeps that form, since istiod would not change its scope and its pods together.
        """
        spec: Json = {"action": "ALLOW"}
        if pods or observed is None or "selector" in observed.spec:
            spec["selector"] = {"matchLabels": dict(sorted(pods))}
        return self.with_rules(spec, rules)

    def with_rules(self, spec: Json, rules: Sequence[Rule]) -> Json:
        changed = {key: value for key, value in spec.items() if key != "rules"}
        return {**changed, "rules": [rule.body for rule in rules]} if rules else changed

    def rules_in(self, spec: Json) -> list[Rule]:
        return [Rule("Ingress", body) for body in spec.get("rules") or ()]

    def pods_in(self, spec: Json) -> Labels:
        return labels_of(dig(spec, "selector", "matchLabels"))

    def _source(self, connection: Connection) -> Json:
        pods = next((peer for peer in connection.peers if not peer.cidr), None)
        if pods is None:
            return {"ipBlocks": [peer.cidr for peer in connection.peers]}
        if pods.account:
            return {"principals": [self._principal(pods)]}
        if pods.namespace != ANY:
            return {"namespaces": [pods.namespace]}
        source: dict[str, list[str]] = {}
        for peer in connection.excluded:
            if peer.cidr:
                source.setdefault("notIpBlocks", []).append(peer.cidr)
            elif peer.account or peer.namespace == ANY:
                principal = self._principal(peer) if peer.account else ANY
                source.setdefault("notPrincipals", []).append(principal)
            else:
                source.setdefault("notNamespaces", []).append(peer.namespace)
        return source

    def _principal(self, peer: Peer) -> str:
        """Istio allows a star only at either end."""
        prefix = ANY if peer.namespace == ANY else f"{self._trust_domain}/ns/{peer.namespace}"
        return f"{prefix}/sa/{peer.account}"


class WaypointPolicies(AuthorizationPolicies):
    """Those that a waypoint obeys. In place of pods, each has a Service, or none for them all."""

    def name(self, package: str, pods: Labels) -> str:
        if not pods:
            return sanitised("protect", package, "waypoint-deny")
        return sanitised("protect", package, dict(pods)["Service"], "service")

    def spec(self, pods: Labels, rules: Sequence[Rule], observed: Child | None) -> Json:
        targets = [{"group": "", "kind": kind, "name": name} for kind, name in pods]
        return self.with_rules({"action": "ALLOW", "targetRefs": targets}, rules)

    def deny(self, waypoints: Sequence[str]) -> Json:
        kind = {"group": "gateway.networking.k8s.io", "kind": "Gateway"}
        targets = [kind | {"name": name} for name in waypoints[:_MAX_TARGETS]]
        return {"action": "ALLOW", "targetRefs": targets}

    def pods_in(self, spec: Json) -> Labels:
        return frozenset(each for each in targets_in(spec) if each[0] == "Service")


Layer = NetworkPolicies | AuthorizationPolicies


class Layers:
    """Both, and the form that the mesh's takes at a waypoint."""

    def __init__(self, trust_domain: str):
        self.network = NetworkPolicies()
        self.mesh = AuthorizationPolicies(trust_domain)
        self.waypoint = WaypointPolicies(trust_domain)
        self.both: tuple[Layer, ...] = (self.mesh, self.network)


def is_allow(spec: Json) -> bool:
    """Say whether an object adds to what is allowed. Others deny, audit or delegate."""
    return spec.get("action") in (None, "", "ALLOW")


def targets_in(spec: Json) -> list[tuple[str, str]]:
    """List the kinds and names that an AuthorizationPolicy binds in place of pods."""
    listed = *(spec.get("targetRefs") or ()), spec.get("targetRef")
    return [(each.get("kind", ""), each.get("name", "")) for each in listed if each]


def of_service(name: str) -> Labels:
    """Stand for a Service, where a connection at a waypoint would have its pods."""
    return frozenset({("Service", name)})


def _selector(labels: Labels) -> Json:
    return {"matchLabels": dict(sorted(labels))} if labels else {}


def _written(peer: Peer, home: str) -> Json:
    if peer.cidr:
        return {"ipBlock": {"cidr": peer.cidr, **({"except": list(peer.but)} if peer.but else {})}}
    if peer.namespace == home:
        return {"podSelector": _selector(peer.labels)}
    place = {} if peer.namespace == ANY else {"matchLabels": {_NAMESPACE_LABEL: peer.namespace}}
    if peer.labels == ALL_PODS:
        return {"namespaceSelector": place}
    return {"namespaceSelector": place, "podSelector": _selector(peer.labels)}


def _read(peer: Json, home: str) -> Peer:
    if block := peer.get("ipBlock"):
        return Peer(cidr=block["cidr"], but=tuple(block.get("except", ())))
    named = dig(peer, "namespaceSelector", "matchLabels", _NAMESPACE_LABEL)
    namespace = named or (ANY if "namespaceSelector" in peer else home)
    return Peer(namespace, labels_of(dig(peer, "podSelector", "matchLabels")))


def _callers(source: Json, home: str) -> tuple[Peer, ...]:
    if principals := source.get("principals"):
        return tuple(map(_of_principal, principals))
    if accounts := source.get("serviceAccounts"):
        parted = (each.rpartition("/") for each in accounts)
        return tuple(Peer(namespace or home, account=name) for namespace, _, name in parted)
    if namespaces := source.get("namespaces"):
        return tuple(Peer(ANY if ANY in name else name) for name in namespaces)
    return blocks(source.get("ipBlocks", ())) or EVERYONE


def _excluded(source: Json) -> Iterator[Peer]:
    yield from map(_of_principal, source.get("notPrincipals", ()))
    yield from map(Peer, source.get("notNamespaces", ()))
    yield from blocks(source.get("notIpBlocks", ()))


def _of_principal(principal: str) -> Peer:
    place, _, account = principal.partition("/sa/")
    namespace = place.partition("/ns/")[2].removesuffix("/*")
    is_named = namespace and ANY not in namespace
    return Peer(namespace if is_named else ANY, account="" if ANY in account else account)
