"""Whether a route leads anywhere: its Gateway exists and admits it, and its backends exist."""

from collections.abc import Iterator, Sequence

from meshhooks import Snapshots
from meshhooks.packages import hostnames, rules
from meshhooks.packages.feature import Route
from meshhooks.packages.model import Claim, Package
from meshhooks.provisional import Finding, Json

REASONS = ("GatewayNotFound", "HostNotAdmitted", "RouteNotAccepted", "BackendNotFound")

_HTTP_PROTOCOLS = ("HTTP", "HTTPS", "HTTP2", "GRPC", "GRPC-WEB")


class References:
    """The Gateways and Services. Of a kind that cannot be seen, nothing is said."""

    def __init__(self, snapshots: Snapshots):
        self._sees_gateways = "gateways" in snapshots
        self._sees_services = "services" in snapshots
        self.sees_any = self._sees_gateways or self._sees_services
        self.sees_all = self._sees_gateways and self._sees_services
        self._gateways = {f"{g['namespace']}/{g['name']}": g for g in snapshots["gateways"]}
        self._services = {(s["namespace"], s["name"]): s for s in snapshots["services"]}

    def shut_out(self, namespace: str, claim: Claim) -> bool:
        """Say whether the Gateway is there, and does not admit the host from a namespace."""
        name, host = claim
        gateway = self._gateways.get(name)
        return gateway is not None and not _servers_for(gateway, namespace, host)

    def problems(self, package: Package, routes: Sequence[Route]) -> Iterator[Finding]:
        """Warn of everything that keeps a request from reaching its backend."""
        for route in routes:
            if not route.gateway.is_kubernetes:
                yield from self.of_gateway(package, route)
        if self._sees_services:
            for route in routes:
                for entry in route.entries:
                    for backend in rules.backends_of(entry):
                        yield from self._of_backend(package, entry, backend)

    def of_gateway(self, package: Package, route: Route) -> Iterator[Finding]:
        """Warn if the Istio Gateway would not serve a route's VirtualService."""
        if not self._sees_gateways:
            return
        name, ref = route.gateway.name, route.gateway.ref
        gateway = self._gateways.get(ref)
        if gateway is None:
            message = (
                f"There is no Gateway {ref}, so hosts on the {name} gateway get no request. "
                f"Use another gateway, or have packages.gateways.{name} set."
            )
            yield Finding("warning", "GatewayNotFound", message)
            return
        servers = _servers_for(gateway, package.namespace, route.host)
        if not servers:
            cause = f"does not admit {route.host} from the namespace {package.namespace}"
            fix = "Use a host that it lists, or have this one added to its servers"
        elif route.gateway.passthrough and not any(map(_passes_through, servers)):
            cause = f"passes no TLS through for {route.host}"
            fix = f"Have packages.gateways.{name}.passthrough set to false"
        elif not route.gateway.passthrough and not any(map(_sees_http, servers)):
            cause = f"sees no HTTP for {route.host}"
            fix = f"If it passes TLS through, have packages.gateways.{name}.passthrough set"
        else:
            return
        yield Finding("warning", "HostNotAdmitted", f"The Gateway {ref} {cause}. {fix}.")

    def _of_backend(self, package: Package, entry: Json, backend: Json) -> Iterator[Finding]:
        name, port = backend["service"], int(backend["port"])
        service = self._services.get((package.namespace, name))
        if service is None:
            cause = f"the Service {name}, which does not exist. Create it, or correct the name"
        elif port not in service["ports"] and not service["external"]:
            ports = ", ".join(f"{each:.0f}" for each in service["ports"]) or "none"
            cause = f"port {port}, which the Service {name} lacks. Its TCP ports are: {ports}"
        else:
            return
        yield Finding("warning", "BackendNotFound", f"{package.path_of(entry)} leads to {cause}.")


def _servers_for(gateway: Json, namespace: str, host: str) -> list[Json]:
    """A server's hosts are HOST or NAMESPACE/HOST, where `.` is the Gateway's own namespace."""

    def admits(listed: str) -> bool:
        scope, _, name = listed.rpartition("/")
        in_scope = scope in ("", "*", namespace) or (scope, namespace) == (
            ".",
            gateway["namespace"],
        )
        return in_scope and hostnames.overlap(name, host)

    return [server for server in gateway["servers"] if any(map(admits, server["hosts"]))]


def _passes_through(server: Json) -> bool:
    return server["protocol"] in ("HTTPS", "TLS") and server["tls"] == "PASSTHROUGH"


def _sees_http(server: Json) -> bool:
    return server["protocol"] in _HTTP_PROTOCOLS and not _passes_through(server)
