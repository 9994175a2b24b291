"""Every connection that is not blocked, without trying every pair of workloads.

Two workloads are judged as a pair where a rule of either names the other. All others are judged
as groups, and only by the end that is a workload: a member's own policies may still refuse.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from meshhooks.traffic import authorization, fields, network, reach, waypoints
from meshhooks.traffic.callers import Ends
from meshhooks.traffic.mesh import AUTHORIZATION, PEER, Mesh
from meshhooks.traffic.verdicts import BLOCKED, Call, Verdict
from meshhooks.traffic.workloads import MODES, SIDECAR, Workload

_END = 65536


class Ports(NamedTuple):
    protocol: str
    first: int
    last: int
    depends_on: tuple[str, ...] = ()  # nothing, if they are allowed

    def __str__(self) -> str:
        if (self.first, self.last) == (1, _END - 1):
            return f"{self.protocol} all"
        return f"{self.protocol} {self.first}" + f"-{self.last}" * (self.last > self.first)


class Connection(NamedTuple):
    """At most one end is a group, which has no name."""

    caller: Workload
    callee: Workload
    ports: tuple[Ports, ...]
    but: tuple[Workload, ...] = ()  # the members of a calling group that are judged apart


def among(mesh: Mesh, namespace: str = "") -> list[Connection]:
    """List the connections to and from the workloads of a namespace, or of all."""
    found: list[Connection] = []
    for caller, callee, named in pairs(mesh, {namespace} if namespace else mesh.workloads):
        if not caller.name:
            found += _from_group(mesh, caller, callee, named)
        elif ports := (_between if callee.name else _out)(mesh, caller, callee):
            found.append(Connection(caller, callee, ports))
    return found


def pairs(
    mesh: Mesh, namespaces: Collection[str]
) -> Iterator[tuple[Workload, Workload, list[Workload]]]:
    """List each caller and callee worth judging, with all the callers that this callee has.

    A waypoint is no end: its calls are those of its callers.
    """
    ends = Ends(mesh)
    every = [each for here in mesh.workloads.values() for each in here if not each.is_waypoint]
    callers: dict[Workload, list[Workload]] = defaultdict(list)
    for caller in every:
        for callee in dict.fromkeys([ends.group(), *ends.peers(caller, network.EGRESS)]):
            if callee.name:
                callers[callee].append(caller)
            elif caller.namespace in namespaces and not callee.is_waypoint:
                yield caller, callee, []
    for callee in every:
        named = list(dict.fromkeys([*ends.callers(callee), *callers[callee], ends.group()]))
        named = [each for each in named if not each.is_waypoint]
        for caller in named:
            if caller.namespace in namespaces or callee.namespace in namespaces:
                yield caller, callee, named


def _from_group(
    mesh: Mesh, group: Workload, callee: Workload, named: list[Workload]
) -> Iterator[Connection]:
    modes: dict[tuple[Ports, ...], list[str]] = defaultdict(list)
    for mode in MODES:
        modes[_between(mesh, replace(group, modes=(mode,)), callee)].append(mode)
    others = (each for each in named if each is not group and each.namespace)
    but = tuple(each for each in others if group.namespace in ("", each.namespace))
    for ports, alike in modes.items():
        if ports:
            yield Connection(replace(group, modes=tuple(alike)), callee, ports, but)


def _between(mesh: Mesh, caller: Workload, callee: Workload) -> tuple[Ports, ...]:
    calls = ((s, Call(caller, callee, s.first, s.protocol)) for s in spans(mesh, caller, callee))
    return _merged((s, reach.judge(mesh, c)) for s, c in calls if not reach.is_blocked(mesh, c))


def _out(mesh: Mesh, caller: Workload, group: Workload) -> tuple[Ports, ...]:
    """The ports are those on the wire, so the tunnel's stands for all of a pod in the mesh."""
    calls = ((s, Call(caller, group, s.first, s.protocol)) for s in spans(mesh, caller, group))
    return _merged((s, Verdict([network.judge(mesh, call, network.EGRESS)])) for s, call in calls)


def _merged(verdicts: Iterator[tuple[Ports, Verdict]]) -> tuple[Ports, ...]:
    return joined(s._replace(depends_on=v.depends_on) for s, v in verdicts if v.word != BLOCKED)


def joined(ranges: Iterable[Ports]) -> tuple[Ports, ...]:
    """Make one of the ranges that follow each other and are alike."""
    found: list[Ports] = []
    for one in ranges:
        if found and found[-1] == one._replace(first=found[-1].first, last=one.first - 1):
            found[-1] = found[-1]._replace(last=one.last)
        else:
            found.append(one)
    return tuple(found)


def spans(mesh: Mesh, caller: Workload, callee: Workload) -> Iterator[Ports]:
    """Cut the ports into ranges, within each of which no rule tells one from another."""
    rules = [*network.rules(mesh, caller, network.EGRESS)]
    rules += network.rules(mesh, callee, network.INGRESS)
    entries = [entry for _, _, rule in rules for entry in fields.items(rule, "ports")]
    for protocol in ("TCP", "UDP"):
        ranges = [network.port_range(entry, callee, protocol) for entry in entries]
        if protocol == "TCP":
            ranges += [range(port, port + 1) for port in _ports_of_the_mesh(mesh, callee)]
        cuts = {edge for each in ranges for edge in (each.start, each.stop) if 1 < edge < _END}
        for first, after in pairwise(sorted({1, *cuts, _END})):
            yield Ports(protocol, first, after - 1)


def _ports_of_the_mesh(mesh: Mesh, callee: Workload) -> list[int]:
    written = [reach.TUNNEL_PORT, *(reach.PROXY_PORTS if SIDECAR in callee.modes else ())]
    written += waypoints.ports_behind(mesh, callee)
    texts: list[str] = []
    for policy in (
        *mesh.selecting(AUTHORIZATION, callee),
        *waypoints.policies_before(mesh, callee),
    ):
        texts += (v for t in authorization.tests_in(policy) if t.field == "ports" for v in t.values)
    for policy in mesh.selecting(PEER, callee):
        texts += map(str, fields.mapping(policy.spec, "portLevelMtls"))
    return written + [int(each) for each in texts if each.isdecimal() and len(each) <= 5]
