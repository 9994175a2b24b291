"""Where a Package's stored routes send requests now, which may not be what it asks for."""

from collections.abc import Iterator
from typing import Any

from meshhooks import children, dig
from meshhooks.packages.gateways import STANDARD
from meshhooks.packages.model import SERVICE_ENTRY, VIRTUAL_SERVICE, Child
from meshhooks.packages.routes.model import DesiredObject, Destination, Routes


def is_settled(routes: Routes) -> bool:
    """Say whether the routes that are there are exactly those that the Package asks for."""
    return all(map(is_as_asked, routes.objects)) and not _no_longer_asked(routes)


def stored(routes: Routes) -> list[Child]:
    """List the Package's routes that are there."""
    return [each.observed for each in routes.objects if each.observed] + _no_longer_asked(routes)


def destinations(routes: Routes) -> set[Destination]:
    """List where they lead."""
    return {each for child in stored(routes) for each in _destinations(routes, child)}


def asked_by(wanted: DesiredObject) -> list[Destination]:
    """List where a route will lead once it is written."""
    route = wanted.route
    return [route.destination(backend) for entry in route.entries for backend in entry.backends]


def is_as_asked(wanted: DesiredObject) -> bool:
    """Say whether an object is there as it should be, or absent as it should be."""
    if wanted.observed is None:
        return not wanted.is_granted
    return wanted.is_granted and not children.spec_differs(wanted.spec, wanted.observed)


def _no_longer_asked(routes: Routes) -> list[Child]:
    return [child for child in routes.unmatched if child.kind != SERVICE_ENTRY]


def _destinations(routes: Routes, child: Child) -> Iterator[Destination]:
    for gateway in _gateways(routes, child):
        for service, port in _backends(child):
            if isinstance(service, str) and isinstance(port, int):
                is_kubernetes = child.kind != VIRTUAL_SERVICE
                yield Destination(gateway, is_kubernetes, service.partition(".")[0], port)


def _gateways(routes: Routes, child: Child) -> list[str]:
    if key := child.annotation(children.KEY):
        return [key.partition("/")[0]]
    gateways, claimed = routes.cluster.gateways, child.gateway_refs
    own = (route.gateway.name for route in routes.by_claim.values())
    names = {*STANDARD, *gateways.settings["gateways"], *own}
    return [name for name in names if gateways.named(name).ref in claimed]


def _backends(child: Child) -> Iterator[tuple[Any, Any]]:
    """Anyone may have edited it, and a file may hold anything."""
    if child.kind == VIRTUAL_SERVICE:
        for rule in _listed(child.spec, "http") + _listed(child.spec, "tls"):
            for each in _listed(rule, "route"):
                yield dig(each, "destination", "host"), dig(each, "destination", "port", "number")
    else:
        for rule in _listed(child.spec, "rules"):
            for each in _listed(rule, "backendRefs"):
                yield dig(each, "name"), dig(each, "port")


def _listed(value: Any, key: str) -> list[Any]:
    found = dig(value, key)
    return found if isinstance(found, list) else []
