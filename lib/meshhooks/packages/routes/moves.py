"""Whether a route may be written at all, and when it leaves the API that served it."""

from meshhooks.packages import parents
from meshhooks.packages.model import KUBERNETES_ROUTES, VIRTUAL_SERVICE, Child
from meshhooks.packages.ownership import owns
from meshhooks.packages.routes import hostnames, resolution
from meshhooks.packages.routes.model import DesiredObject, Grant, Route, Routes
from meshhooks.provisional import KEY, spec_differs


def grant(routes: Routes, route: Route) -> Grant:
    """Refuse a reserved host. Any other is granted until a rival turns up."""
    for reserved in routes.cluster.settings["reservedHosts"]:
        if hostnames.covers(reserved, route.host):
            message = f"{route.host} is reserved by packages.reservedHosts. Use another host."
            routes.find("error", "HostReserved", message)
            return "lost"
    return "owner"


def needs_virtual_service(routes: Routes, route: Route) -> bool:
    """Say whether a route has a VirtualService. One that it had lasts until the new one serves."""
    if route.gateway.api != "gateway-api":
        return True
    if not _own(routes, route, VIRTUAL_SERVICE):
        return False
    new = _own(routes, route, *KUBERNETES_ROUTES)
    if new and parents.is_accepted(new):
        return False
    message = f"{route.host} keeps its VirtualService until its Gateway accepts the new route."
    routes.find("info", "MoveWaiting", message)
    return True


def lingering(routes: Routes, route: Route, kind: str) -> Child | None:
    """Return the Gateway API route that a host keeps until its VirtualService can serve."""
    old = _own(routes, route, kind)
    if old is None:
        return None
    is_admitted = not any(resolution.of_gateway(routes, route))
    if is_admitted and _own(routes, route, VIRTUAL_SERVICE):
        return None
    message = f"{route.host} keeps its {kind} until its Istio Gateway serves it."
    routes.find("info", "MoveWaiting", message)
    return old


def without_new_rules(
    routes: Routes, desired: list[DesiredObject], unmatched: list[Child], field: str
) -> list[DesiredObject]:
    """With no Authservice in front, a Package may keep or drop its rules, and gain none."""
    if not routes.package.authservice or routes.cluster.settings["exposeWithoutAuthservice"]:
        return desired
    return [_withheld_if_new(routes, wanted, unmatched, field) for wanted in desired]


def _withheld_if_new(
    routes: Routes, wanted: DesiredObject, unmatched: list[Child], field: str
) -> DesiredObject:
    if wanted.grant != "owner" or (
        wanted.observed and not spec_differs(wanted.spec, wanted.observed)
    ):
        return wanted
    present = [
        each for each in (wanted.observed, *unmatched) if each and each.claims == [wanted.claim]
    ]
    had = [rule for child in present for rule in child.spec.get(field) or ()]
    if all(rule in had for rule in wanted.spec[field]):
        return wanted
    message = (
        f"{wanted} gets no new rule: its login is left to Authservice, "
        "which meshhooks does not set up. "
        "Protect it another way, then have packages.exposeWithoutAuthservice set."
    )
    routes.find("error", "AuthserviceNotHandled", message)
    return wanted._replace(grant="withheld")


def _own(routes: Routes, route: Route, *kinds: str) -> Child | None:
    for child in routes.cluster.inventory.candidates(routes.package):
        if child.kind in kinds and route.host in child.hosts and owns(routes.package, child):
            by_claim = (route.gateway.ref, route.host) in child.claims
            if by_claim or child.annotation(KEY) == route.key:
                return child
    return None
