"""The writes that take one layer of a namespace towards what its Packages ask for, or away.

Each is safe by itself, since any other write of the run may fail. What a write relies on has been
seen in a snapshot, and is read again before it goes.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from meshhooks import Json, Ref, children, records
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import HELD_FOR, WRITTEN, Child
from meshhooks.packages.outcome import Removal, Write
from meshhooks.packages.policies.connections import Connection
from meshhooks.packages.policies.layers import Layer, Rule
from meshhooks.packages.policies.objects import Need, Objects
from meshhooks.packages.policies.stored import Stored, is_edited
from meshhooks.packages.spec import ALL_PODS, Labels


class Changes(NamedTuple):
    """One Package's, in one layer."""

    writes: list[Write]
    removals: list[Removal]
    is_done: bool  # its objects are as they should be at rest


class _Kept(NamedTuple):
    """The stored rules that cannot go yet."""

    rules: list[Rule]
    held_for: set[str]  # the Packages that need them
    relies_on: list[Child]  # the objects that let the other rules go


class Transition:
    def __init__(
        self,
        every: Sequence[Objects],
        must_wait: Callable[[Connection], object],
        cluster: Cluster,
        *,
        is_closed: bool,
        may_close: bool,
        unread: Collection[str],
    ):
        self._unread = unread  # the Packages whose connections are not known
        self._cluster, self._is_closed, self._may_close = cluster, is_closed, may_close
        is_due = not all(objects.is_done for objects in every)
        self._needs = [need for objects in every for need in objects.needs] if is_due else []
        self._pending: dict[Labels, dict[object, Need]] = {}
        for need in self._needs:
            if not need.is_stored:
                self._pending.setdefault(need.connection.pods, {})[need.connection.key] = need
        self._held_back = {
            need.connection.identity
            for needs in self._pending.values()
            for need in needs.values()
            if must_wait(need.connection)
        }

    def of(self, objects: Objects) -> Changes:
        """Say what to write and delete for one Package."""
        writes = []
        for pods, observed in objects.by_selector.items():
            if pods in objects.at_rest:
                desired = objects.desired(pods, objects.at_rest[pods], self._cluster)
                writes.append(Write(desired, observed))
            elif write := self._write(objects, pods):
                writes.append(write)
        removals = []
        for child in objects.surplus:
            write, removal = self._retire(objects, child)
            writes += [write] if write else []
            removals += [removal] if removal else []
        return Changes(writes, removals, objects.is_done)

    def _write(self, objects: Objects, pods: Labels) -> Write | None:
        observed = objects.by_selector[pods]
        needs = [need for need in objects.needs if need.connection.pods <= pods]
        relies_on: list[Child] = []
        # Until its deny is in force, an object that is not yet so may be a pod's first.
        is_in_force = observed and observed.annotation(WRITTEN) and not observed.is_dry_run
        if not objects.stored.is_closed and not is_in_force:
            needs += [] if self._is_closed else self._of_neighbours(pods)
            if not self._may_come_first(objects, pods, needs):
                return None
            relies_on += [c for other, c in objects.by_selector.items() if c and other > pods]

        passed: dict[object, Need] = {}
        for need in needs:
            if not self._is_held_back(need):
                passed.setdefault(need.connection.key, need)
        rules = [need.rule for need in passed.values()]
        kept = self._kept(objects, observed, rules) if observed else _Kept([], set(), [])
        held_for = kept.held_for | {need.package for need in passed.values()}
        spec = objects.layer.spec(pods, rules + kept.rules, observed)
        desired = objects.desired(pods, spec, self._cluster, held_for)
        return Write(desired, observed, relies_on + kept.relies_on)

    def _of_neighbours(self, pods: Labels) -> list[Need]:
        """A pod's first policy must also allow what the other Packages have yet to write for it."""
        wider = (needs for other, needs in self._pending.items() if other <= pods)
        return [need for needs in wider for need in needs.values()]

    def _may_come_first(self, objects: Objects, pods: Labels, needs: Sequence[Need]) -> bool:
        """The narrowest selectors go first, since a wider object lacks their rules."""
        if self._is_closed:
            return not any(not n.is_stored and n.connection.pods > pods for n in objects.needs)
        if not self._may_close or any(map(self._is_held_back, needs)):
            return False
        return not any(other > pods for other in self._pending)

    def _is_held_back(self, need: Need) -> bool:
        return not need.is_stored and need.connection.identity in self._held_back

    def _kept(self, objects: Objects, child: Child, rules: Sequence[Rule]) -> _Kept:
        layer, pods = objects.layer, objects.layer.pods_in(child.spec)
        if is_edited(child):
            return _Kept([], set(), [])
        kept: list[Rule] = []
        relies_on: dict[str, Child] = {}
        # It is not known which of the rules are theirs, so all stay.
        unread = {name for name in child.annotation(HELD_FOR).split() if name in self._unread}
        held_for = set(unread)
        for rule in layer.rules_in(child.spec):
            if rule in rules or rule in kept:
                continue
            stored = layer.connection(rule, pods, child.namespace)
            elsewhere = [
                need
                for need in self._needs
                if stored.overlaps(need.connection) and need.rule not in rules
            ]
            waiting = {need.package for need in elsewhere if not need.is_stored}
            held_for |= waiting
            if waiting or unread or objects.requested.keeps(stored):
                kept.append(rule)
                continue
            holders = [need.holder for need in elsewhere if need.holder]
            for each in holders + objects.requested.routes_behind(stored):
                relies_on[str(each.ref)] = each
        return _Kept(kept, held_for, list(relies_on.values()))

    def _retire(self, objects: Objects, child: Child) -> tuple[Write | None, Removal | None]:
        """Delete an object that no selector needs. Where it must stay, take out what is revoked."""
        layer, deny = objects.layer, objects.stored.deny
        kept, held_for, relies_on = self._kept(objects, child, ())
        removal = None
        if deny and not kept and not child.deleting and _binds(objects, deny):
            removal = Removal(child, [deny, *relies_on])
            if not objects.package.was_refused:  # it may be the delete that is refused
                return None, removal
        pods = layer.pods_in(child.spec)
        wider = [need.rule for need in objects.needs if need.connection.pods <= pods]
        rules = [rule for rule in layer.rules_in(child.spec) if rule in wider or rule in kept]
        spec = layer.with_rules(child.spec, rules)
        others = held_for - {objects.package.name}
        if child.marked and (others or children.spec_differs(spec, child)):
            return Write(_rewritten(child, spec, others), child, relies_on), removal
        return None, removal


def _binds(objects: Objects, deny: Child) -> bool:
    is_ours = bool(deny.annotation(WRITTEN)) and not is_edited(deny)
    return is_ours or ALL_PODS in objects.at_rest


def take_out(every: Sequence[Stored], layer: Layer) -> dict[Ref, Changes]:
    """Make each object enough for its pods, and then delete them, the widest first.

    So no connection is lost on the way. It goes by the stored objects alone, so an invalid Package
    loses its policies too.
    """
    by_selector: dict[Labels, list[Rule]] = {}
    for stored in every:
        for child in stored.own:
            rules = by_selector.setdefault(layer.pods_in(child.spec), [])
            rules += [rule for rule in layer.rules_in(child.spec) if rule not in rules]

    names = {stored.package.name for stored in every}
    writes = {stored.package.ref: _completed(stored, by_selector, names) for stored in every}
    widest = {pods for pods in by_selector if not any(other < pods for other in by_selector)}
    if any(writes.values()):
        widest = set()
    return {
        stored.package.ref: Changes(
            writes[stored.package.ref],
            [Removal(child) for child in stored.own if layer.pods_in(child.spec) in widest],
            is_done=not stored.own,
        )
        for stored in every
    }


def _completed(
    stored: Stored, by_selector: dict[Labels, list[Rule]], names: set[str]
) -> list[Write]:
    layer, writes = stored.layer, []
    for child in stored.own:
        pods, rules = layer.pods_in(child.spec), layer.rules_in(child.spec)
        for other, theirs in by_selector.items():
            if other <= pods:
                rules += [rule for rule in theirs if rule not in rules]
        spec = layer.with_rules(child.spec, rules)
        has_more = len(layer.rules_in(spec)) > len(layer.rules_in(child.spec))
        if has_more and children.spec_differs(spec, child):
            held_for = names.union(child.annotation(HELD_FOR).split()) - {stored.package.name}
            writes.append(Write(_rewritten(child, spec, held_for), child))
    return writes


def _rewritten(child: Child, spec: Json, held_for: Collection[str] = ()) -> children.Desired:
    """Describe an object that is on its way out, with other rules."""
    annotations = {WRITTEN: records.digest(spec), HELD_FOR: " ".join(sorted(held_for))}
    return children.Desired(child.apiVersion, child.kind, child.name, spec, annotations)
