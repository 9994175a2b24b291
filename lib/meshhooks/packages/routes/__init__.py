"""The objects that bring requests for a Package's hosts to its Services.

virtual_service, gateway_api, service_entry (what it asks for) -> matching (what is there for it)
    -> hosts (who gets what) -> changes (what is written now) -> resolution (where it leads)
"""

from collections.abc import Callable, Sequence

from meshhooks import Ref
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.gateways import uses_gateway_api
from meshhooks.packages.model import HTTP_ROUTE, ROUTE_KINDS, SERVICE_ENTRY, TLS_ROUTE
from meshhooks.packages.routes import hosts, service_entry, virtual_service
from meshhooks.packages.routes.changes import endpoints, grants, outcome, own, routed, unchecked
from meshhooks.packages.routes.gateway_api import objects as gateway_api
from meshhooks.packages.routes.model import DesiredObject, Routes
from meshhooks.packages.routes.resolution import resolve, unresolved
from meshhooks.packages.spec import Subject

__all__ = [
    "Routes",
    "desired",
    "endpoints",
    "grants",
    "outcome",
    "own",
    "resolve",
    "routed",
    "unchecked",
    "unresolved",
]


def desired(subjects: Sequence[Subject], cluster: Cluster) -> dict[Ref, Routes]:
    """Work out the routes of valid Packages, oldest first. One on which that fails is left out."""
    every = _for_each([Routes(subject, cluster) for subject in subjects], _add_routes)
    _assign([(each, each.objects) for each in every], ROUTE_KINDS, cluster)
    every = _for_each(every, service_entry.add)
    _assign([(each, each.service_entries) for each in every], (SERVICE_ENTRY,), cluster)
    return {each.package.ref: each for each in every}


def _for_each(every: Sequence[Routes], step: Callable[[Routes], None]) -> list[Routes]:
    passed = []
    for routes in every:
        with routes.subject.case:
            step(routes)
            passed.append(routes)
    return passed


def _add_routes(routes: Routes) -> None:
    virtual_service.add(routes)
    for kind in (HTTP_ROUTE, TLS_ROUTE):
        if routes.cluster.inventory.by_kind[kind] or uses_gateway_api(routes.cluster.settings):
            gateway_api.add(routes, kind)


def _assign(
    asked: Sequence[tuple[Routes, list[DesiredObject]]], kinds: Sequence[str], cluster: Cluster
) -> None:
    """Give each of these objects its grant, among the kinds that compete for the same hosts."""
    places = [(routes, listed, index) for routes, listed in asked for index in range(len(listed))]
    claims = [
        hosts.Candidate(routes.package, listed[index], routes.subject.had)
        for routes, listed, index in places
    ]
    present = [child for kind in kinds for child in cluster.inventory.by_kind[kind]]
    for position, (grant, findings) in sorted(hosts.assign(claims, present, cluster).items()):
        routes, listed, index = places[position]
        wanted = listed[index] = listed[index]._replace(grant=grant)
        routes.findings += findings
        if grant == "guest" and wanted.kind in (HTTP_ROUTE, TLS_ROUTE):
            others = [child for child in present if wanted.claim in child.claims]
            listed[index] = gateway_api.as_guest(routes, wanted, others)
