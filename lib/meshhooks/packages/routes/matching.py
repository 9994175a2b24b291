"""Which object serves each host. Besides our own, it may be UDS Core's or one handed over."""

from collections.abc import Callable

from meshhooks.packages.gateways import Gateways
from meshhooks.packages.model import RELEASED_BY, SERVICE_ENTRY, TAKE_OVER, Child, Package
from meshhooks.packages.ownership import is_ahead, owns
from meshhooks.packages.routes import names
from meshhooks.packages.routes.model import DesiredObject, Routes
from meshhooks.provisional import FEATURE, KEY, dig


def match(
    routes: Routes, kind: str, desired: list[DesiredObject]
) -> tuple[list[DesiredObject], list[Child]]:
    """Pair each with an object: by key, then by gateway and host, then by name.

    Also returns the Package's other objects of the kind.
    """
    package, cluster = routes.package, routes.cluster
    candidates = [
        child
        for child in cluster.inventory.candidates(package, kind)
        if not child.annotation(FEATURE) and not is_egress(child, cluster.gateways)
    ]
    unmatched = [child for child in candidates if owns(package, child)]
    others = len(candidates) - len(unmatched)
    desired = _pair(package, desired, unmatched, _has_key)
    if others:
        ownerless = [c for c in candidates if not c.packageName and not owns(package, c)]
        unmatched += [child for child in ownerless if _is_on_offer(package, child, desired)]
        desired = [_refuse_wider_offers(routes, each, ownerless) for each in desired]
    if not unmatched:
        return desired, unmatched

    def is_renamed(wanted: DesiredObject, child: Child) -> bool:
        return _has_name(package, wanted, child) and not is_ahead(package, child)

    desired = _pair(package, desired, unmatched, _has_claim)
    desired = _pair(package, desired, unmatched, is_renamed)
    return [_refuse_another_domain(routes, each, unmatched) for each in desired], unmatched


def is_egress(child: Child, gateways: Gateways) -> bool:
    """UDS Core's egress ServiceEntries have the same owner, but point at no ingress gateway."""
    if child.marked or child.kind != SERVICE_ENTRY or not child.packageName:
        return False
    endpoints = child.spec.get("endpoints")
    if not isinstance(endpoints, list):
        return True
    return not any(gateways.is_ingress(str(dig(each, "address"))) for each in endpoints)


def _pair(
    package: Package,
    desired: list[DesiredObject],
    unmatched: list[Child],
    fits: Callable[[DesiredObject, Child], bool],
) -> list[DesiredObject]:
    """Give each that has no object the best one that fits, and take that off `unmatched`."""
    paired = []
    for wanted in desired:
        found = [] if wanted.observed else [child for child in unmatched if fits(wanted, child)]
        if found:
            best = found[0] if len(found) == 1 else _best(package, wanted, found)
            unmatched.remove(best)
            wanted = wanted._replace(observed=best)
        paired.append(wanted)
    return paired


def _best(package: Package, wanted: DesiredObject, found: list[Child]) -> Child:
    name = names.of(package, wanted)[0]
    return max(
        found,
        key=lambda child: (_has_claim(wanted, child), bool(child.packageName), child.name == name),
    )


def _has_key(wanted: DesiredObject, child: Child) -> bool:
    return child.marked and child.annotation(KEY) == wanted.route.key


def _has_claim(wanted: DesiredObject, child: Child) -> bool:
    return child.claims == [wanted.claim]


def _has_name(package: Package, wanted: DesiredObject, child: Child) -> bool:
    """An object that is no longer wanted is changed in place, but adoption never changes a host."""
    return (child.marked or child.hosts == [wanted.route.host]) and child.name == names.of(
        package, wanted
    )[0]


def _is_on_offer(package: Package, child: Child, desired: list[DesiredObject]) -> bool:
    if package.name in (child.annotation(TAKE_OVER), child.annotation(RELEASED_BY)):
        return any(_has_claim(wanted, child) for wanted in desired)
    # Our own, whose owner reference was removed. A copy looks the same, so it must fill a gap.
    gaps = [wanted for wanted in desired if wanted.observed is None]
    return child.marked and any(
        _has_claim(gap, child) or _has_name(package, gap, child) for gap in gaps
    )


def _refuse_wider_offers(
    routes: Routes, wanted: DesiredObject, ownerless: list[Child]
) -> DesiredObject:
    for child in ownerless:
        offered = child.annotation(TAKE_OVER) == routes.package.name
        if offered and wanted.claim in child.claims and len(child.claims) > 1:
            message = (
                f"{child.ref} serves other hosts or gateways too, which would lose their traffic. "
                "Split it first."
            )
            routes.find("error", "TakeOverRefused", message)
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
        if child.marked or not child.hosts or child.name not in names.of(routes.package, wanted):
            continue
        if child.hosts[0].startswith(start):
            message = (
                f"{child.ref} serves {child.hosts[0]}, but the settings give {wanted.route.host}, "
                "so it is not adopted. "
                "Set packages.domain and packages.adminDomain to what UDS Core used."
            )
            routes.find("error", "DomainMismatch", message)
            wanted = wanted.withheld()
    return wanted
