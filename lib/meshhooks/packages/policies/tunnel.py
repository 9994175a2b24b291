"""Keep a caller whom one rule lets into ambient's tunnel from the ports of another.

A NetworkPolicy sees only the tunnel, and an AuthorizationPolicy no labels. So a connection from
pods of any namespace, by their labels, must name the callers that it is not for.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

from meshhooks import Finding
from meshhooks.packages.policies.connections import PROBES, TUNNEL_PORT, Connection, Peer
from meshhooks.packages.policies.layers import Layer, Rule, is_allow, targets_in
from meshhooks.packages.policies.requested import Requested
from meshhooks.packages.policies.stored import is_allow_all
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import ANY, Labels, may_overlap


class Tunnel:
    """Who gets into the tunnels of one namespace's pods, now or once its policies are as asked."""

    def __init__(self, namespace: str, requested: Sequence[Requested], around: Surroundings):
        self._namespace, self._requested, self._around = namespace, requested, around
        self._network, self._mesh = around.layers.network, around.layers.mesh

    def narrowed(self, connection: Connection) -> Connection:
        """Leave out of a connection the callers whom others let in, and do not give its ports."""
        if not goes_by_labels(connection):
            return connection
        excluded = {
            self._as_identity(peer)
            for other in self._admitted
            for peer in _entrants(other, connection)
            if not connection.peers[0].labels <= peer.labels
        }
        return connection._replace(excluded=tuple(sorted(excluded)))

    def shortfalls(self, connections: Sequence[Connection]) -> Iterator[Finding]:
        """Warn of each narrowed connection that leaves out callers who may have its labels."""
        for connection in (each for each in connections if each.excluded):
            if lost := [_words(peer) for peer in connection.excluded if not peer.account]:
                message = (
                    f"{connection.path} admits no caller from {' or '.join(lost)}, since another "
                    "rule lets those reach the same pods, and the mesh cannot tell them apart by "
                    "labels. Name the callers' remoteNamespace or remoteServiceAccount."
                )
                yield Reason.CallersNotToldApart(message)

    def would_leak(self, connection: Connection) -> bool:
        """Say whether a NetworkPolicy must wait for the mesh to keep this caller to its ports."""
        if not _enters(connection) or not self._is_shut(connection):
            return False
        if not any(pods <= connection.pods for pods, _ in self._mesh_objects):
            return True
        return any(
            not self._is_meant(peer, rule)
            for rule in self._authorized
            if Peer(ANY) in rule.peers
            for peer in _entrants(connection, rule)
        )

    def _is_shut(self, connection: Connection) -> bool:
        rule = self._network.rule(connection, self._namespace)
        return any(
            may_overlap(pods, connection.pods) and rule not in rules
            for pods, rules in self._network_objects
        )

    def _is_meant(self, peer: Peer, rule: Connection) -> bool:
        """Say whether a rule of the mesh that names no caller leaves this one out, or is for it."""
        if any(each.includes(self._as_identity(peer)) for each in rule.excluded):
            return True
        return any(
            each.namespace == ANY and not each.account and each.labels <= peer.labels
            for other in self._admitted
            if other.is_incoming_tcp and other.pods <= rule.pods and other.has_the_ports_of(rule)
            for each in other.peers
        )

    def _as_identity(self, peer: Peer) -> Peer:
        """Whoever has a peer's namespace and labels gets into the tunnel, whatever its account.

        Only gateways, waypoints and Prometheus are known to have one account.
        """
        if peer.cidr:
            return Peer(cidr=peer.cidr)
        gateways = (gateway for each in self._requested for gateway in each.gateways)
        waypoints = (each.peer for each in self._around.waypoints.running_in(peer.namespace))
        known = (*gateways, *waypoints, *self._around.scrape.peers)
        accounts = (each.account for each in known if each[:2] == peer[:2])
        return Peer(peer.namespace, account=next(accounts, ""))

    @cached_property
    def _admitted(self) -> list[Connection]:
        """The connections that are requested, and those that are only stored."""
        network, namespace = self._network, self._namespace
        admitted = [each for requested in self._requested for each in requested.connections]
        selectors: dict[object, list[Labels]] = {}
        for each in admitted:
            as_stored = network.connection(network.rule(each, namespace), each.pods, namespace)
            selectors.setdefault(as_stored.key, []).append(each.pods)
        for each in self._connections(network, self._network_objects):
            if not any(pods <= each.pods for pods in selectors.get(each.key, ())):
                # Its callers have its ports only if the mesh asks for no account.
                has_its_ports = "" in each.accounts_in(self._authorized)
                admitted.append(each if has_its_ports else each._replace(ports=(TUNNEL_PORT,)))
        return admitted

    @cached_property
    def _authorized(self) -> list[Connection]:
        return self._connections(self._mesh, self._mesh_objects)

    @cached_property
    def _network_objects(self) -> list[tuple[Labels, list[Rule]]]:
        return self._in_force(self._network)

    @cached_property
    def _mesh_objects(self) -> list[tuple[Labels, list[Rule]]]:
        return self._in_force(self._mesh)

    def _in_force(self, layer: Layer) -> list[tuple[Labels, list[Rule]]]:
        inventory = self._around.cluster.inventory
        return [
            (layer.pods_in(child.spec), layer.rules_in(child.spec))
            for child in inventory.in_namespace(layer.kind, self._namespace)
            if inventory.package_named_by(child) and not child.is_dry_run
            if is_allow(child.spec) and not is_allow_all(child) and not targets_in(child.spec)
        ]

    def _connections(
        self, layer: Layer, objects: Sequence[tuple[Labels, list[Rule]]]
    ) -> list[Connection]:
        home = self._namespace
        return [layer.connection(rule, pods, home) for pods, rules in objects for rule in rules]


def goes_by_labels(connection: Connection) -> bool:
    """Say whether it is from pods of any namespace, by their labels alone."""
    peer = connection.peers[0]
    is_by_labels = peer.namespace == ANY and bool(peer.labels) and not peer.account
    return is_by_labels and connection.is_incoming_tcp


def _enters(connection: Connection) -> bool:
    if connection.is_of_a_waypoint:
        return False
    by_the_tunnel = connection.may_tunnel or not connection.ports
    return connection.is_incoming_tcp and by_the_tunnel and connection.peers[0].cidr not in PROBES


def _entrants(other: Connection, connection: Connection) -> Sequence[Peer]:
    """List whom `other` lets in to the pods of a connection, without giving them its ports."""
    if not _enters(other) or not may_overlap(other.pods, connection.pods):
        return ()
    is_by_account = any(peer.account for peer in other.peers)
    return () if other.has_the_ports_of(connection) and not is_by_account else other.peers


def _words(peer: Peer) -> str:
    return peer.cidr or ("the mesh" if peer.namespace == ANY else f"the namespace {peer.namespace}")
