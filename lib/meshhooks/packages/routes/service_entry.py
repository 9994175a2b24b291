"""A ServiceEntry for each host, so that the mesh's calls to a public name stay in the cluster."""

from meshhooks import Binding, Json, dig, selectors
from meshhooks.packages.gateways import host_covers
from meshhooks.packages.model import SERVICE_ENTRY, Child
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import matching, resolution
from meshhooks.packages.routes.model import DesiredObject, Route, Routes, export_to
from meshhooks.packages.settings import Settings

_AMBIENT = Binding(
    "ambient-namespaces",
    "v1",
    "Namespace",
    "identity",
    labels=(selectors.Requirement("istio.io/dataplane-mode", "In", ("ambient",)),),
    skippable=True,
    unknown_in_files=True,
)
_HTTP = {"name": "http", "number": 80, "protocol": "HTTP"}


def bindings(settings: Settings) -> list[Binding]:
    """Who is in ambient matters only where the ServiceEntries are meant for some."""
    audience = settings["exportTo"]["serviceEntries"]
    return [_AMBIENT] if audience and "*" not in audience else []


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
    if by_host and _AMBIENT.name in routes.cluster.snapshots:
        _warn_if_not_confined(routes)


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
    spec = {
        "hosts": [route.host],
        "location": "MESH_INTERNAL",
        "resolution": "DNS",
        "ports": _ports(routes, route),
        "endpoints": [{"address": gateway.address}],
    }
    if audience := routes.cluster.settings["exportTo"]["serviceEntries"]:
        spec["exportTo"] = export_to(routes.package.namespace, audience)
    return spec


def _ports(routes: Routes, route: Route) -> list[Json]:
    """ztunnel resets a call to any port of the host that is not listed here.

    Only plain HTTP is added. A sidecar would send every call on a TCP port to the gateway,
    whatever its host.
    """
    gateway = route.gateway
    number, protocol = gateway.service_entry_port, gateway.service_entry_protocol
    ports: list[Json] = [{"name": protocol.lower(), "number": number, "protocol": protocol}]
    served = resolution.ports(routes, route)
    if served is None:  # the Gateway is not seen, so what was known of it stands
        stored = routes.cluster.inventory.candidates(routes.package, SERVICE_ENTRY)
        own = (each.spec.get("ports") for each in stored if route.host in each.hosts)
        served = {80: "HTTP"} if [*ports, _HTTP] in own else {}
    if served.get(80) == "HTTP" and protocol != "HTTP" and number != 80:
        ports.append(_HTTP)
    if missing := sorted(set(served) - {each["number"] for each in ports}):
        message = (
            f"From pods in ambient mode, calls to {route.host} on port "
            f"{', '.join(map(str, missing))} are reset, since its ServiceEntry lacks that. If they "
            f"need it, have packages.gateways.{gateway.name}.serviceEntry.enabled set to false."
        )
        routes.findings.append(Reason.ServiceEntryLacksPort(message))
    return ports


def _warn_if_not_confined(routes: Routes) -> None:
    ambient = routes.cluster.snapshots.get(_AMBIENT.name)
    home, audience = routes.package.namespace, routes.cluster.settings["exportTo"]["serviceEntries"]
    meant = {home if name == "." else name for name in audience}
    if any(each["name"] not in meant for each in ambient):
        message = (
            "Its ServiceEntries also take the calls of ambient namespaces that "
            "packages.exportTo.serviceEntries leaves out, since ztunnel ignores `exportTo`."
        )
        routes.findings.append(Reason.ServiceEntryNotConfined(message))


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
        f"The ServiceEntry of {host} sends the sidecars' calls for every such name to the gateway, "
        "even for one that is served elsewhere. Have those added to packages.reservedHosts. "
        "Pods in ambient mode call its public address, unless a name has an entry of its own."
    )
    routes.findings.append(Reason.WildcardServiceEntry(message))
    return False
