"""Which calls pass a waypoint, and the policies that it obeys."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from meshhooks.protocol import selectors
from meshhooks.protocol.objects import dig
from meshhooks.traffic import fields
from meshhooks.traffic.fields import Unknown
from meshhooks.traffic.mesh import GATEWAY, Mesh, Selecting, target_ports
from meshhooks.traffic.verdicts import BY_ADDRESS, Call, Way
from meshhooks.traffic.workloads import AMBIENT, GATEWAY_NAME, OF_A_WAYPOINT, SIDECAR, Workload

_USE, _FOR, _CLASS = "istio.io/use-waypoint", "istio.io/waypoint-for", "istio-waypoint"


class Waypoint(NamedTuple):
    gateway: Selecting
    pods: Workload


def ways(mesh: Mesh, call: Call) -> list[Call]:
    """List a call by each Service that leads to its port, and by the pod's address.

    That is only where a waypoint may tell them apart, and the call does not say which it is.
    """
    if call.way or call.protocol != "TCP" or not is_named_for(mesh, call.callee):
        return [call]
    found = [way for way, target in _by_services(mesh, call.callee) if target == call.port]
    if not found or not call.caller.is_gateway:
        found.append(BY_ADDRESS)
    calls = [call._replace(way=way) for way in found]
    is_passed = any(passed(mesh, each, mode) for each in calls for mode in call.caller.modes)
    return calls if is_passed else [call]


def is_named_for(mesh: Mesh, callee: Workload) -> bool:
    if _USE in mesh.labels_of(callee.namespace) or _USE in callee.labels:
        return True
    return any(_USE in _labels(each) for each in mesh.selecting("Service", callee))


def passed(mesh: Mesh, call: Call, calling: str) -> Waypoint | Unknown | None:
    """Sidecars go round a waypoint, and so do gateways that are not told otherwise."""
    if not call.way:
        return None
    service, home = call.way.service, mesh.labels_of(call.callee.namespace)
    own = _labels(service) if service else call.callee.labels
    ingress = {**home, **own}.get("istio.io/ingress-use-waypoint", "").lower() in ("true", "t", "1")
    is_sent = calling == SIDECAR and call.caller.is_gateway and ingress and service
    if calling != AMBIENT and not is_sent:
        return None
    return chosen(mesh, call.callee, service)


def policies(mesh: Mesh, gateway: Selecting, service: Selecting | None) -> list[Selecting]:
    """List the AuthorizationPolicies that bind a call at a waypoint. None has a selector."""
    targets = [(service.namespace, service.kind, service.name)] if service else []
    targets.append((gateway.namespace, GATEWAY, gateway.name))
    targets.append((mesh.config.root_namespace, "GatewayClass", _CLASS))
    return [each for target in targets for each in mesh.targeting.get(target, ())]


def policies_before(mesh: Mesh, callee: Workload) -> Iterator[Selecting]:
    """List those of every waypoint that a call to some pods may pass."""
    for service in (*mesh.selecting("Service", callee), None) if is_named_for(mesh, callee) else ():
        if isinstance(waypoint := chosen(mesh, callee, service), Waypoint):
            yield from policies(mesh, waypoint.gateway, service)


def ports_behind(mesh: Mesh, callee: Workload) -> list[int]:
    """List the pods' ports at which a Service's waypoint may make a difference."""
    return [port for _, port in _by_services(mesh, callee)] if is_named_for(mesh, callee) else []


def _by_services(mesh: Mesh, callee: Workload) -> Iterator[tuple[Way, int]]:
    for service in mesh.selecting("Service", callee):
        if service.spec.get("clusterIP") != "None":  # or else DNS gives the pods' addresses
            for port, target in target_ports(service, callee).items():
                yield Way(service, port), target


def chosen(mesh: Mesh, callee: Workload, service: Selecting | None) -> Waypoint | Unknown | None:
    """A call goes straight to the pods if its waypoint is missing, not ready, or not for it."""
    own = _labels(service) if service else callee.labels
    labels = own if _USE in own else mesh.labels_of(callee.namespace)
    place, name = labels.get(f"{_USE}-namespace", callee.namespace), labels.get(_USE, "none")
    if name == "none" or (service and service.spec.get("clusterIP") == "None"):
        return None
    gateway = mesh.gateways.get((place, name))
    if gateway is None:
        is_missing = callee.pods and GATEWAY not in mesh.unread
        return None if is_missing else Unknown(f"the waypoint {place}/{name}, which was not seen")
    if (place, name) in mesh.not_ready or not _admits(mesh, gateway, callee.namespace):
        return None
    kind = fields.text(gateway.spec, "gatewayClassName")
    serves = {**mesh.classes.get(kind, {}), **_labels(gateway)}.get(_FOR, "service")
    if serves not in ("all", "service" if service else "workload"):
        return None
    if kind != _CLASS:
        return Unknown(f"what {gateway} does as a waypoint, since its class is not {_CLASS}")
    return Waypoint(gateway, _pods(mesh, gateway))


def _admits(mesh: Mesh, gateway: Selecting, namespace: str) -> bool:
    listeners = (
        e for e in fields.mappings(gateway.spec, "listeners") if e.get("protocol") == "HBONE"
    )
    allowed = fields.mapping(next(listeners, None), "allowedRoutes", "namespaces")
    if allowed.get("from") == "Selector":
        return selectors.matches(
            fields.selector(allowed.get("selector")), mesh.labels_of(namespace)
        )
    return allowed.get("from") == "All" or namespace == gateway.namespace


def _pods(mesh: Mesh, gateway: Selecting) -> Workload:
    """Where none is seen, describe those that istiod would make."""
    key = gateway.namespace, gateway.name
    if key not in mesh.waypoint_pods:
        labels = dict([OF_A_WAYPOINT, (GATEWAY_NAME, gateway.name)])
        account = dig(gateway.metadata, "annotations", "gateway.istio.io/service-account")
        mesh.waypoint_pods[key] = Workload(*key, "Deployment", labels, str(account or gateway.name))
    return mesh.waypoint_pods[key]


def _labels(each: Selecting) -> Mapping[str, str]:
    return fields.labels(each.metadata, "labels")
