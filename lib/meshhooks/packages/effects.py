"""The hosts and connections that a plan changes, from the routes and policies before and after."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from meshhooks import Comparison, Effect, Ref, children
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.egress.model import grants_in
from meshhooks.packages.login.guards import Guards, Use
from meshhooks.packages.model import (
    AUTHORIZATION_POLICY,
    NAME_LABEL,
    PACKAGE_API,
    POLICY_KINDS,
    ROUTE_KINDS,
    Child,
)
from meshhooks.packages.policies.connections import Connection
from meshhooks.packages.policies.layers import Layer, Layers
from meshhooks.packages.policies.stored import DENY, is_allow_all, is_at_waypoint, is_edited
from meshhooks.packages.policies.wording import sentences
from meshhooks.packages.reasons import EffectKind
from meshhooks.packages.settings import egress_namespaces
from meshhooks.packages.spec import ALL_PODS, Labels

ALL_ELSE = "every connection that no policy of its namespace allows"
_LINGERS = (
    "only a NetworkPolicy refuses it, so pods that are talking can go on until the caller restarts"
)


class Served(NamedTuple):
    gateway: str  # or several
    owner: Ref  # a Package, or else the route itself


class Allowed(NamedTuple):
    package: Ref
    words: str  # `ALL_ELSE` stands for its default deny


def effects(plan: Comparison) -> Iterator[Effect]:
    """Compare the hosts and the connections of two states of the cluster."""
    before, after = Cluster(plan.before, plan.settings), Cluster(plan.after, plan.settings)
    yield from _of_hosts(before, after)
    had, has = _remote_hosts(before), _remote_hosts(after)
    yield from (Effect(EffectKind.opened, *each) for each in sorted(has - had))
    yield from (Effect(EffectKind.closed, *each) for each in sorted(had - has))
    old, new = _connections(before), _connections(after)
    guarded, was_guarded = (
        {each.package.namespace for each in state if each.words == ALL_ELSE} for state in (new, old)
    )
    for package, words in sorted(new.keys() - old.keys()):
        if words != ALL_ELSE:
            yield Effect(EffectKind.opened, package, words)
        elif package.namespace not in was_guarded:
            yield Effect(EffectKind.closed, package, words)
    by_labels = _by_labels(new)
    for package, words in sorted(old.keys() - new.keys()):
        if words == ALL_ELSE and package.namespace not in guarded:
            yield Effect(EffectKind.opened, package, words, "its default deny goes")
        elif words != ALL_ELSE and package.namespace in guarded:
            revoked, home = old[Allowed(package, words)], package.namespace
            has_mesh = after.has_layer(home, AUTHORIZATION_POLICY)
            lingers = revoked and _lingers(revoked, by_labels.get(home, ()), has_mesh=has_mesh)
            yield Effect(EffectKind.closed, package, words, _LINGERS if lingers else "")


def _by_labels(state: Mapping[Allowed, Connection | None]) -> dict[str, list[Connection]]:
    """List by namespace the connections that pick callers by labels, as the mesh sees them."""
    found: dict[str, list[Connection]] = {}
    for (package, _), each in state.items():
        if each and each.is_incoming_tcp and each.peers[0].labels:
            callers = (each.peers[0]._replace(labels=ALL_PODS),)
            found.setdefault(package.namespace, []).append(each._replace(peers=callers))
    return found


def _lingers(revoked: Connection, by_labels: Sequence[Connection], *, has_mesh: bool) -> bool:
    """Only the callee's AuthorizationPolicies judge a call in a tunnel that is already open."""
    if revoked.peers[0].cidr or revoked.protocols == ("UDP",) or not revoked.may_tunnel:
        return False
    return revoked.direction == "Egress" or not has_mesh or any(map(revoked.overlaps, by_labels))


def _of_hosts(before: Cluster, after: Cluster) -> Iterator[Effect]:
    old, new = _hosts(before), _hosts(after)
    had_login, has_login = _with_login(before), _with_login(after)
    for host in sorted((had_login ^ has_login) & old.keys() & new.keys()):
        kind = EffectKind.closed if host in has_login else EffectKind.opened
        yield Effect(kind, new[host][0].owner, f"requests for {host} with no login")
    for host in sorted(old.keys() | new.keys()):
        if host not in new:
            yield Effect(EffectKind.lost, old[host][0].owner, host)
        elif host not in old:
            yield Effect(EffectKind.gained, new[host][0].owner, host)
        elif old[host] != new[host]:
            note = f"from {_where(old[host])} to {_where(new[host])}"
            yield Effect(EffectKind.moved, new[host][0].owner, host, note)


def _with_login(cluster: Cluster) -> set[str]:
    return {Use.of(policy).host for policy in Guards(cluster).ours.values()}


def _where(served: Sequence[Served]) -> str:
    return " and ".join(f"{each.owner} on {each.gateway}" for each in served)


def _hosts(cluster: Cluster) -> dict[str, list[Served]]:
    """List the hosts that have a route on a gateway, whoever wrote it."""
    found: dict[str, set[Served]] = {}
    for kind in ROUTE_KINDS:
        for route in cluster.inventory.by_kind[kind]:
            refs = sorted(ref for ref in route.gateway_refs if not ref.endswith("/mesh"))
            for host in route.hosts if refs and not route.is_of_egress else ():
                found.setdefault(host, set()).add(Served(" and ".join(refs), _owner(route)))
    return {host: sorted(served) for host, served in found.items()}


def _remote_hosts(cluster: Cluster) -> set[Allowed]:
    """List whom the shared policies admit."""
    found, homes = set(), egress_namespaces(cluster.settings)
    policies = (each for each in cluster.of_egress if each.kind == AUTHORIZATION_POLICY)
    for child in (each for each in policies if each.namespace in homes):
        for namespace, name, port, protocol, account, selector in grants_in(child):
            pods = f"its pods with {selector}" if selector else "all its pods"
            host = child.annotation(children.KEY) + (f", as the account {account}" * bool(account))
            package = Ref(PACKAGE_API, "Package", namespace, name)
            found.add(Allowed(package, f"{pods} may reach {host}, on {protocol} {port}"))
    return found


def _connections(cluster: Cluster) -> dict[Allowed, Connection | None]:
    """List what the Packages' policies allow, one peer and one port at a time."""
    by_owner: dict[Ref, list[Child]] = {}
    for kind in POLICY_KINDS:
        for child in cluster.inventory.by_kind[kind]:
            if _is_of_pods(child):
                by_owner.setdefault(_owner(child), []).append(child)
    layers = Layers(cluster.settings["policies"]["trustDomain"])
    return {
        Allowed(package, words): connection
        for package, policies in by_owner.items()
        for words, connection in _allowed(policies, package.namespace, layers)
    }


def _is_of_pods(child: Child) -> bool:
    """Those at a waypoint only repeat the rules of the pods."""
    return child.marked and not is_allow_all(child) and not is_at_waypoint(child)


def _allowed(
    policies: Sequence[Child], namespace: str, layers: Layers
) -> Iterator[tuple[str, Connection | None]]:
    if any(child.annotation(children.KEY) == DENY for child in policies):
        yield ALL_ELSE, None
    yield from ((f"whatever the edited {c.ref} allows", None) for c in policies if is_edited(c))
    network, mesh = (_stored(policies, layer) for layer in (layers.network, layers.mesh))
    for connection in network or mesh:
        for each in _with_accounts(connection, mesh if network else ()):
            yield from sentences(each, namespace)


def _stored(policies: Sequence[Child], layer: Layer) -> list[Connection]:
    """Leave out what an object only repeats from a wider one."""
    found = [
        layer.connection(rule, layer.pods_in(child.spec), child.namespace)
        for child in policies
        if child.kind == layer.kind and not is_edited(child)
        for rule in layer.rules_in(child.spec)
    ]
    selectors: dict[object, list[Labels]] = {}
    for each in found:
        selectors.setdefault(each.key, []).append(each.pods)
    return [each for each in found if not any(pods < each.pods for pods in selectors[each.key])]


def _with_accounts(connection: Connection, mesh: Sequence[Connection]) -> list[Connection]:
    """Only the mesh's rules know a caller's account."""
    *others, peer = connection.peers
    with_each = [(*others, peer._replace(account=each)) for each in connection.accounts_in(mesh)]
    return [connection._replace(peers=peers) for peers in with_each] or [connection]


def _owner(child: Child) -> Ref:
    if name := child.label(NAME_LABEL):
        return Ref(PACKAGE_API, "Package", child.namespace, name)
    return child.ref._replace(uid="")
