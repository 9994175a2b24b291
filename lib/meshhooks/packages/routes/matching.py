"""Which object serves each host. Besides our own, it may be UDS Core's or one handed over."""

from collections.abc import Callable, Hashable
from operator import attrgetter

from meshhooks import Json, children
from meshhooks.packages.gateways import Gateways
from meshhooks.packages.model import RELEASED_BY, SERVICE_ENTRY, TAKE_OVER, Child, Package
from meshhooks.packages.ownership import is_ahead, owns, sanitised
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import live
from meshhooks.packages.routes.model import DesiredObject, Routes


def match(routes: Routes, kind: str, desired: list[DesiredObject]) -> list[DesiredObject]:
    """Pair each with an object: by key, then by gateway and host, then by name.

    The Package's other objects of the kind go into `routes.unmatched`.
    """
    package, cluster = routes.package, routes.cluster
    candidates = [
        child
        for child in cluster.inventory.candidates(package, kind)
        if not child.annotation(children.FEATURE) and not is_egress(child, cluster.gateways)
    ]
    unmatched = [child for child in candidates if owns(package, child)]
    others = len(candidates) - len(unmatched)
    desired = _pair(package, desired, unmatched, _key_of, lambda wanted: wanted.route.key)
    if others:
        ownerless = [c for c in candidates if not c.packageName and not owns(package, c)]
        unmatched += [child for child in ownerless if _is_on_offer(package, child, desired)]
        desired = [_refuse_wider_offers(routes, each, ownerless) for each in desired]
    if not unmatched:
        return desired

    def name_of(child: Child) -> str | None:
        return child.name if child.marked and not is_ahead(package, child) else None

    def usual_name(wanted: DesiredObject) -> str:
        return uds_names(package, wanted)[0]

    desired = _pair(package, desired, unmatched, attrgetter("only_claim"), attrgetter("claim"))
    # An object that is no longer wanted is changed in place. Adoption never changes a host.
    desired = _pair(package, desired, unmatched, name_of, usual_name)
    desired = _pair(
        package,
        desired,
        unmatched,
        lambda child: None if child.marked else (child.name, *child.hosts),
        lambda wanted: (usual_name(wanted), wanted.route.host),
    )
    routes.unmatched += unmatched
    return [_refuse_another_domain(routes, each, unmatched) for each in desired]


def is_egress(child: Child, gateways: Gateways) -> bool:
    """UDS Core's egress ServiceEntries have the same owner, but point at no ingress gateway."""
    if child.marked or child.kind != SERVICE_ENTRY or not child.packageName:
        return False
    endpoints = live.mappings(child.spec, "endpoints")
    return not any(gateways.is_ingress(str(each.get("address"))) for each in endpoints)


def _pair(
    package: Package,
    desired: list[DesiredObject],
    unmatched: list[Child],
    of_child: Callable[[Child], Hashable],
    of_wanted: Callable[[DesiredObject], Hashable],
) -> list[DesiredObject]:
    """Give each that has no object the best one that agrees, and take that off `unmatched`."""
    index: dict[Hashable, list[Child]] = {}
    for child in unmatched:
        index.setdefault(of_child(child), []).append(child)
    paired, used = [], set()
    for wanted in desired:
        if not wanted.observed and (found := index.get(of_wanted(wanted))):
            best = found[0] if len(found) == 1 else _best(package, wanted, found)
            found.remove(best)
            used.add(best.name)
            wanted = wanted._replace(observed=best)
        paired.append(wanted)
    unmatched[:] = [child for child in unmatched if child.name not in used]
    return paired


def _best(package: Package, wanted: DesiredObject, found: list[Child]) -> Child:
    name = uds_names(package, wanted)[0]
    return max(
        found, key=lambda c: (c.only_claim == wanted.claim, bool(c.packageName), c.name == name)
    )


def _key_of(child: Child) -> str | None:
    return child.annotation(children.KEY) if child.marked else None


def _is_on_offer(package: Package, child: Child, desired: list[DesiredObject]) -> bool:
    if package.name in (child.annotation(TAKE_OVER), child.annotation(RELEASED_BY)):
        return any(child.only_claim == wanted.claim for wanted in desired)
    # Our own, whose owner reference was removed. A copy looks the same, so it must fill a gap.
    gaps = [wanted for wanted in desired if wanted.observed is None]
    return child.marked and any(
        child.only_claim == gap.claim or child.name == uds_names(package, gap)[0] for gap in gaps
    )


def _refuse_wider_offers(
    routes: Routes, wanted: DesiredObject, ownerless: list[Child]
) -> DesiredObject:
    for child in ownerless:
        offered = child.annotation(TAKE_OVER) == routes.package.name
        if offered and not child.only_claim and child.has(wanted.claim):
            message = (
                f"{child.ref} serves other hosts or gateways too, which would lose their traffic. "
                "Split it first."
            )
            routes.findings.append(Reason.TakeOverRefused(message))
            wanted = wanted if wanted.observed else wanted.withheld()
    return wanted


def _refuse_another_domain(
    routes: Routes, wanted: DesiredObject, unmatched: list[Child]
) -> DesiredObject:
    if wanted.observed:
        return wanted
    written = wanted.route.entries[0].short_host
    start = "" if written == "." else f"{written}."
    for child in unmatched:
        if child.marked or not child.hosts or child.name not in uds_names(routes.package, wanted):
            continue
        if child.hosts[0].startswith(start):
            message = (
                f"{child.ref} serves {child.hosts[0]}, but the settings give {wanted.route.host}, "
                "so it is not adopted. "
                "Set packages.domain and packages.adminDomain to what UDS Core used."
            )
            routes.findings.append(Reason.DomainMismatch(message))
            wanted = wanted.withheld()
    return wanted


def uds_names(package: Package, wanted: DesiredObject) -> list[str]:
    """Name the objects that UDS Core makes of a route's entries. A new one takes the first."""
    names = []
    for entry in (each.written for each in wanted.route.entries):
        gateway = entry.get("gateway", "tenant")
        host = "root-domain" if entry["host"] == "." else entry["host"]
        if wanted.kind == SERVICE_ENTRY:
            return [sanitised(package.name, gateway, host)]
        names.append(sanitised(package.name, gateway, *_end_of_name(entry, host)))
    return names


def _end_of_name(entry: Json, host: str) -> list[object]:
    if entry.get("description"):
        return [entry["description"]]
    matches = entry.get("match", entry.get("advancedHTTP", {}).get("match", ()))
    backend = entry if "service" in entry else (entry.get("backends") or [entry])[0]
    port = int(backend["port"]) if "port" in backend else "undefined"
    service = backend.get("service", "undefined")
    return [host, port, service, *(match.get("name", "") for match in matches)]
