"""A ServiceEntry for each host, so that the mesh's calls to a public name stay in the cluster."""

from functools import partial

from meshhooks.packages import hostnames, matching, names
from meshhooks.packages.feature import ROUTES, Context, Feature, Matches, Route, Want, route_wants
from meshhooks.packages.model import (
    ISTIO_API,
    OLDER_ISTIO_APIS,
    SERVICE_ENTRY,
    Child,
)
from meshhooks.packages.visibility import export_to
from meshhooks.provisional import Json, dig


def wants(context: Context) -> list[Want]:
    """Ask for one object for each host, which points at the gateway of its first route."""
    by_host: dict[str, Want] = {}
    routes = route_wants(context.earlier)
    if len(routes) > 1:
        # Gateway by gateway, in the order of the entries. While both APIs serve, it stays put.
        places = {id(entry): position for position, entry in enumerate(context.package.expose)}
        in_use = _addresses(context)
        routes.sort(key=lambda want: _preference(want, places, in_use))
    for want in routes:
        route = want.route
        if route is None or want.grant == "lost" or route.host in by_host:
            continue
        if route.gateway.service_entry_port and not _covers_reserved_host(context, route.host):
            by_host[route.host] = Want(
                want.key,
                _spec(context, route),
                partial(names.of_service_entries, context.package.name, route.entries[:1]),
                route,
                ("", route.host),
                want.grant,
            )
    return list(by_host.values())


def match(context: Context, wants: list[Want], candidates: list[Child]) -> Matches:
    """Pair the wants with objects, and leave UDS Core's egress entries out of it."""
    ingress = [child for child in candidates if not matching.is_egress(child, context.gateways)]
    return matching.match_routes(context, wants, ingress)


def _addresses(context: Context) -> set[tuple[str, str]]:
    """List each host with the address that its ServiceEntry has now."""
    return {
        (host, str(dig(endpoint, "address")))
        for child in context.inventory.candidates(context.package)
        if child.kind == SERVICE_ENTRY and isinstance(child.spec.get("endpoints"), list)
        for host in child.hosts
        for endpoint in child.spec["endpoints"]
    }


def _preference(
    want: Want, places: dict[int, int], in_use: set[tuple[str, str]]
) -> tuple[int, ...]:
    assert want.route is not None
    gateway, host, entries = want.route
    stays = (host, gateway.address) in in_use
    is_held = want.grant == "withheld" and not (stays and gateway.is_kubernetes)
    return is_held, places[id(entries[0])], not stays


def _spec(context: Context, route: Route) -> Json:
    gateway = route.gateway
    protocol = gateway.service_entry_protocol
    port = {"name": protocol.lower(), "number": gateway.service_entry_port, "protocol": protocol}
    spec = {
        "hosts": [route.host],
        "location": "MESH_INTERNAL",
        "resolution": "DNS",
        "ports": [port],
        "endpoints": [{"address": gateway.address}],
    }
    if audience := context.gateways.settings["exportTo"]["serviceEntries"]:
        spec["exportTo"] = export_to(context.package.namespace, audience)
    return spec


def _covers_reserved_host(context: Context, host: str) -> bool:
    """Say whether a host's ServiceEntry would capture a reserved name, and warn of any wildcard."""
    if not host.startswith("*"):
        return False
    for reserved in context.gateways.settings["reservedHosts"]:
        if hostnames.covers(host, reserved):
            message = f"{host} gets no ServiceEntry, which would capture the reserved {reserved}."
            context.case.find("info", "ServiceEntryOmitted", message)
            return True
    message = (
        f"The ServiceEntry of {host} sends the mesh's calls for every such name to the gateway, "
        "even for one that is served elsewhere. Have those added to packages.reservedHosts."
    )
    context.case.find("warning", "WildcardServiceEntry", message)
    return False


FEATURE = Feature(
    ROUTES, ISTIO_API, SERVICE_ENTRY, "serviceentries", wants, match, OLDER_ISTIO_APIS
)
