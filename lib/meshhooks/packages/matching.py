"""Which object serves each host. Besides our own, it may be UDS Core's or one handed over."""

from collections.abc import Callable

from meshhooks.packages.feature import Context, Matches, Want
from meshhooks.packages.gateways import Gateways
from meshhooks.packages.inventory import is_ahead, owns
from meshhooks.packages.model import SERVICE_ENTRY, TAKE_OVER, Child, Package
from meshhooks.provisional import KEY, dig


def match_routes(context: Context, wants: list[Want], candidates: list[Child]) -> Matches:
    """Pair each want with an object: by key, then by gateway and host, then by name."""
    package = context.package
    if len(wants) == len(candidates) == 1:  # most Packages, at every run
        [want], [child] = wants, candidates
        if owns(package, child) and _has_key(want, child):
            return [want.served_by(child)], []
    unmatched = [child for child in candidates if owns(package, child)]
    others = len(candidates) - len(unmatched)
    wants = _pair(wants, unmatched, _has_key)
    if others:
        ownerless = [c for c in candidates if not c.packageName and not owns(package, c)]
        unmatched += [child for child in ownerless if _is_on_offer(package, child, wants)]
        wants = [_refuse_wider_offers(context, want, ownerless) for want in wants]
    if not unmatched:
        return wants, unmatched
    wants = _pair(wants, unmatched, _has_claim)
    wants = _pair(wants, unmatched, lambda w, c: _has_name(w, c) and not is_ahead(package, c))
    return [_refuse_another_domain(context, want, unmatched) for want in wants], unmatched


def is_egress(child: Child, gateways: Gateways) -> bool:
    """UDS Core's egress ServiceEntries have the same owner, but point at no ingress gateway."""
    if child.marked or child.kind != SERVICE_ENTRY or not child.packageName:
        return False
    endpoints = child.spec.get("endpoints")
    if not isinstance(endpoints, list):
        return True
    return not any(gateways.is_ingress(str(dig(each, "address"))) for each in endpoints)


def describe(want: Want) -> str:
    """Name a want in a message."""
    if want.route is None or want.claim is None:
        return want.key
    gateway, host = want.claim
    return (
        f"{host} on the {want.route.gateway.name} gateway"
        if gateway
        else f"the ServiceEntry of {host}"
    )


def _pair(
    wants: list[Want], unmatched: list[Child], fits: Callable[[Want, Child], bool]
) -> list[Want]:
    """Give each want that has no object the best one that fits, and take that off `unmatched`."""
    paired = []
    for want in wants:
        found = [] if want.observed else [child for child in unmatched if fits(want, child)]
        if found:
            best = found[0] if len(found) == 1 else _best(want, found)
            unmatched.remove(best)
            want = want.served_by(best)
        paired.append(want)
    return paired


def _best(want: Want, found: list[Child]) -> Child:
    name = want.names()[0]
    return max(
        found,
        key=lambda child: (_has_claim(want, child), bool(child.packageName), child.name == name),
    )


def _has_key(want: Want, child: Child) -> bool:
    return child.marked and child.annotation(KEY) == want.key


def _has_claim(want: Want, child: Child) -> bool:
    return child.claims == [want.claim]


def _has_name(want: Want, child: Child) -> bool:
    """An object that is no longer wanted is changed in place, but adoption never changes a host."""
    hosts = [want.route.host] if want.route else []
    return (child.marked or child.hosts == hosts) and child.name == want.names()[0]


def _is_on_offer(package: Package, child: Child, wants: list[Want]) -> bool:
    if child.annotation(TAKE_OVER) == package.name:
        return any(_has_claim(want, child) for want in wants)
    # Our own, whose owner reference was removed. A copy looks the same, so it must fill a gap.
    gaps = [want for want in wants if want.observed is None]
    return child.marked and any(_has_claim(gap, child) or _has_name(gap, child) for gap in gaps)


def _refuse_wider_offers(context: Context, want: Want, ownerless: list[Child]) -> Want:
    for child in ownerless:
        offered = child.annotation(TAKE_OVER) == context.package.name
        if offered and want.claim in child.claims and len(child.claims) > 1:
            message = (
                f"{child.ref} serves other hosts or gateways too, which would lose their traffic. "
                "Split it first."
            )
            context.case.find("error", "TakeOverRefused", message)
            want = want if want.observed else _withheld(want)
    return want


def _refuse_another_domain(context: Context, want: Want, unmatched: list[Child]) -> Want:
    if want.observed or want.route is None:
        return want
    written = want.route.entries[0]["host"].lower()
    start = "" if written == "." else f"{written}."
    for child in unmatched:
        if child.marked or not child.hosts or child.name not in want.names():
            continue
        if child.hosts[0].startswith(start):
            message = (
                f"{child.ref} serves {child.hosts[0]}, but the settings give {want.route.host}, "
                "so it is not adopted. "
                "Set packages.domain and packages.adminDomain to what UDS Core used."
            )
            context.case.find("error", "DomainMismatch", message)
            want = _withheld(want)
    return want


def _withheld(want: Want) -> Want:
    return want if want.grant == "lost" else want._replace(grant="withheld")
