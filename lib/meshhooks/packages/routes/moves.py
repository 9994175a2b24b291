"""Whether a route may be written at all, and when it leaves the API that served it."""

from meshhooks import Finding, children
from meshhooks.packages import hostnames, parents
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import KUBERNETES_ROUTES, VIRTUAL_SERVICE, Child
from meshhooks.packages.ownership import owns
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import resolution
from meshhooks.packages.routes.model import Grant, Route, Routes


def grant(routes: Routes, route: Route) -> Grant:
    """Refuse a reserved host. Any other is granted until a rival turns up."""
    if finding := reservation(routes.cluster, routes.package.namespace, route.host):
        routes.findings.append(finding)
        return "lost"
    return "owner"


def reservation(cluster: Cluster, namespace: str, host: str) -> Finding | None:
    """Give the error that a host is reserved, if it is."""
    is_reserved = hostnames.first_over(host, cluster.settings["reservedHosts"])
    if not is_reserved or host in cluster.kept_hosts.get(namespace, ()):
        return None
    message = f"{host} is reserved by packages.reservedHosts. Use another host."
    return Reason.HostReserved(message)


def needs_virtual_service(routes: Routes, route: Route) -> bool:
    """Say whether a route has a VirtualService. One that it had lasts until the new one serves."""
    if route.gateway.api != "gateway-api":
        return True
    if not stored(routes, route, VIRTUAL_SERVICE):
        return False
    new = stored(routes, route, *KUBERNETES_ROUTES)
    if new and parents.is_accepted(new):
        return False
    message = f"{route.host} keeps its VirtualService until its Gateway accepts the new route."
    routes.findings.append(Reason.MoveWaiting(message))
    return True


def lingering(routes: Routes, route: Route, kind: str) -> Child | None:
    """Return the Gateway API route that a host keeps until its VirtualService can serve."""
    old = stored(routes, route, kind)
    if old is None:
        return None
    is_admitted = not any(resolution.of_gateway(routes, route))
    if is_admitted and stored(routes, route, VIRTUAL_SERVICE):
        return None
    message = f"{route.host} keeps its {kind} until its Istio Gateway serves it."
    routes.findings.append(Reason.MoveWaiting(message))
    return old


def stored(routes: Routes, route: Route, *kinds: str) -> Child | None:
    """Return the object of these kinds that a Package has for a route."""
    for child in routes.cluster.inventory.candidates(routes.package):
        if child.kind in kinds and route.host in child.hosts and owns(routes.package, child):
            by_claim = child.has((route.gateway.ref, route.host))
            if by_claim or child.annotation(children.KEY) == route.key:
                return child
    return None
