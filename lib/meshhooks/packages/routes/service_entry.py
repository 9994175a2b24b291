"""A ServiceEntry for each host, so that the mesh's calls to a public name stay in the cluster."""

from meshhooks import Json, dig
from meshhooks.packages.gateways import host_covers
from meshhooks.packages.model import SERVICE_ENTRY, Child
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import matching
from meshhooks.packages.routes.model import DesiredObject, Route, Routes, export_to


def add(routes: Routes) -> None:
    """Ask for one object for each host, which points at the gateway of its first route."""
    by_host: dict[str, DesiredObject] = {}
    objects = routes.objects
    if len(objects) > 1:
        # Gateway by gateway, in the order of the entries. While both APIs serve, it stays put.
        stored = routes.cluster.inventory.candidates(routes.package, SERVICE_ENTRY)
        in_use = {(host, address_of(child)) for child in stored for host in child.hosts}
        objects = sorted(objects, key=lambda each: _preference(each, in_use))
    for each in objects:
        route, host = each.route, each.route.host
        if each.grant == "lost" or host in by_host:
            continue
        if route.gateway.service_entry_port and not _covers_reserved_host(routes, host):
            spec = _spec(routes, route)
            by_host[host] = DesiredObject(SERVICE_ENTRY, route, ("", host), spec, each.grant)
    routes.service_entries += matching.match(routes, SERVICE_ENTRY, list(by_host.values()))


def address_of(service_entry: Child) -> str:
    """Give the address to which a stored one leads."""
    endpoints = service_entry.spec.get("endpoints")
    return str(dig(endpoints[0], "address")) if isinstance(endpoints, list) and endpoints else ""


def _preference(wanted: DesiredObject, in_use: set[tuple[str, str]]) -> tuple[int, ...]:
    gateway, host, entries = wanted.route
    stays = (host, gateway.address) in in_use
    is_held = wanted.grant == "withheld" and not (stays and gateway.is_kubernetes)
    return is_held, entries[0].position, not stays


def _spec(routes: Routes, route: Route) -> Json:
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
    if audience := routes.cluster.settings["exportTo"]["serviceEntries"]:
        spec["exportTo"] = export_to(routes.package.namespace, audience)
    return spec


def _covers_reserved_host(routes: Routes, host: str) -> bool:
    """Say whether a host's ServiceEntry would capture a reserved name, and warn of any wildcard."""
    if not host.startswith("*"):
        return False
    for reserved in routes.cluster.settings["reservedHosts"]:
        if host_covers(host, reserved):
            message = f"{host} gets no ServiceEntry, which would capture the reserved {reserved}."
            routes.findings.append(Reason.ServiceEntryOmitted(message))
            return True
    message = (
        f"The ServiceEntry of {host} sends the mesh's calls for every such name to the gateway, "
        "even for one that is served elsewhere. Have those added to packages.reservedHosts."
    )
    routes.findings.append(Reason.WildcardServiceEntry(message))
    return False
