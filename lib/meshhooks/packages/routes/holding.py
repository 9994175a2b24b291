"""Which hosts a Package may hold and does hold, and so how it stands against a rival.

A tenant can write any route, with any marks. So the proof is `status.claims`, which only we write.
It names entries, not hosts, and so outlasts a typo in the settings or in the Gateway.
"""

from collections.abc import Iterator, Sequence
from enum import IntEnum

from meshhooks import Finding, children
from meshhooks.packages import parents
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.gateways import first_over
from meshhooks.packages.model import GUEST, ROUTE_KINDS, Claim
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes.model import DesiredObject, Grant, Route, Routes
from meshhooks.packages.routes.resolution import shut_out
from meshhooks.packages.spec import Subject

MAX_ENTRIES = 200  # of a Package, and so the most hosts that its status lists


class Standing(IntEnum):
    """The lowest wins, and among equals the oldest Package."""

    HOLDER = 0  # it has the route, and the proof
    WITHOUT_ROUTE = 1  # it has the proof: its route was deleted, or is on its way to this host
    SERVING = 2  # it has the route, as after a restore
    MOVING = 3  # its route for this entry has another host as yet
    ADOPTING = 4  # it is offered a route that is not ours
    GUEST = 5
    NEW = 6


def standing(subject: Subject, wanted: DesiredObject) -> Standing:
    observed = wanted.observed
    if wanted.grant == "guest" or (observed and observed.annotation(GUEST)):
        return Standing.GUEST
    is_there = observed is not None and observed.only_claim == wanted.claim
    if observed and is_there and (observed.marked or observed.packageName):
        return Standing.HOLDER if holds(subject, wanted) else Standing.SERVING
    if holds(subject, wanted):
        return Standing.WITHOUT_ROUTE
    if observed and observed.annotation(children.KEY) == wanted.route.key:
        return Standing.MOVING
    return Standing.ADOPTING if is_there else Standing.NEW


def holds(subject: Subject, wanted: DesiredObject) -> bool:
    """Say whether the status shows a host as a Package's. Without `claims`, `endpoints` must do."""
    if wanted.route.entries[0].moves_to:  # its route says which host that is, and may be edited
        return False
    if subject.claims is None:
        is_listed = wanted.route.host in subject.package.status["endpoints"]
        return is_listed and wanted.claim not in subject.lost
    return wanted.route.key in subject.claims


def is_admitted(wanted: DesiredObject, namespace: str, cluster: Cluster) -> bool | None:
    """Say whether its Gateway takes a route, or None if it has yet to say."""
    gateway, host, _ = wanted.route
    if not (gateway.is_kubernetes and wanted.claim[0]):
        return not shut_out(cluster, namespace, wanted.claim)
    if wanted.observed and parents.is_accepted(wanted.observed):
        return True
    if wanted.observed and parents.is_refused(wanted.observed):
        return False
    return cluster.parents.admit(gateway, host, namespace)


def claims(routes: Routes) -> list[str]:
    """List the entries whose hosts a Package holds after this run.

    It gains one when it could serve the host alone, and keeps it until it no longer asks, or a
    rival has the host.
    """
    before, found = routes.subject.claims or (), []
    for wanted in routes.objects:
        key = wanted.route.key
        is_anothers = (
            wanted.grant == "guest" or routes.disputes.get(wanted.claim) == Reason.HostConflict.name
        )
        if not is_anothers and (key in before or _is_gained(routes, wanted)):
            found.append(key)
    return sorted(set(found))


def _is_gained(routes: Routes, wanted: DesiredObject) -> bool:
    subject = routes.subject
    has_it = wanted.grant == "owner" and wanted.claim not in routes.disputes
    had_it = subject.claims is None and standing(subject, wanted) == Standing.HOLDER
    admitted = (has_it or had_it) and is_admitted(wanted, subject.package.namespace, routes.cluster)
    return bool(admitted)


def claimed(subject: Subject, cluster: Cluster) -> Iterator[Claim]:
    """List the hosts that a Package holds by its claims, whatever its spec says."""
    for key in () if subject.is_leaving else subject.claims or ():
        yield claim_of(key, cluster)


def claim_of(key: str, cluster: Cluster) -> Claim:
    """Give the gateway and host that an entry's key stands for under these settings."""
    gateway, host, domain, *_ = *key.split("/"), "", ""
    entry = {"gateway": gateway, "host": host, "domain": domain}
    return cluster.gateways.of(entry).ref, cluster.gateways.host(entry)


def endpoints(subject: Subject, asked: Sequence[DesiredObject], cluster: Cluster) -> list[str]:
    """List the hosts that have a route, in the order of the entries.

    A route that a tenant marks as ours adds none, unless its host is granted.
    """
    own, status = cluster.inventory.own(subject.package, ROUTE_KINDS), subject.package.status
    routed = dict.fromkeys(host for child in own for host in child.hosts[:MAX_ENTRIES])
    granted = [each.route.host for each in asked if each.is_granted]
    before = status["endpoints"] if status["observedGeneration"] else routed
    held = [] if subject.state == "valid" else [host for _, host in claimed(subject, cluster)]
    listed = dict.fromkeys(host for host in (*granted, *before, *held) if host in routed)
    return [host for host in listed if host.isprintable() and len(host) < 254][:MAX_ENTRIES]


def first_grant(routes: Routes, route: Route) -> Grant:
    """Refuse a reserved host. Any other is granted until a rival turns up."""
    if finding := reservation(routes.cluster, routes.package.namespace, route.host):
        routes.findings.append(finding)
        return "lost"
    return "owner"


def reservation(cluster: Cluster, namespace: str, host: str) -> Finding | None:
    """Give the error that a host is reserved, if it is."""
    is_reserved = first_over(host, cluster.settings["reservedHosts"])
    if not is_reserved or host in cluster.kept_hosts.get(namespace, ()):
        return None
    message = f"{host} is reserved by packages.reservedHosts. Use another host."
    return Reason.HostReserved(message)
