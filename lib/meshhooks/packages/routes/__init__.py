"""The objects that bring requests for a Package's hosts to its Services.

model -> virtual_service (http_rules), gateway_api (translation), service_entry (what it asks for)
      -> live, matching (what is there for it) -> holding, hosts, inferred_claims (who gets what)
      -> changes (what is written now) -> resolution (where it leads)
"""

from collections.abc import Callable, Sequence
from functools import partial

from meshhooks import Ref
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.gateways import uses_gateway_api
from meshhooks.packages.model import HTTP_ROUTE, ROUTE_KINDS, SERVICE_ENTRY, TLS_ROUTE
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import gateway_api, hosts, service_entry, virtual_service
from meshhooks.packages.routes.changes import outcome, own, unchecked
from meshhooks.packages.routes.holding import claims, endpoints
from meshhooks.packages.routes.inferred_claims import claims_of_unchecked, with_one_holder_each
from meshhooks.packages.routes.model import DesiredObject, Routes
from meshhooks.packages.routes.resolution import resolve, unresolved
from meshhooks.packages.spec import Subject

__all__ = [
    "Routes",
    "asked",
    "claims",
    "claims_of_unchecked",
    "endpoints",
    "for_each",
    "granted",
    "outcome",
    "own",
    "resolve",
    "unchecked",
    "unresolved",
    "with_one_holder_each",
]


def asked(subjects: Sequence[Subject], cluster: Cluster) -> list[Routes]:
    """Work out what the valid Packages ask for. One on which that fails is skipped."""
    valid = [Routes(subject, cluster) for subject in subjects if subject.state == "valid"]
    is_on, stored = uses_gateway_api(cluster.settings), cluster.inventory.by_kind
    kinds = [kind for kind in (HTTP_ROUTE, TLS_ROUTE) if is_on or stored[kind]]
    return for_each(valid, partial(_add_routes, kinds))


def granted(
    every: list[Routes], subjects: Sequence[Subject], cluster: Cluster
) -> dict[Ref, Routes]:
    """Say who gets each host, and add the ServiceEntries."""
    _assign([(each, each.objects) for each in every], ROUTE_KINDS, subjects, cluster)
    every = for_each(every, service_entry.add)
    _assign([(each, each.service_entries) for each in every], (SERVICE_ENTRY,), subjects, cluster)
    return {each.package.ref: each for each in every}


def for_each(every: Sequence[Routes], step: Callable[[Routes], None]) -> list[Routes]:
    """Take one step for each Package, and list those on which it did not fail."""
    passed = []
    for routes in every:
        with routes.subject.case:
            step(routes)
            passed.append(routes)
    return passed


def _add_routes(of_gateway_api: Sequence[str], routes: Routes) -> None:
    virtual_service.add(routes)
    for kind in of_gateway_api:
        gateway_api.add(routes, kind)


def _assign(
    asked: Sequence[tuple[Routes, list[DesiredObject]]],
    kinds: Sequence[str],
    subjects: Sequence[Subject],
    cluster: Cluster,
) -> None:
    """Give each of these objects its grant, among the kinds that compete for the same hosts."""
    places, candidates = [], []
    for routes, listed in asked:
        routed = {host for each in routes.objects if each.observed for host in each.observed.hosts}
        for index, wanted in enumerate(listed):
            places.append((routes, listed, index))
            candidates.append(hosts.Candidate(routes.subject, wanted, wanted.route.host in routed))
    present = [child for kind in kinds for child in cluster.inventory.by_kind[kind]]
    verdicts = hosts.assign(candidates, present, subjects, cluster)
    for position, (grant, findings) in sorted(verdicts.items()):
        routes, listed, index = places[position]
        wanted = listed[index] = listed[index]._replace(grant=grant)
        routes.findings += findings
        for _, reason, _ in findings:
            if reason in (Reason.HostConflict.name, Reason.HostContested.name):
                routes.disputes[wanted.claim] = reason
        if grant == "guest" and wanted.kind in (HTTP_ROUTE, TLS_ROUTE):
            others = [child for child in present if child.has(wanted.claim)]
            listed[index] = gateway_api.as_guest(routes, wanted, others)
