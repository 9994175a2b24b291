"""Where a Package's stored routes send requests now, which may not be what it asks for."""

from collections.abc import Iterator
from typing import Any

from meshhooks import Json, children, dig
from meshhooks.packages.gateways import STANDARD
from meshhooks.packages.model import SERVICE_ENTRY, VIRTUAL_SERVICE, Child
from meshhooks.packages.ownership import owns
from meshhooks.packages.routes.model import DesiredObject, Destination, Route, Routes


def is_settled(routes: Routes) -> bool:
    """Say whether the routes that are there are exactly those that the Package asks for."""
    return all(map(_is_as_asked, routes.objects)) and not _no_longer_asked(routes)


def stored(routes: Routes) -> list[Child]:
    """List the Package's routes that are there."""
    return [each.observed for each in routes.objects if each.observed] + _no_longer_asked(routes)


def stored_for(routes: Routes, route: Route, *kinds: str) -> Child | None:
    """Return the object of these kinds that a Package has for a route."""
    for child in routes.cluster.inventory.candidates(routes.package):
        if child.kind in kinds and route.host in child.hosts and owns(routes.package, child):
            by_claim = child.has((route.gateway.ref, route.host))
            if by_claim or child.annotation(children.KEY) == route.key:
                return child
    return None


def destinations(routes: Routes) -> set[Destination]:
    """List where they lead."""
    return {
        Destination(gateway, child.kind != VIRTUAL_SERVICE, service.partition(".")[0], port)
        for child in stored(routes)
        for gateway in _gateways(routes, child)
        for service, port in _backends(child)
        if isinstance(service, str) and isinstance(port, int)
    }


def _is_as_asked(wanted: DesiredObject) -> bool:
    """Say whether an object is there as it should be, or absent as it should be."""
    if wanted.observed is None:
        return not wanted.is_granted
    return wanted.is_granted and wanted.is_stored


def mappings(parent: Json, *path: str) -> list[Json]:
    """List the mappings in a stored list. After an edit, or in a file, it may hold anything."""
    found = dig(parent, *path)
    return [each for each in found if isinstance(each, dict)] if isinstance(found, list) else []


def _no_longer_asked(routes: Routes) -> list[Child]:
    return [child for child in routes.unmatched if child.kind != SERVICE_ENTRY]


def _gateways(routes: Routes, child: Child) -> list[str]:
    if key := child.annotation(children.KEY):
        return [key.partition("/")[0]]
    gateways, claimed = routes.cluster.gateways, child.gateway_refs
    own = (route.gateway.name for route in routes.by_claim.values())
    names = {*STANDARD, *gateways.settings["gateways"], *own}
    return [name for name in names if gateways.named(name).ref in claimed]


def _backends(child: Child) -> Iterator[tuple[Any, Any]]:
    if child.kind == VIRTUAL_SERVICE:
        for rule in mappings(child.spec, "http") + mappings(child.spec, "tls"):
            for each in mappings(rule, "route"):
                yield dig(each, "destination", "host"), dig(each, "destination", "port", "number")
    else:
        for rule in mappings(child.spec, "rules"):
            for each in mappings(rule, "backendRefs"):
                yield dig(each, "name"), dig(each, "port")
