"""The hosts that a Package serves now, and that the settings would move or reserve."""

from collections.abc import Iterator, Sequence

from meshhooks import children
from meshhooks.packages import hostnames, parents
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.gateways import Gateway, Parent
from meshhooks.packages.model import ROUTE_KINDS, SERVICE_ENTRY, TLS_ROUTE, VIRTUAL_SERVICE, Child
from meshhooks.packages.routes.resolution import shut_out
from meshhooks.packages.routes.service_entry import address_of
from meshhooks.packages.spec import Expose, Subject


def elsewhere(subject: Subject, cluster: Cluster) -> Iterator[tuple[Expose, str]]:
    """List each entry that is served elsewhere than the settings say, as it is, and the change."""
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
            yield entry._replace(gateway=gateway, host=host), " and ".join(causes)


def reserved(subject: Subject, cluster: Cluster) -> Iterator[tuple[str, str]]:
    """List each host that it serves and that is reserved, with the name that reserves it."""
    names = cluster.settings["reservedHosts"]
    for child in cluster.inventory.own(subject.package, ROUTE_KINDS) if names else ():
        name = hostnames.first_over(child.hosts[0], names) if child.hosts else ""
        if name and _serves(child, subject, cluster):
            yield child.hosts[0], name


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
    is_same_gateway = place[:2] == asked[:2]
    if is_same_gateway and (asked.listener in ("", place.listener) or cluster.parents.has(asked)):
        return asked
    return Parent(*place[:3], *asked[3:])
