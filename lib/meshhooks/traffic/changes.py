"""What one state of the cluster allows and serves, against another."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import pairwise, product
from typing import NamedTuple

from meshhooks.protocol.objects import Ref
from meshhooks.traffic import authorization, connections, fields, network, reach, waypoints
from meshhooks.traffic.connections import Ports
from meshhooks.traffic.mesh import AUTHORIZATION, KINDS, Mesh
from meshhooks.traffic.routes import Routing, applies
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call, Verdict
from meshhooks.traffic.workloads import Workload

OPENED, CLOSED, UNDECIDED = "opened", "closed", "undecided"
GAINED, LOST, SHIFTED = "gained", "lost", "shifted"
_WIDTH = {BLOCKED: 0, DEPENDS: 1, ALLOWED: 2}

_Verdicts = dict[tuple[str, str], Verdict]  # by the modes of the two ends


class End(NamedTuple):
    """A host, a Service, a workload or a group, the same in every state."""

    kind: str  # empty for a group
    namespace: str
    name: str

    @classmethod
    def of(cls, pods: Workload) -> "End":
        return cls(pods.kind, pods.namespace, pods.name or str(pods))

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.kind and self.namespace else self.name


class Change(NamedTuple):
    word: str
    subject: Ref  # a workload or a route
    caller: End
    callee: End
    what: str  # the ports, or a backend's share
    depends_on: tuple[str, ...] = ()


def of_connections(old: Mesh, new: Mesh, scope: Collection[str] = ()) -> Iterator[Change]:
    """Judge in both states each pair that either lists, with an end in `scope` if there is one."""
    touched = _touched(old, new)
    listed = {
        (End.of(caller), End.of(callee)): (caller, callee)
        for mesh in ((old, new) if touched else ())
        for caller, callee, _ in connections.pairs(mesh, touched)
        if caller is not callee
    }
    sides = _Side(old), _Side(new)
    for ends, (caller, callee) in sorted(listed.items(), key=lambda each: each[0]):
        own = [e for e in (callee, caller) if e.name and (not scope or e.namespace in scope)]
        if not own:
            continue
        calls = [side.calls(caller, callee) for side in sides]
        # A new workload loses nothing, and one that goes gains nothing.
        lacking = zip((CLOSED, OPENED), sides, strict=True)
        void = [word for word, side in lacking if side.lacks(caller) or side.lacks(callee)]
        subject = Ref(KINDS[own[0].kind], own[0].kind, own[0].namespace, own[0].name)
        found: dict[tuple[str, tuple[str, ...]], list[Ports]] = defaultdict(list)
        for span in _spans(sides, calls):
            (was, old_rules), (now, new_rules) = (
                side.judge(each, span) for side, each in zip(sides, calls, strict=True)
            )
            for change in _compared(was, now, is_edited=old_rules != new_rules):
                if change[0] not in void:
                    found[change].append(span)
        for (word, causes), spans in found.items():
            ports = ", ".join(map(str, connections.joined(spans)))
            yield Change(word, subject, *ends, ports, causes)


def _touched(old: Mesh, new: Mesh) -> set[str]:
    """Name the namespaces in which anything differs. A call can change only with an end there."""

    def state(mesh: Mesh, namespace: str) -> object:
        here = sorted(mesh.workloads.get(namespace, ()), key=End.of)
        return list(map(vars, here)), mesh.specs.get(namespace), mesh.namespaces.get(namespace)

    every = {name for m in (old, new) for name in (*m.workloads, *m.specs, *m.namespaces)}
    root = new.config.root_namespace
    if old.config != new.config or old.specs.get(root) != new.specs.get(root):
        return every
    touched = {each for each in every if state(old, each) != state(new, each)}
    # What changes beside a waypoint can change the calls of whoever uses it.
    if any(place in touched for mesh in (old, new) for place, _ in mesh.gateways):
        pods = (each for here in new.workloads.values() for each in here)
        touched |= {each.namespace for each in pods if waypoints.is_named_for(new, each)}
    return touched


class _Side:
    """One of the two states."""

    def __init__(self, mesh: Mesh):
        self.mesh = mesh
        self._named: dict[End, list[Workload]] = defaultdict(list)
        for here in mesh.workloads.values():
            for each in here:
                self._named[End.of(each)].append(each)

    def lacks(self, pods: Workload) -> bool:
        return bool(pods.name) and End.of(pods) not in self._named

    def calls(self, *ends: Workload) -> list[Call]:
        """A rollout makes several. Any pod of its namespace stands in for a missing end."""
        callers, callees = (
            [replace(each, labels={}, account="")]
            if self.lacks(each)
            else self._named.get(End.of(each), [each])
            for each in ends
        )
        return [Call(caller, callee, 0) for caller, callee in product(callers, callees)]

    def judge(self, calls: list[Call], span: Ports) -> tuple[_Verdicts, list[object]]:
        """Give the widest verdict in each pair of modes, and the rules that are left undecided."""
        found: _Verdicts = {}
        unsure: list[object] = []
        for call in (each._replace(port=span.first, protocol=span.protocol) for each in calls):
            if call.callee.name:
                verdicts = reach.by_modes(self.mesh, call)
            else:
                verdicts = {("", ""): Verdict([network.judge(self.mesh, call, network.EGRESS)])}
            for way, verdict in verdicts.items():
                found[way] = max(found.get(way, verdict), verdict, key=_width)
            doubtful = (v for v in verdicts.values() if v.word == DEPENDS)
            layers = {each.name for v in doubtful for each in v.layers if each.verdict == DEPENDS}
            if authorization.NAME in layers:
                unsure += [each.spec for each in self.mesh.selecting(AUTHORIZATION, call.callee)]
            if reach.WAYPOINT in layers:
                unsure += [each.spec for each in waypoints.policies_before(self.mesh, call.callee)]
            for direction, pods in ((network.EGRESS, call.caller), (network.INGRESS, call.callee)):
                rules = network.rules(self.mesh, pods, direction) if direction in layers else ()
                peers = (p for *_, r in rules for p in fields.items(r, network.PEERS[direction]))
                unsure += [each for each in peers if fields.mapping(each, "ipBlock")]
        return found, unsure


def _width(verdict: Verdict) -> int:
    return _WIDTH[verdict.word]


def _spans(sides: tuple[_Side, _Side], calls: list[list[Call]]) -> Iterator[Ports]:
    cuts: dict[str, set[int]] = defaultdict(set)
    for side, own in zip(sides, calls, strict=True):
        for span in (each for call in own for each in connections.spans(side.mesh, *call[:2])):
            cuts[span.protocol] |= {span.first, span.last + 1}
    for protocol, edges in cuts.items():
        yield from (Ports(protocol, first, after - 1) for first, after in pairwise(sorted(edges)))


def _compared(
    was: _Verdicts, now: _Verdicts, *, is_edited: bool
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Say how a call changes, and what that depends on. Modes that are not known stay the same."""
    if was.keys() == now.keys():
        ways = [(was[way], now[way]) for way in was]
    else:
        ways = list(product(was.values(), now.values()))
    moves: dict[str, list[tuple[str, ...]]] = defaultdict(list)
    for old, new in ways:
        before, after = _width(old), _width(new)
        causes = old.depends_on + new.depends_on
        if before != after:
            moves[OPENED if after > before else CLOSED].append(causes)
        elif causes and is_edited:
            moves[UNDECIDED].append(causes)
    for word, each in moves.items():
        mode = ["the mode of the pods"] if len(each) < len(ways) else []
        yield word, (*sorted({cause for causes in each for cause in causes}), *mode)


def of_routes(old: Routing, new: Routing) -> Iterator[Change]:
    """List the backends that a host gains or loses, and those whose share of a rule changes."""
    was, now = _shares(old), _shares(new)
    shifted: dict[Change, None] = {}
    for key in sorted(was.keys() & now.keys()):
        (_, before), (route, after) = was[key], now[key]
        for to in sorted(before.keys() | after.keys()):
            if before.get(to) != after.get(to):
                what = f"from {before.get(to, 0):.4g}% to {after.get(to, 0):.4g}%"
                shifted[Change(SHIFTED, route, key[0], to, what)] = None
    yield from shifted
    told = {(each.caller, each.callee) for each in shifted}
    had, has = (
        {(key[0], to): route for key, (route, shares) in state.items() for to in shares}
        for state in (was, now)
    )
    for word, one, other in ((LOST, had, has), (GAINED, has, had)):
        for pair in sorted(one.keys() - other.keys() - told):
            yield Change(word, one[pair], *pair, "")


def lost_hosts(old: Routing, new: Routing) -> dict[str, Ref]:
    """Give each host that no listener takes any longer, with its route."""
    # What stands in for a Gateway that was known is no listener: that Gateway has been deleted.
    known = {each.gateway.path for each in old.listeners if each.protocol}
    kept = {
        each.written_host
        for each in new.attachments
        if not each.refusal and (each.listener.protocol or each.listener.gateway.path not in known)
    }
    served = (each for each in old.attachments if not each.refusal)
    return {each.written_host: each.route.ref for each in served if each.written_host not in kept}


def _shares(routing: Routing) -> dict[tuple[End, str, str], tuple[Ref, dict[End, float]]]:
    """By host, gateway and match: the route, and the percentage of each backend."""
    found: dict[tuple[End, str, str], tuple[Ref, dict[End, float]]] = {}
    for each in routing.attachments:
        for rule in each.route.rules:
            if each.refusal or applies(rule, each) is False:
                continue
            weights: dict[End, int] = defaultdict(int)
            for to in rule.destinations:
                name = f"{to.name} ({to.subset})" if to.subset else to.name
                weights[End("Service", to.namespace, name)] += to.weight
            shares = {to: 100 * weight / sum(weights.values()) for to, weight in weights.items()}
            match = json.dumps(rule.match, sort_keys=True)
            key = End("host", "", each.host), str(each.listener.gateway), match
            found.setdefault(key, (each.route.ref, shares))
    return found
