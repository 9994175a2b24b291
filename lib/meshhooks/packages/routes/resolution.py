"""Whether a route leads anywhere: its Gateway exists and admits it, and its backends exist."""

from collections.abc import Iterator

from meshhooks import Finding, Json
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.gateways import hosts_overlap
from meshhooks.packages.model import Claim
from meshhooks.packages.outcome import Readiness, readiness
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes.model import Route, Routes
from meshhooks.packages.spec import Backend, Expose

_HTTP_PROTOCOLS = ("HTTP", "HTTPS", "HTTP2", "GRPC", "GRPC-WEB")
_RESOLVED = Readiness(
    "True", "Resolved", "Each route's Gateway admits it, and each backend exists."
)
_NOT_CHECKED = Readiness("Unknown", "NotChecked", "Its Gateways and backends were not all checked.")


def resolve(routes: Routes) -> tuple[Readiness | None, bool]:
    """Warn of all that keeps a request from its backend. Of a kind that is unseen, say nothing.

    Returns the condition, and whether a move between the APIs waits for a Gateway's verdict.
    """
    cluster = routes.cluster
    served = [each.route for each in routes.objects if each.grant != "lost"]
    findings: list[Finding] = []
    for route in served:
        if not route.gateway.is_kubernetes:
            findings += of_gateway(routes, route)
    for route in served if "services" in cluster.snapshots else ():
        for entry in route.entries:
            for backend in entry.backends:
                findings += _of_backend(routes, entry, backend)
    judged = [e for e in routes.objects if e.route.gateway.is_kubernetes and e.is_granted]
    for wanted in judged:
        gateway, host, _ = wanted.route
        current = wanted.observed if wanted.is_stored else None
        findings += cluster.parents.problems(gateway, host, routes.package.namespace, current)
    for finding in findings:
        routes.subject.case.add(finding)

    awaited = [each for each in findings if each.reason == Reason.AwaitingGateway.name]
    sees_all = "gateways" in cluster.snapshots and "services" in cluster.snapshots
    if problems := [each for each in findings if each.reason != Reason.AwaitingGateway.name]:
        condition: Readiness | None = readiness(problems, "")
    elif awaited:
        condition = Readiness("Unknown", Reason.AwaitingGateway.name, awaited[0].message)
    elif sees_all or (judged and judged == routes.objects):  # such a Gateway judges backends too
        condition = _RESOLVED
    else:
        condition = unresolved(cluster)
    is_moving = any(each.reason == Reason.MoveWaiting.name for each in routes.findings)
    return condition, is_moving and bool(awaited)


def unresolved(cluster: Cluster) -> Readiness | None:
    """Give the condition of routes that were not checked."""
    sees_any = "gateways" in cluster.snapshots or "services" in cluster.snapshots
    return _NOT_CHECKED if sees_any else None


def shut_out(cluster: Cluster, namespace: str, claim: Claim) -> bool:
    """Say whether the Gateway is there, and does not admit the host from a namespace."""
    name, host = claim
    gateway = cluster.istio_gateways.get(name)
    return gateway is not None and not _servers_for(gateway, namespace, host)


def ports(routes: Routes, route: Route) -> dict[int, str] | None:
    """Give the ports on which the gateway takes a host, with their protocols, if it is seen."""
    cluster, gateway = routes.cluster, route.gateway
    if gateway.is_kubernetes:
        listeners = cluster.parents.listeners(gateway.parent)
        if listeners is None:
            return None
        own = [each for each in listeners.own if hosts_overlap(each.hostname or "*", route.host)]
        return {int(each.port): each.protocol for each in own if each.port}
    if gateway.ref not in cluster.istio_gateways:
        return None
    # Whoever it admits: a server that only redirects needs no route.
    servers = cluster.istio_gateways[gateway.ref]["servers"]
    service = cluster.services.get(gateway.namespace, {}).get(gateway.address.partition(".")[0])
    return {
        int(server["port"]): server["protocol"]
        for server in servers
        if server["port"] and (service is None or server["port"] in service["ports"])
        if any(hosts_overlap(host.rpartition("/")[2], route.host) for host in server["hosts"])
    }


def of_gateway(routes: Routes, route: Route) -> Iterator[Finding]:
    """Warn if the Istio Gateway would not serve a route's VirtualService."""
    package = routes.package
    if "gateways" not in routes.cluster.snapshots:
        return
    name, ref = route.gateway.name, route.gateway.ref
    gateway = routes.cluster.istio_gateways.get(ref)
    if gateway is None:
        message = (
            f"There is no Gateway {ref}, so hosts on the {name} gateway get no request. "
            f"Use another gateway, or have packages.gateways.{name} set."
        )
        yield Reason.GatewayNotFound(message)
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
    yield Reason.HostNotAdmitted(f"The Gateway {ref} {cause}. {fix}.")


def _of_backend(routes: Routes, entry: Expose, backend: Backend) -> Iterator[Finding]:
    name, port = backend.service, backend.port
    service = routes.cluster.services.get(routes.package.namespace, {}).get(name)
    if service is None:
        cause = f"the Service {name}, which does not exist. Create it, or correct the name"
    elif port not in service["ports"] and not service["external"]:
        ports = ", ".join(f"{each:.0f}" for each in service["ports"]) or "none"
        cause = f"port {port}, which the Service {name} lacks. Its TCP ports are: {ports}"
    else:
        return
    yield Reason.BackendNotFound(f"{entry.path} leads to {cause}.")


def _servers_for(gateway: Json, namespace: str, host: str) -> list[Json]:
    """A server's hosts are HOST or NAMESPACE/HOST, where `.` is the Gateway's own namespace."""

    def admits(listed: str) -> bool:
        scope, _, name = listed.rpartition("/")
        is_at_home = scope == "." and namespace == gateway["namespace"]
        in_scope = is_at_home or scope in ("", "*", namespace)
        return in_scope and hosts_overlap(name, host)

    return [server for server in gateway["servers"] if any(map(admits, server["hosts"]))]


def _passes_through(server: Json) -> bool:
    return server["protocol"] in ("HTTPS", "TLS") and server["tls"] == "PASSTHROUGH"


def _sees_http(server: Json) -> bool:
    return server["protocol"] in _HTTP_PROTOCOLS and not _passes_through(server)
