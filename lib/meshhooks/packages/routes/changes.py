"""What is written and deleted for a Package's routes in this run, and which hosts it has."""

from collections.abc import Sequence

from meshhooks import children
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import (
    GUEST,
    RELEASED_BY,
    ROUTE_KINDS,
    SERVICE_ENTRY,
    Child,
    Claim,
    Package,
)
from meshhooks.packages.outcome import Outcome, Write, readiness
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import headers, live, names, surplus
from meshhooks.packages.routes.matching import is_egress
from meshhooks.packages.routes.model import Admitted, DesiredObject, Routes

CONDITION, KINDS = "RoutesReady", (*ROUTE_KINDS, SERVICE_ENTRY)


def outcome(routes: Routes, admitted: Admitted) -> Outcome:
    """Say what to write. A route waits until the policies let its gateway reach the backends."""
    relies_on, waiting = _gate(routes, admitted)
    every = routes.objects + routes.service_entries
    due = [each for each in every if each.is_granted and each.route.key not in waiting]
    writes = [_write(routes, wanted, relies_on.get(wanted.claim, ())) for wanted in due]
    removals = surplus.removals(routes, every, due)
    if len(due) < len(every) or routes.unmatched:
        touched = {child.ref for _, child, *_ in writes if child}
        touched |= {removal.observed.ref for removal in removals}
        staying = [c for c in own(routes.package, routes.cluster) if c.ref not in touched]
        writes += filter(None, map(headers.mending, staying))
    shortfalls = [each for each in routes.findings if each.severity == "error"]
    shortfalls += [each for each in routes.findings if each.reason == Reason.BackendNotOpen.name]
    at_rest = readiness(shortfalls, "Every route is in place.")
    return Outcome(CONDITION, KINDS, at_rest, routes.findings, writes, (), removals, bool(waiting))


def own(package: Package, cluster: Cluster) -> list[Child]:
    """List a Package's routes and their ServiceEntries."""
    found = cluster.inventory.own(package, KINDS)
    return [child for child in found if not is_egress(child, cluster.gateways)]


def grants(routes: Routes) -> str:
    """Say whose each of its hosts is."""
    words = {"owner": "is its own", "guest": "is shared with it", "lost": "is not granted"}
    hosts = {wanted.route.host: wanted.grant for wanted in routes.objects}
    return ", ".join(f"{host} {words.get(grant, 'is withheld')}" for host, grant in hosts.items())


def _gate(routes: Routes, admitted: Admitted) -> tuple[dict[Claim, list[Child]], set[str]]:
    """Return the policies on which each write relies, and the keys of the routes that wait."""
    relies_on: dict[Claim, list[Child]] = {}
    waiting = set()
    if admitted is None:
        return relies_on, set()
    due = [
        each
        for each in routes.objects
        if each.is_granted
        and (not each.observed or children.spec_differs(each.spec, each.observed))
    ]
    in_use = live.destinations(routes) if due else set()
    for wanted in due:
        for destination in live.asked_by(wanted):
            if destination in admitted:
                relies_on.setdefault(wanted.claim, []).extend(admitted[destination])
            elif destination not in in_use:
                waiting.add(wanted.route.key)
                message = (
                    f"The route of {wanted} waits until the policies let that gateway reach "
                    f"the Service {destination.service}. PoliciesReady says how far they are."
                )
                routes.findings.append(Reason.BackendNotOpen(message))
    return relies_on, waiting


def _write(routes: Routes, wanted: DesiredObject, relies_on: Sequence[Child]) -> Write:
    kind, route, claim, spec, grant, observed = wanted
    cluster, package = routes.cluster, routes.package
    if observed:
        name = observed.name
    else:
        name = cluster.inventory.free_name(package, kind, names.of(package, wanted)[0], claim)
    annotations = {
        children.KEY: route.key,
        GUEST: "true" if grant == "guest" else "",
        RELEASED_BY: "",
    }
    desired = children.Desired(cluster.api_versions[kind], kind, name, spec, annotations)
    moves_a_host = observed is not None and observed.spec != spec and observed.only_claim != claim
    return Write(desired, observed, relies_on, moves_a_host)
