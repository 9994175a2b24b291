"""The layer that goes by labels and addresses. All is in the form that the API server stores."""

from collections.abc import Sequence

from meshhooks import Json, dig
from meshhooks.packages.model import NETWORK_POLICY, Child
from meshhooks.packages.ownership import sanitised
from meshhooks.packages.policies.connections import EVERYONE, TUNNEL_PORT, Connection, Peer
from meshhooks.packages.policies.layer import Rule
from meshhooks.packages.spec import ALL_PODS, ANY, Direction, Labels, labels_of

_DIRECTIONS: tuple[Direction, ...] = ("Ingress", "Egress")
_PEERS = {"Ingress": "from", "Egress": "to"}
_NAMESPACE_LABEL = "kubernetes.io/metadata.name"
_TUNNEL = {"protocol": "TCP", "port": TUNNEL_PORT}


class NetworkPolicies:
    kind = NETWORK_POLICY

    def name(self, package: str, pods: Labels) -> str:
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
        shut = {"podSelector": _selector(pods), "policyTypes": list(_DIRECTIONS)}
        return self.with_rules(shut, rules)

    def with_rules(self, spec: Json, rules: Sequence[Rule]) -> Json:
        changed = {key: value for key, value in spec.items() if key not in ("ingress", "egress")}
        for direction, body in rules:
            if direction in spec.get("policyTypes", ()):
                changed.setdefault(direction.lower(), []).append(body)
        return changed

    def rules_in(self, spec: Json) -> list[Rule]:
        return [Rule(way, body) for way in _DIRECTIONS for body in spec.get(way.lower()) or ()]

    def pods_in(self, spec: Json) -> Labels:
        return labels_of(dig(spec, "podSelector", "matchLabels"))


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
