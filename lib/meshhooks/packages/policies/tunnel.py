"""Keep a caller whom one rule lets into ambient's tunnel from the ports of another.

A NetworkPolicy sees only the tunnel, and an AuthorizationPolicy no labels. So a connection from
pods of any namespace, by their labels, must name the callers that it is not for.
"""

from collections.abc import Collection, Iterator, Sequence

from meshhooks.packages.policies.connections import (
    PROBES,
    TUNNEL_PORT,
    Connection,
    Peer,
    may_overlap,
)
from meshhooks.packages.spec import ANY
from meshhooks.provisional import Finding


def goes_by_labels(connection: Connection) -> bool:
    """Say whether only labels tell its callers from others."""
    peer = connection.peers[0]
    is_by_labels = peer.namespace == ANY and bool(peer.labels) and not peer.account
    return is_by_labels and connection.is_incoming_tcp


def narrowed(
    connection: Connection, others: Sequence[Connection], known: Collection[Peer]
) -> Connection:
    """Leave out of a connection the callers whom `others` let in, and do not give its ports.

    The `known` peers are gateways and Prometheus, which their accounts tell from their neighbours.
    """
    if not goes_by_labels(connection):
        return connection
    excluded = {
        _as_identity(peer, known)
        for other in others
        for peer in _entrants(other, connection)
        if not connection.peers[0].labels <= peer.labels
    }
    return connection._replace(excluded=tuple(sorted(excluded)))


def as_authorized(stored: Connection, authorized: Sequence[Connection]) -> Connection:
    """Take from a NetworkPolicy's rule the ports that the mesh does not give all its callers."""
    return stored if "" in stored.accounts_in(authorized) else stored._replace(ports=(TUNNEL_PORT,))


def shortfalls(connections: Sequence[Connection], known: Collection[Peer]) -> Iterator[Finding]:
    """Warn of each connection that leaves out callers who may have its labels."""
    accounts = {_as_identity(peer, known) for peer in known}
    for connection in connections:
        if lost := [_words(peer) for peer in connection.excluded if peer not in accounts]:
            message = (
                f"{connection.path} admits no caller from {' or '.join(lost)}, since another rule "
                "lets those reach the same pods, and the mesh cannot tell them apart by labels. "
                "Name the callers' remoteNamespace or remoteServiceAccount."
            )
            yield Finding("warning", "CallersNotToldApart", message)


def would_leak(
    connection: Connection,
    authorized: Sequence[Connection],
    admitted: Sequence[Connection],
    known: Collection[Peer],
) -> bool:
    """Say whether its callers, once in the tunnel, would get ports that are not for them.

    `authorized` are the stored rules of the mesh, and `admitted` what NetworkPolicies do or will
    let in.
    """
    for rule in authorized:
        if Peer(ANY) not in rule.peers:
            continue
        for peer in _entrants(connection, rule):
            identity = _as_identity(peer, known)
            is_excluded = any(each.includes(identity) for each in rule.excluded)
            if not is_excluded and not any(_gives(each, peer, rule) for each in admitted):
                return True
    return False


def enters(connection: Connection) -> bool:
    """Say whether a connection lets callers into the tunnel."""
    by_the_tunnel = connection.may_tunnel or not connection.ports
    return connection.is_incoming_tcp and by_the_tunnel and connection.peers[0].cidr not in PROBES


def _entrants(other: Connection, connection: Connection) -> list[Peer]:
    if not enters(other) or not may_overlap(other.pods, connection.pods):
        return []
    is_by_account = any(peer.account for peer in other.peers)
    if other.has_the_ports_of(connection) and not is_by_account:
        return []
    return list(other.peers)


def _gives(admitted: Connection, peer: Peer, rule: Connection) -> bool:
    is_like = admitted.is_incoming_tcp and admitted.pods <= rule.pods
    from_anywhere = (each for each in admitted.peers if each.namespace == ANY and not each.account)
    is_included = any(each.labels <= peer.labels for each in from_anywhere)
    return is_like and is_included and admitted.has_the_ports_of(rule)


def _as_identity(peer: Peer, known: Collection[Peer]) -> Peer:
    """Whoever has a peer's namespace and labels gets into the tunnel, whatever its account."""
    if peer.cidr:
        return Peer(cidr=peer.cidr)
    accounts = (each.account for each in known if each[:2] == peer[:2])
    return Peer(peer.namespace, account=next(accounts, ""))


def _words(peer: Peer) -> str:
    return peer.cidr or ("the mesh" if peer.namespace == ANY else f"the namespace {peer.namespace}")
