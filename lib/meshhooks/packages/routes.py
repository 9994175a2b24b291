"""A Package's routes, whichever API serves them, and when a route leaves the one that it had."""

from meshhooks.packages import hostnames, matching
from meshhooks.packages.feature import Context, Grant, Route, Want
from meshhooks.packages.gateway_api import parents
from meshhooks.packages.inventory import owns
from meshhooks.packages.model import KUBERNETES_ROUTES, VIRTUAL_SERVICE, Child, Claim
from meshhooks.packages.validation import is_udp
from meshhooks.provisional import KEY, spec_differs


def of(context: Context) -> dict[Claim, Route]:
    """Group the Package's entries by gateway and host."""
    gateways = context.gateways
    routes: dict[Claim, Route] = {}
    for entry in context.package.expose:
        if not is_udp(entry):
            gateway, host = gateways.of(entry), gateways.host(entry)
            routes.setdefault((gateway.ref, host), Route(gateway, host, [])).entries.append(entry)
    return routes


def key(route: Route) -> str:
    """The entry as it is written, which no setting changes."""
    entry = route.entries[0]
    return f"{route.gateway.name}/{entry['host']}/{entry.get('domain', '')}".rstrip("/").lower()


def grant(context: Context, route: Route) -> Grant:
    """Refuse a reserved host. Any other is granted until a rival turns up."""
    for reserved in context.gateways.settings["reservedHosts"]:
        if hostnames.covers(reserved, route.host):
            message = f"{route.host} is reserved by packages.reservedHosts. Use another host."
            context.case.find("error", "HostReserved", message)
            return "lost"
    return "owner"


def needs_virtual_service(context: Context, route: Route) -> bool:
    """Say whether a route has a VirtualService. One that it had lasts until the new one serves."""
    if route.gateway.api != "gateway-api":
        return True
    if not _own(context, route, VIRTUAL_SERVICE):
        return False
    new = _own(context, route, *KUBERNETES_ROUTES)
    if new and parents.is_accepted(new):
        return False
    message = f"{route.host} keeps its VirtualService until its Gateway accepts the new route."
    context.case.find("info", "MoveWaiting", message)
    return True


def lingering(context: Context, route: Route, kind: str) -> Child | None:
    """Return the Gateway API route that a host keeps until its VirtualService can serve."""
    old = _own(context, route, kind)
    if old is None:
        return None
    is_admitted = not any(context.references.of_gateway(context.package, route))
    if is_admitted and _own(context, route, VIRTUAL_SERVICE):
        return None
    message = f"{route.host} keeps its {kind} until its Istio Gateway serves it."
    context.case.find("info", "MoveWaiting", message)
    return old


def without_new_rules(
    context: Context, wants: list[Want], unmatched: list[Child], field: str
) -> list[Want]:
    """With no Authservice in front, a Package may keep or drop its rules, and gain none."""
    if not context.package.authservice or context.gateways.settings["exposeWithoutAuthservice"]:
        return wants
    return [_withheld_if_new(context, want, unmatched, field) for want in wants]


def _withheld_if_new(context: Context, want: Want, unmatched: list[Child], field: str) -> Want:
    if want.grant != "owner" or (want.observed and not spec_differs(want.spec, want.observed)):
        return want
    present = [each for each in (want.observed, *unmatched) if each and each.claims == [want.claim]]
    had = [rule for child in present for rule in child.spec.get(field) or ()]
    if all(rule in had for rule in want.spec[field]):
        return want
    message = (
        f"{matching.describe(want)} gets no new rule: its login is left to Authservice, "
        "which meshhooks does not set up. "
        "Protect it another way, then have packages.exposeWithoutAuthservice set."
    )
    context.case.find("error", "AuthserviceNotHandled", message)
    return want._replace(grant="withheld")


def _own(context: Context, route: Route, *kinds: str) -> Child | None:
    for child in context.inventory.candidates(context.package):
        if child.kind in kinds and route.host in child.hosts and owns(context.package, child):
            by_claim = (route.gateway.ref, route.host) in child.claims
            if by_claim or child.annotation(KEY) == key(route):
                return child
    return None
