"""Connections in words, for previews."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product

from meshhooks.packages.policies.connections import PROBES, Connection, Peer
from meshhooks.packages.policies.member import Member
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import ANY, Labels

_VERBS = {"Ingress": "are reached by", "Egress": "may reach"}


def warn_of_unadmitted(members: Sequence[Member]) -> None:
    """Warn of calls that nobody admits."""
    by_namespace: dict[str, list[Connection]] = {}
    asking = [(member, member.requested.connections) for member in members if member.requested]
    for member, connections in asking:
        by_namespace.setdefault(member.package.namespace, []).extend(connections)
    for member, connections in asking:
        case, namespace = member.subject.case, member.package.namespace
        for message in _unadmitted(namespace, connections, by_namespace):
            case.add(Reason.CallNotAdmitted(message))


def sentences(connection: Connection, namespace: str) -> Iterator[tuple[str, Connection]]:
    """Word a connection, with a sentence for each peer and port, and the part that it is about."""
    own = f"its pods with {_labels(connection.pods)}" if connection.pods else "all its pods"
    verb, account = _VERBS[connection.direction], _account(connection)
    ends = product(connection.peers, connection.protocols or [""], connection.ports or [0])
    for peer, protocol, port in ends:
        on = f"{protocol} {port or 'all'}" if protocol else "all ports"
        part = connection._replace(
            peers=(peer,), protocols=(protocol,) if protocol else (), ports=(port,) if port else ()
        )
        yield f"{own} {verb} {_peer(peer, namespace)}{account}, on {on}", part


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


def _labels(labels: Labels) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels))
