"""Whether one call gets through every layer."""

from collections.abc import Iterator
from itertools import product

from meshhooks.traffic import authorization, network, waypoints
from meshhooks.traffic.fields import Unknown
from meshhooks.traffic.mesh import PEER, Mesh
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call, Layer, Verdict, unread
from meshhooks.traffic.workloads import AMBIENT, PLAIN, SIDECAR, Workload

TUNNEL_PORT = 15008
PROXY_PORTS = (15020, 15021, 15090)  # a sidecar does not capture these
# Istio's CNI gives the kubelet's probes these addresses, and leads them past ztunnel.
PROBES = ("169.254.7.127", "fd16:9254:7127:1337:ffff:ffff:ffff:ffff")
TO_WAYPOINT, WAYPOINT, FROM_WAYPOINT = "to waypoint", "waypoint", "from waypoint"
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
    modes = product(_calling_modes(mesh, call.caller, call.callee), call.callee.modes)
    calls = waypoints.ways(mesh, call)
    return {pair: _by_any_way(mesh, calls, *pair) for pair in modes}


def _by_any_way(mesh: Mesh, calls: list[Call], calling: str, called: str) -> Verdict:
    verdicts = [Verdict(list(layers(mesh, each, calling, called))) for each in calls]
    if len({each.word for each in verdicts}) == 1:
        return verdicts[0]
    words = {ALLOWED: ALLOWED, BLOCKED: BLOCKED, DEPENDS: "undecided"}
    each = (f"{words[v.word]} by {c.way}" for c, v in zip(calls, verdicts, strict=True))
    return Verdict([Layer(WAYPOINT, DEPENDS, f"what is called ({'; '.join(each)})")])


def layers(mesh: Mesh, call: Call, calling: str, called: str) -> Iterator[Layer]:
    """Judge a call between pods in these modes, in the order in which it meets the layers."""
    if "Pod" in mesh.unread:
        yield unread("mode", "Pod")
        return
    if call.protocol != "TCP":  # the mesh leaves it alone
        calling = called = PLAIN
    waypoint = waypoints.passed(mesh, call, calling)
    may_pass = calling == AMBIENT or (calling == SIDECAR and call.caller.is_gateway)
    if call.callee.is_waypoint:
        yield Layer(WAYPOINT, DEPENDS, f"what the waypoint {call.callee} serves")
    elif may_pass and "Service" in mesh.unread:
        yield unread(WAYPOINT, "Service")
    elif isinstance(waypoint, Unknown):
        yield Layer(WAYPOINT, DEPENDS, waypoint.what)
    elif waypoint:
        yield from _through(mesh, call, waypoint, called)
    else:
        yield from _straight(mesh, call, calling, called)


def _through(mesh: Mesh, call: Call, waypoint: waypoints.Waypoint, called: str) -> Iterator[Layer]:
    """The waypoint judges the caller, and then makes a call of its own."""
    tunnel = Call(call.caller, waypoint.pods, TUNNEL_PORT)
    if call.caller.name:
        yield network.judge(mesh, tunnel, network.EGRESS)
    yield network.judge(mesh, tunnel, network.INGRESS)._replace(name=TO_WAYPOINT)
    service, port = call.way or (None, 0)
    policies = waypoints.policies(mesh, waypoint.gateway, service)
    judged = authorization.judge_at_waypoint(mesh, call._replace(port=port or call.port), policies)
    yield judged._replace(name=WAYPOINT, reason=f"{judged.reason}, at {waypoint.pods}")
    for layer in _straight(mesh, Call(waypoint.pods, call.callee, call.port), AMBIENT, called):
        yield layer._replace(name=FROM_WAYPOINT) if layer.name == network.EGRESS else layer


def _straight(mesh: Mesh, call: Call, calling: str, called: str) -> Iterator[Layer]:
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
    modes = _calling_modes(mesh, call.caller, call.callee), call.callee.modes
    every = product(waypoints.ways(mesh, call), *modes)
    return all(any(each.verdict == BLOCKED for each in layers(mesh, *one)) for one in every)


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
