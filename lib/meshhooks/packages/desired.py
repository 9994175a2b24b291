"""What a valid Package asks for.

That is a VirtualService for each gateway and host, and a ServiceEntry for each host.
"""

from collections.abc import Iterable

from meshhooks.engine.plan import Case
from meshhooks.packages import names, rules
from meshhooks.packages.gateways import Gateway, Gateways
from meshhooks.packages.model import SERVICE_ENTRY, VIRTUAL_SERVICE, Claim, Live, Package
from meshhooks.packages.validation import is_udp
from meshhooks.protocol.objects import Json


class Slot:
    """One wanted object.

    `matching` finds what fills it, and `claims` says whether it may be served.
    """

    live: Live | None = None
    withheld = False  # leave it as it is, present or not
    lost = False  # another has the host
    guest = False  # another has the host, and shares it

    def __init__(
        self,
        package: Package,
        kind: str,
        claim: Claim,
        gateway: Gateway,
        entries: list[Json],
        spec: Json,
    ):
        self.package, self.kind, self.claim, self.gateway = package, kind, claim, gateway
        self.entries, self.spec = entries, spec
        self.host = claim[1]
        self.serves = f"{gateway.name}/{entries[0]['host']}/{entries[0].get('domain', '')}".rstrip(
            "/"
        ).lower()

    @property
    def names(self) -> list[str]:
        """What UDS Core calls the object of each entry. A new object takes the first."""
        name = names.of_virtual_service if self.kind == VIRTUAL_SERVICE else names.of_service_entry
        return [name(self.package.name, entry) for entry in self.entries]

    def __str__(self) -> str:
        return (
            f"{self.host} on the {self.gateway.name} gateway"
            if self.claim[0]
            else f"the ServiceEntry of {self.host}"
        )


def virtual_services(case: Case, package: Package, gateways: Gateways) -> list[Slot]:
    groups: dict[Claim, list[Json]] = {}
    for entry in package.expose:
        if not is_udp(entry):
            groups.setdefault((gateways.of(entry).ref, gateways.host(entry)), []).append(entry)

    slots, suffix = [], f".{package.namespace}.svc.{gateways.settings['clusterDomain']}"
    for (ref, host), entries in groups.items():
        gateway, http = (
            gateways.of(entries[0]),
            [rules.of_entry(entry, suffix) for entry in entries],
        )
        if len(http) > 1:
            http = _ordered(case, package, entries, http)
        spec = {"hosts": [host], "gateways": [ref], "http": http}
        if gateway.passthrough:
            spec["tls"] = [
                {"match": [{"port": 443, "sniHosts": [host]}], "route": http[0]["route"]}
            ]
        slots.append(Slot(package, VIRTUAL_SERVICE, (ref, host), gateway, entries, spec))
    return slots


def service_entries(routes: Iterable[Slot]) -> list[Slot]:
    """The wanted ServiceEntries.

    Each points at the gateway of its host's first route, so that calls to the public name stay in
    the cluster.
    """
    slots: dict[str, Slot] = {}
    for route in sorted(routes, key=lambda route: route.withheld):
        if route.lost or route.host in slots:
            continue
        spec = {
            "hosts": [route.host],
            "location": "MESH_INTERNAL",
            "resolution": "DNS",
            "ports": [{"name": "https", "number": 443, "protocol": "HTTPS"}],
            "endpoints": [{"address": route.gateway.address}],
        }
        slot = Slot(
            route.package, SERVICE_ENTRY, ("", route.host), route.gateway, route.entries[:1], spec
        )
        slot.withheld, slot.guest = route.withheld, route.guest
        slots[route.host] = slot
    return list(slots.values())


def _ordered(case: Case, package: Package, entries: list[Json], http: list[Json]) -> list[Json]:
    order = sorted(range(len(http)), key=lambda position: rules.matches_everything(http[position]))
    ordered = [http[position] for position in order]
    for position in rules.unreachable(ordered):
        index = next(
            i for i, entry in enumerate(package.expose) if entry is entries[order[position]]
        )
        message = (
            f"spec.network.expose[{index}] gets no request, "
            "as other rules for its host take them all first."
        )
        case.find("warning", "UnreachableRule", f"{message} Narrow those, or remove it.")
    return ordered
