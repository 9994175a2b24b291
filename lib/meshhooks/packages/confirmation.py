"""A change of the settings that no Package asked for, and that is large, waits to be confirmed.

Nothing remembers the earlier settings. What they were shows in the objects that are served.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshhooks import Ref, children, records
from meshhooks.packages import parents
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.gateways import Gateway, Parent, first_over
from meshhooks.packages.model import (
    POLICY_KINDS,
    ROUTE_KINDS,
    SERVICE_ENTRY,
    TLS_ROUTE,
    VIRTUAL_SERVICE,
    Child,
    Claim,
)
from meshhooks.packages.policies.stored import DENY
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes.resolution import shut_out
from meshhooks.packages.routes.service_entry import address_of
from meshhooks.packages.settings import Settings
from meshhooks.packages.spec import Expose, Subject

_MOST_AT_ONCE = 3  # Packages


class _Loss(NamedTuple):
    """What one Package would lose. It has one of the last three."""

    subject: Subject
    cause: str  # completes "The settings would", and is the same for all that one change does
    entry: Expose | None = None  # as it is served now
    reserved_host: str = ""
    layer: str = ""


def keep_what_is_served(subjects: list[Subject], cluster: Cluster) -> list[Subject]:
    """Give the Packages as if the settings had not made the changes that wait."""
    losses = list(_opened(subjects, cluster))
    for subject in subjects:
        with subject.case:
            losses += _moved(subject, cluster)
            losses += _reserved(subject, cluster)
    if not losses or cluster.settings.get("confirm") == token(cluster.settings):
        return subjects

    as_served: dict[Ref, dict[str, Expose]] = {}
    for subject, cause, entry, reserved_host, layer in _held(losses, subjects):
        package = subject.package
        if entry:
            as_served.setdefault(package.ref, {})[entry.key] = entry
        elif reserved_host:
            cluster.kept_hosts.setdefault(package.namespace, set()).add(reserved_host)
        else:
            cluster.kept_layers.setdefault(package.namespace, set()).add(layer)
        message = (
            f"The settings would {cause}, which no Package asked for, so it keeps what it has. "
            f"Correct them, or add this line under `packages`: confirm: {token(cluster.settings)}"
        )
        subject.case.add(Reason.ChangeNotConfirmed(message))
    return [_as_served(each, as_served.get(each.package.ref)) for each in subjects]


def token(settings: Settings) -> str:
    """Name all the settings that can make such a change, so that one line confirms no other."""
    policies = settings["policies"]
    hosts = settings["domain"], settings.get("adminDomain"), settings["reservedHosts"]
    gateways = settings["gateways"], settings["clusterDomain"]
    layers = policies["networkPolicies"], policies["authorizationPolicies"]
    scope = policies["enabled"], policies["namespaces"]
    return f"change-{records.digest(hosts, gateways, layers, scope)}"


def _held(losses: Sequence[_Loss], subjects: Sequence[Subject]) -> list[_Loss]:
    """Each large change waits by itself, so that an emergency step can pass one that waits."""
    by_cause: dict[str, list[_Loss]] = {}
    for loss in losses:
        by_cause.setdefault(loss.cause, []).append(loss)
    large = {cause for cause, same in by_cause.items() if _is_large(same)}
    if _is_large([loss for loss in losses if loss.cause not in large]):
        return list(losses)
    # However small a change is, a host that it gives to another would not come back.
    asked = {entry.claim for subject in subjects for entry in subject.spec.expose}
    return [loss for loss in losses if loss.cause in large or _goes_to_another(loss, asked)]


def _goes_to_another(loss: _Loss, asked: set[Claim]) -> bool:
    if loss.entry is None or loss.entry.claim not in asked:
        return False
    return all(entry.claim != loss.entry.claim for entry in loss.subject.spec.expose)


def _as_served(subject: Subject, by_key: dict[str, Expose] | None) -> Subject:
    if not by_key:
        return subject
    expose = [
        entry._replace(gateway=kept.gateway, host=kept.host, moves_to=entry.claim)
        if (kept := by_key.get(entry.key))
        else entry
        for entry in subject.spec.expose
    ]
    return subject._replace(spec=subject.spec._replace(expose=expose))


def _is_large(losses: Sequence[_Loss]) -> bool:
    packages = {loss.subject.package.ref for loss in losses}
    return len(packages) > _MOST_AT_ONCE and len({ref.namespace for ref in packages}) > 1


def _opened(subjects: Sequence[Subject], cluster: Cluster) -> Iterator[_Loss]:
    settings = cluster.settings["policies"]
    for kind in (each for each in POLICY_KINDS if cluster.inventory.by_kind[each]):
        for subject in subjects:
            package = subject.package
            namespace = package.namespace
            if cluster.has_layer(namespace, kind) or namespace == settings["rootNamespace"]:
                continue
            own = cluster.inventory.own(package, (kind,))
            if any(child.annotation(children.KEY) == DENY and not child.deleting for child in own):
                is_named = namespace in settings["namespaces"]["exclude"]
                where = namespace if is_named else "its namespace"
                yield _Loss(subject, f"take the default deny from {where}", layer=kind)


def _moved(subject: Subject, cluster: Cluster) -> Iterator[_Loss]:
    """List the entries that are served elsewhere than the settings say."""
    by_key: dict[str, list[Child]] = {}
    for child in cluster.inventory.own(subject.package, (*ROUTE_KINDS, SERVICE_ENTRY)):
        by_key.setdefault(child.annotation(children.KEY), []).append(child)
    for entry in subject.spec.expose:
        own = by_key.pop(entry.key, ())
        if all(_is_in_place(child, entry) for child in own):
            continue
        routes = [child for child in own if _serves(child, subject, cluster, entry.gateway)]
        if not routes:
            continue
        address = next((address_of(child) for child in own if child.kind == SERVICE_ENTRY), "")
        host = routes[0].hosts[0]
        gateway, causes = _as_stored(entry.gateway, routes, address, cluster)
        if host != entry.host:
            old, new = (each.removeprefix(f"{entry.short_host}.") for each in (host, entry.host))
            causes.insert(0, f"move hosts from the domain {old} to {new}")
        if causes:
            yield _Loss(subject, " and ".join(causes), entry._replace(gateway=gateway, host=host))


def _reserved(subject: Subject, cluster: Cluster) -> Iterator[_Loss]:
    """List the hosts that it serves and that the settings reserve."""
    names = cluster.settings["reservedHosts"]
    for child in cluster.inventory.own(subject.package, ROUTE_KINDS) if names else ():
        name = first_over(child.hosts[0], names) if child.hosts else ""
        if name and _serves(child, subject, cluster):
            yield _Loss(subject, f"reserve {name}", reserved_host=child.hosts[0])


def _is_in_place(child: Child, entry: Expose) -> bool:
    """A quick test, which spares most runs the rest."""
    gateway = entry.gateway
    if child.kind == SERVICE_ENTRY:
        return address_of(child) == gateway.address
    is_there = child.hosts == [entry.host] and child.gateways == [gateway.ref]
    is_istios = child.kind == VIRTUAL_SERVICE
    return is_there and is_istios and ("tls" in child.spec) == gateway.passthrough


def _serves(child: Child, subject: Subject, cluster: Cluster, asked: Gateway | None = None) -> bool:
    """Say whether a route has requests to lose. One whose host was edited by hand has none."""
    status = subject.package.status
    if child.kind == SERVICE_ENTRY or not child.marked or child.deleting or len(child.hosts) != 1:
        return False
    if status["phase"] and child.hosts[0] not in status["endpoints"]:
        return False
    if child.kind != VIRTUAL_SERVICE:
        return bool(child.parents) and not parents.is_refused(child)
    claim, known = child.only_claim, cluster.istio_gateways
    if claim is None or (asked and claim[0] not in known and asked.ref in known):
        return False
    return not shut_out(cluster, child.namespace, claim)


def _as_stored(
    asked: Gateway, routes: Sequence[Child], address: str, cluster: Cluster
) -> tuple[Gateway, list[str]]:
    """Read a gateway back from its routes, and say what the settings would change of it."""
    stored, causes = asked, []
    for route in routes:
        if route.kind == VIRTUAL_SERVICE:
            [ref] = route.gateway_refs
            is_all_istios = len(routes) == 1 and asked.api == "istio"
            stored = _of_istio(stored, ref, address if is_all_istios else "")
            stored = stored._replace(passthrough="tls" in route.spec)
        else:
            stored = stored._replace(
                parent=_parent(asked.parent, route, cluster), passthrough=route.kind == TLS_ROUTE
            )
            if asked.api == "istio":
                stored = stored._replace(api="both" if len(routes) > 1 else "gateway-api")

    if stored.ref != asked.ref:
        causes.append(f"move hosts from the Gateway {stored.ref} to {asked.ref}")
    elif stored.address != asked.address:
        causes.append(f"move hosts from the Service {stored.address} to {asked.address}")
    if stored.parent != asked.parent:
        old, new = ("/".join(filter(None, each.parent[:3])) for each in (stored, asked))
        causes.append(f"move hosts from the Gateway {old} to {new}")
    if stored.passthrough != asked.passthrough:
        causes.append(f"change whether the gateway {asked.name} passes TLS through")
    return stored._replace(is_as_stored=stored != asked), causes


def _of_istio(gateway: Gateway, ref: str, address: str) -> Gateway:
    gateway = gateway._replace(ref=ref, namespace=ref.partition("/")[0])
    if ".svc." not in address:
        return gateway
    service, usual = address.partition(".")[0], gateway.address.partition(".")[0]
    return gateway._replace(
        address=address,
        pod_labels={"app": service} if gateway.pod_labels == {"app": usual} else gateway.pod_labels,
        account=service if gateway.account == usual else gateway.account,
    )


def _parent(asked: Parent, route: Child, cluster: Cluster) -> Parent:
    first = route.parents[0]
    place = Parent(first["namespace"], first["name"], first["listener"])
    has_listener = asked.listener in ("", place.listener) or cluster.parents.attached(asked)
    if place[:2] == asked[:2] and has_listener:
        return asked
    return Parent(*place[:3], *asked[3:])
