"""Whether one call gets through every layer."""

from collections.abc import Iterator
from itertools import product

from meshhooks.traffic import authorization, fields, network
from meshhooks.traffic.mesh import PEER, Mesh
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call, Layer, Verdict, unread
from meshhooks.traffic.workloads import AMBIENT, PLAIN, SIDECAR, Workload

TUNNEL_PORT = 15008
PROXY_PORTS = (15020, 15021, 15090)  # a sidecar does not capture these
# Istio's CNI gives the kubelet's probes these addresses, and leads them past ztunnel.
PROBES = ("169.254.7.127", "fd16:9254:7127:1337:ffff:ffff:ffff:ffff")
_USE_WAYPOINT = "istio.io/use-waypoint"
_TLS = "mutual TLS"


def judge(mesh: Mesh, call: Call) -> Verdict:
    """Where a pod's mode is not known, the verdict stands only if every mode gives it."""
    caller, callee = call[:2]
    verdicts = by_modes(mesh, call)
    first = next(iter(verdicts.values()))
    if all(each.word == first.word for each in verdicts.values()):
        return first
    unseen = dict.fromkeys(each.namespace for each in (caller, callee) if len(each.modes) > 1)
    cause = f"whether the call goes to the address of {callee}, which no Service selects"
    if unseen:
        cause = f"the labels of Namespace {' and '.join(unseen)}, not seen, which set the mode"
    return Verdict([Layer("mode", DEPENDS, cause)])


def by_modes(mesh: Mesh, call: Call) -> dict[tuple[str, str], Verdict]:
    """Judge a call in each pair of modes that its ends may have."""
    ways = product(_calling_modes(mesh, call.caller, call.callee), call.callee.modes)
    return {way: Verdict(list(layers(mesh, call, *way))) for way in ways}


def layers(mesh: Mesh, call: Call, calling: str, called: str) -> Iterator[Layer]:
    """Judge a call between pods in these modes, in the order in which it meets the layers."""
    if "Pod" in mesh.unread:
        yield unread("mode", "Pod")
        return
    if call.protocol != "TCP":  # the mesh leaves it alone
        calling = called = PLAIN
    if detour := _waypoint(mesh, call, calling):
        yield detour
        return
    is_meshed = PLAIN not in (calling, called) and not call.callee.is_gateway
    is_tunnelled = is_meshed and AMBIENT in (calling, called)
    packet = call._replace(port=TUNNEL_PORT) if is_tunnelled else call
    # The members of a group have egress policies of their own.
    for direction in (network.EGRESS, network.INGRESS) if call.caller.name else (network.INGRESS,):
        layer = network.judge(mesh, packet, direction)
        is_of_tunnel = is_tunnelled and layer.objects and layer.verdict != DEPENDS
        yield layer._replace(reason=f"{layer.reason}, the tunnel") if is_of_tunnel else layer
    if called == PLAIN or (called == AMBIENT and call.caller.name in PROBES):
        yield Layer(authorization.NAME, ALLOWED, "no proxy sees the call arrive")
    elif call.port == TUNNEL_PORT and not call.callee.is_gateway:
        yield Layer(authorization.NAME, BLOCKED, "that port is the tunnel's, and not the pod's")
    elif called == SIDECAR and call.port in PROXY_PORTS and not is_tunnelled:
        yield Layer(authorization.NAME, ALLOWED, "the sidecar does not capture that port")
    else:
        yield from _at_the_proxy(mesh, call, calling, called, is_meshed=is_meshed)


def is_blocked(mesh: Mesh, call: Call) -> bool:
    """Say what `judge` would, but stop at the first layer that blocks."""
    ways = product(_calling_modes(mesh, call.caller, call.callee), call.callee.modes)
    return all(any(each.verdict == BLOCKED for each in layers(mesh, call, *way)) for way in ways)


def _at_the_proxy(
    mesh: Mesh, call: Call, calling: str, called: str, *, is_meshed: bool
) -> Iterator[Layer]:
    if "ConfigMap" in mesh.unread:
        yield Layer(authorization.NAME, DEPENDS, "the mesh's ConfigMap, which could not be read")
        return
    mode, policies = authorization.mutual_tls(mesh, call.callee, call.port)
    is_off = mode == "DISABLE" and called == SIDECAR  # ztunnel takes it as PERMISSIVE
    if call.callee.is_gateway:
        yield Layer(_TLS, ALLOWED, "a gateway's listeners have their own TLS")
    elif PEER in mesh.unread and not (is_meshed and called == AMBIENT):
        yield unread(_TLS, PEER)
        if is_meshed:  # so the caller may have an identity or not
            return
    elif is_off and calling == AMBIENT:
        yield Layer(_TLS, DEPENDS, "how the tunnel meets the mode DISABLE", policies)
        return
    elif mode == "STRICT" and not is_meshed:
        yield Layer(_TLS, BLOCKED, "the caller has no identity, and the mode is STRICT", policies)
    else:
        has = "an" if is_meshed and not is_off else "no"
        yield Layer(_TLS, ALLOWED, f"the caller has {has} identity, under {mode}", policies)
    has_identity = is_meshed and not is_off
    yield authorization.judge(mesh, call, is_ztunnel=called == AMBIENT, has_identity=has_identity)


def _calling_modes(mesh: Mesh, caller: Workload, callee: Workload) -> tuple[str, ...]:
    """A sidecar sends plain text to an address that no Service has."""
    is_unlisted = callee.pods and not mesh.selecting("Service", callee)
    return (SIDECAR, PLAIN) if is_unlisted and caller.modes == (SIDECAR,) else caller.modes


def _waypoint(mesh: Mesh, call: Call, calling: str) -> Layer | None:
    """Sidecars go round a waypoint, and so do gateways that are not told otherwise."""
    callee, home = call.callee, mesh.labels_of(call.callee.namespace)
    if callee.labels.get("gateway.istio.io/managed") == "istio.io-mesh-controller":
        return Layer("waypoint", DEPENDS, f"what the waypoint {callee} serves")
    if calling == PLAIN or (calling == SIDECAR and not call.caller.is_gateway):
        return None
    if "Service" in mesh.unread:
        return unread("waypoint", "Service")
    services = [fields.labels(s.metadata, "labels") for s in mesh.selecting("Service", callee)]
    for own in (*services, callee.labels):
        marks = {**home, **own}
        is_used = calling == AMBIENT or marks.get("istio.io/ingress-use-waypoint") == "true"
        if is_used and marks.get(_USE_WAYPOINT, "none") != "none":
            namespace = marks.get(f"{_USE_WAYPOINT}-namespace", callee.namespace)
            where = f"Gateway {namespace}/{marks[_USE_WAYPOINT]}"
            return Layer("waypoint", DEPENDS, f"the waypoint {where}, and its policies")
    return None
