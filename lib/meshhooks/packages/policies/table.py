"""Connections in words, for previews."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from meshhooks.packages.policies.connections import PROBES, Connection, Peer
from meshhooks.packages.policies.layers import Layers
from meshhooks.packages.policies.member import Member
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import ANY, Labels

_HEAD = ("Its pods", "", "The other end", "Ports")
_VERBS = {"Ingress": "are reached by", "Egress": "may reach"}


def describe(members: Sequence[Member], around: Surroundings) -> None:
    """Give each Package its table of connections, and warn of calls that nobody admits."""
    by_namespace: dict[str, list[Connection]] = {}
    asking = [(member, member.requested.connections) for member in members if member.requested]
    for member, connections in asking:
        by_namespace.setdefault(member.package.namespace, []).extend(connections)
    for member, connections in asking:
        case, namespace = member.subject.case, member.package.namespace
        case.details = tuple(_table(connections, namespace, around))
        for message in _unadmitted(namespace, connections, by_namespace):
            case.add(Reason.CallNotAdmitted(message))


def sentences(connection: Connection, namespace: str) -> Iterator[str]:
    """Word a connection, with a sentence for each peer and port."""
    own = f"its pods with {_labels(connection.pods)}" if connection.pods else "all its pods"
    ends = product(_peers(connection, namespace), _ports(connection) or ["all ports"])
    for peer, port in ends:
        yield f"{own} {_VERBS[connection.direction]} {peer}{_account(connection)}, on {port}"


def _table(connections: Sequence[Connection], namespace: str, around: Surroundings) -> list[str]:
    rows = [_HEAD]
    for each in sorted(_as_enforced(connections, namespace, around.layers), key=_is_outgoing):
        other = ", or ".join(_peers(each, namespace)) + _account(each)
        ports = ", ".join(_ports(each)) or "all"
        rows.append((_labels(each.pods) or "all", _VERBS[each.direction], other, ports))
    if not around.settings["networkPolicies"]:
        rows.append(("all", _VERBS["Egress"], "anything", "all"))
    widths = [max(len(row[column]) for row in rows) for column in range(len(_HEAD))]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in dict.fromkeys(rows)]
    return [*lines, "These policies allow nothing else. Any others in the namespace add to them."]


def _as_enforced(
    connections: Sequence[Connection], namespace: str, layers: Layers
) -> Iterator[Connection]:
    """With one layer off, only what the other can tell is in force."""
    on = layers.on_in(namespace)
    if len(on) == len(layers.both):
        yield from connections
        return
    for layer, each in product(on, connections):
        if rule := layer.rule(each, namespace):
            yield layer.connection(rule, each.pods, namespace)


def _is_outgoing(connection: Connection) -> bool:
    return connection.direction == "Egress"


def _unadmitted(
    namespace: str, own: Sequence[Connection], by_namespace: Mapping[str, Sequence[Connection]]
) -> Iterator[str]:
    """Word a warning for each call to a namespace whose Packages do not admit it."""
    for call in own:
        callee = call.peers[0]
        theirs = callee.namespace
        if call.origin != "allow" or not _is_outgoing(call):
            continue
        if theirs == namespace or theirs not in by_namespace:
            continue
        arriving = Connection("Ingress", (Peer(namespace, call.pods),), (), call.protocols)
        arriving = arriving._replace(pods=callee.labels)
        doors = [door for door in by_namespace[theirs] if door.overlaps(arriving)]
        closed = [p for p in call.ports if not any(p in (door.ports or [p]) for door in doors)]
        if closed or not doors:
            ports = f" on port {', '.join(map(str, closed))}" if closed else ""
            yield (
                f"It may call the namespace {theirs}{ports}, but no Package there admits that. "
                f"Have one allow Ingress with remoteNamespace: {namespace}."
            )


def _peers(connection: Connection, home: str) -> list[str]:
    return list(dict.fromkeys(_peer(peer, home) for peer in connection.peers))


def _peer(peer: Peer, home: str) -> str:
    if peer.but:
        return "any address but the cloud's metadata"
    if peer.cidr:
        return "the kubelet's probes" if peer.cidr in PROBES else peer.cidr
    place = {ANY: "any namespace", home: "its own namespace"}.get(peer.namespace, peer.namespace)
    return f"{_labels(peer.labels) or 'any pod'} in {place}"


def _account(connection: Connection) -> str:
    account = connection.peers[-1].account
    return f", as the account {account}" if account else ""


def _ports(connection: Connection) -> list[str]:
    ends = product(connection.protocols, connection.ports or ["all"])
    return [f"{protocol} {port}" for protocol, port in ends]


def _labels(labels: Labels) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels))
