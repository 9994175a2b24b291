"""NetworkPolicies, as a CNI that enforces them would judge a packet."""

from collections.abc import Iterator

from meshhooks.protocol import selectors
from meshhooks.protocol.objects import Json, dig
from meshhooks.traffic import fields
from meshhooks.traffic.fields import Truth, Unknown, all_of, any_of, negated
from meshhooks.traffic.mesh import NAME_LABEL, NETWORK, Mesh, Selecting
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call, Layer, by_rules, unread
from meshhooks.traffic.workloads import ADDRESS, Workload

EGRESS, INGRESS = "egress", "ingress"
PEERS = {EGRESS: "to", INGRESS: "from"}


def judge(mesh: Mesh, call: Call, direction: str) -> Layer:
    """The call's port is the one on the wire."""
    own, other = call[:2] if direction == EGRESS else (call.callee, call.caller)
    if NETWORK in mesh.unread:
        return unread(direction, NETWORK)
    policies = isolating(mesh, own, direction)
    if not policies:
        return Layer(direction, ALLOWED, f"no NetworkPolicy limits the {direction} of {own}")
    if own.is_on_host or other.is_on_host:
        return Layer(direction, DEPENDS, "how the CNI treats hostNetwork pods", policies)

    def matches(policy: Selecting, rule: Json) -> Truth:
        ports, peers = fields.items(rule, "ports"), fields.items(rule, PEERS[direction])
        if ports and not any(_has_port(each, call) for each in ports):
            return False
        return not peers or any_of(_is_peer(mesh, each, policy.namespace, other) for each in peers)

    answers = ((p, path, matches(p, rule)) for p, path, rule in rules(mesh, own, direction))
    port = f"{call.protocol} {call.port}"
    found = by_rules(direction, answers, ALLOWED, f"a rule admits {port}")
    return found or Layer(direction, BLOCKED, f"no rule admits {other} on {port}", policies)


def isolating(mesh: Mesh, pods: Workload, direction: str) -> list[Selecting]:
    def types(spec: Json) -> list[str]:
        usual = ["Ingress", "Egress"] if spec.get(EGRESS) else ["Ingress"]
        return fields.texts(spec, "policyTypes") or usual

    return [each for each in mesh.selecting(NETWORK, pods) if direction.title() in types(each.spec)]


def rules(mesh: Mesh, pods: Workload, direction: str) -> Iterator[tuple[Selecting, str, Json]]:
    for policy in isolating(mesh, pods, direction):
        for index, rule in enumerate(fields.items(policy.spec, direction)):
            yield policy, f"{direction}[{index}]", rule


def port_range(entry: Json, callee: Workload, protocol: str) -> range:
    """Give the ports of an entry of `ports`. A name is looked up in the callee."""
    if (dig(entry, "protocol") or "TCP") != protocol:
        return range(0)
    port, last = dig(entry, "port"), dig(entry, "endPort")
    if port is None:
        return range(1, 65536)
    first = callee.named_ports.get((port, protocol)) if isinstance(port, str) else port
    if not isinstance(first, int):
        return range(0)
    return range(first, (last if isinstance(last, int) else first) + 1)


def _has_port(entry: Json, call: Call) -> bool:
    return call.port in port_range(entry, call.callee, call.protocol)


def _may_hold(cidr: str, host: str) -> Truth:
    return fields.within((), cidr) and Unknown(f"whether the address of {host} is in {cidr}")


def _is_peer(mesh: Mesh, peer: Json, home: str, other: Workload) -> Truth:
    if block := fields.mapping(peer, "ipBlock"):
        cidr = str(block.get("cidr"))
        if other.kind == ADDRESS and not other.addresses:  # a host, which counts as public IPv4
            return cidr == "0.0.0.0/0" or _may_hold(cidr, other.name)
        left_out = any_of(fields.within(other.addresses, c) for c in fields.texts(block, "except"))
        inside = all_of([fields.within(other.addresses, cidr), negated(left_out)])
        if other.kind == ADDRESS:
            return inside
        # Cilium's ranges leave out pods.
        return Unknown(f"whether the CNI counts pods in {cidr}") if inside is True else inside
    if other.kind == ADDRESS:
        return False
    if not selectors.matches(fields.selector(dig(peer, "podSelector")), other.labels):
        return False
    if dig(peer, "namespaceSelector") is None:
        return other.namespace == home
    is_seen = other.namespace in mesh.namespaces or not other.namespace
    return all_of(
        need.holds(mesh.labels_of(other.namespace))
        if is_seen or need.key == NAME_LABEL
        else Unknown(f"the labels of Namespace {other.namespace}, which was not seen")
        for need in fields.selector(peer["namespaceSelector"])
    )
