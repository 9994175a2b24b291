"""The entries of Packages' `allow` that would admit a blocked call."""

from typing import NamedTuple

from meshhooks.protocol.objects import Json
from meshhooks.traffic import authorization, fields, network, reach, waypoints
from meshhooks.traffic.mesh import AUTHORIZATION, NETWORK, Mesh
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, Call, Layer
from meshhooks.traffic.workloads import PLAIN

# UDS Core writes the first too, but only a policy with the second follows its Package here.
_PACKAGE, _MARK = "uds/package", "meshhooks.dev/package-uid"


class Entry(NamedTuple):
    namespace: str
    package: str
    allow: Json


class Advice(NamedTuple):
    entries: list[Entry]
    obstacle: str = ""  # why no entry would do


def for_call(mesh: Mesh, call: Call) -> Advice:
    """Give the narrowest entries, or none unless they lift every block."""
    verdict, (caller, callee, _, protocol, _) = reach.judge(mesh, call), call
    if verdict.word != BLOCKED:
        return Advice([])
    entries: dict[str, Entry] = {}  # by direction
    for layer in (each for each in verdict.layers if each.verdict != ALLOWED):
        is_egress = layer.name == network.EGRESS
        package = _package(mesh, call, layer)
        if package:
            own = caller if is_egress else callee
            allow = _entry(call, is_egress)
            if not is_egress and _passes_a_waypoint(mesh, call):  # which sees no labels
                del allow["remoteSelector"]
            entries.setdefault(allow["direction"], Entry(own.namespace, package, allow))
        elif layer.verdict == BLOCKED:
            return Advice([], f"No Package can undo this: {layer.because}.")
    if "Ingress" in entries and protocol == "TCP" and caller.modes == (PLAIN,) != callee.modes:
        return Advice([], f"{caller} has no identity for an entry to name. Put it in the mesh.")
    for each in (caller, callee):
        if not each.selector:
            return Advice([], f"{each} has no label for an entry to select. Give its pods one.")
    return Advice(list(entries.values()))


def _passes_a_waypoint(mesh: Mesh, call: Call) -> bool:
    return any(each.way for each in waypoints.ways(mesh, call._replace(way=None)))


def _package(mesh: Mesh, call: Call, layer: Layer) -> str:
    """Name a Package whose entries add to this layer, preferring one that selects the pods."""
    kinds = {network.EGRESS: NETWORK, network.INGRESS: NETWORK, authorization.NAME: AUTHORIZATION}
    if layer.name == reach.WAYPOINT:  # a Package's policy there has the rules of its pods
        kinds[layer.name] = AUTHORIZATION
    if not layer.objects or any(authorization.action(each) != "ALLOW" for each in layer.objects):
        return ""
    own = call.caller if layer.name == network.EGRESS else call.callee
    policies = sorted(mesh.selecting(kinds.get(layer.name, ""), own), key=lambda p: not p.selector)
    here = (each for each in policies if each.namespace == own.namespace)
    marks = (fields.labels(each.metadata, "labels") for each in here)
    return next((each.get(_PACKAGE, "") for each in marks if _MARK in each), "")


def _entry(call: Call, is_egress: bool) -> Json:
    own, other = call[:2] if is_egress else (call.callee, call.caller)
    entry: Json = {
        "direction": "Egress" if is_egress else "Ingress",
        "selector": dict(own.selector),
        "remoteNamespace": other.namespace,
        "remoteSelector": dict(other.selector),
    }
    if call.protocol != "TCP":
        entry["remoteProtocol"] = call.protocol
    elif not is_egress and other.modes != (PLAIN,):
        entry["remoteServiceAccount"] = other.account
    return entry | {"port": call.port}
