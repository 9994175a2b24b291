"""The policies that judge a namespace's callers at a waypoint, and when each is written.

A waypoint lets everyone through to a Service that no policy targets, and the pods see only the
waypoint. So these come before the rules that admit it, and go after them. Each Package has one for
every Service, so that no label and no other Package's removal can leave a Service without.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from meshhooks import Json, children, records
from meshhooks.packages.model import DRY_RUN, HELD_FOR, RELEASED_BY, WRITTEN, Child
from meshhooks.packages.outcome import Removal, Write
from meshhooks.packages.policies.changes import Changes
from meshhooks.packages.policies.connections import Connection
from meshhooks.packages.policies.detours import Detours
from meshhooks.packages.policies.layers import Rule, of_service
from meshhooks.packages.policies.stored import AT_WAYPOINT, MARK, Stored, is_edited
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.spec import ALL_PODS, Labels


class _Share(NamedTuple):
    """One Package's part for one Service."""

    package: str
    observed: Child | None
    asked: list[Rule]
    present: list[Rule]


class AtWaypoint:
    def __init__(
        self,
        namespace: str,
        every: Sequence[tuple[Stored, Detours]],
        around: Surroundings,
        *,
        is_needed: bool,
        is_undone: Callable[[Connection], object],
    ):
        self._namespace, self._around, self._layer = namespace, around, around.layers.waypoint
        services = around.waypoints.services(namespace) if is_needed else ()
        # On a waypoint that serves nobody else, a deny also covers a Service that is yet to come.
        running = around.waypoints.running_in(namespace) if is_needed else ()
        self._own = sorted(each.name for each in running if each.serves and not each.is_shared)
        targets = [*(of_service(each["name"]) for each in services), *[ALL_PODS] * bool(self._own)]
        self._shares: dict[Labels, dict[str, _Share]] = {target: {} for target in targets}
        for stored, detours in every:
            self._add(stored, detours, is_undone)

    def _add(
        self, stored: Stored, detours: Detours, is_undone: Callable[[Connection], object]
    ) -> None:
        layer, name = self._layer, stored.package.name
        found = {layer.pods_in(child.spec): child for child in stored.offered}
        by_key = {child.annotation(children.KEY): child for child in reversed(stored.own)}
        judged: dict[Labels, list[Connection]] = {}
        for connection in detours.judged:
            judged.setdefault(connection.pods, []).append(connection)
        for target, shares in self._shares.items():
            child = by_key.get(_key(target)) or found.get(target)
            present = layer.rules_in(child.spec) if child and not is_edited(child) else []
            asked: list[Rule] = []
            for connection in judged.get(target, ()):
                rule = layer.rule(connection, self._namespace)
                undoes = connection in detours.undoing or is_undone(connection)
                if rule and rule not in asked and (rule in present or not undoes):
                    asked.append(rule)
            shares[name] = _Share(name, child, asked, present)

    def of(
        self, stored: Stored, detours: Detours, unread: Collection[str], *, may_begin: bool
    ) -> tuple[Changes, Mapping[Labels, Child | None]]:
        """Give a Package's writes, and for each Service the policy that is seen to do its job."""
        writes, guards, is_done = [], {}, True
        for target, shares in self._shares.items():
            own = shares[stored.package.name]
            rules, held_for, relies_on = self._rules(own, target, detours, unread)
            spec = self._spec(target, rules)
            is_enforced = own.observed and not own.observed.is_dry_run
            is_as_asked = own.observed and not children.spec_differs(spec, own.observed)
            is_done = is_done and bool(is_enforced and is_as_asked) and not held_for
            if target:
                is_ours = own.observed and own.observed.marked and not is_edited(own.observed)
                is_safe = is_ours and all(rule in rules for rule in own.present)
                guards[target] = own.observed if is_safe else None
            elif not is_enforced:
                # The deny comes last, since it shuts a Service that has no policy.
                if not all(guards.values()):
                    continue
                relies_on = [child for child in guards.values() if child]
            if is_enforced or may_begin:
                desired = self._desired(stored, target, own.observed, spec, held_for)
                writes.append(Write(desired, own.observed, relies_on))
        return Changes(writes, [], is_done), guards

    def surplus(self, stored: Stored, relies_on: Sequence[Child]) -> list[Removal]:
        """List the policies that a Package no longer needs."""
        shares = (each[stored.package.name] for each in self._shares.values())
        used = {share.observed.name for share in shares if share.observed}
        found = [child for child in (*stored.own, *stored.offered) if child.name not in used]
        return [Removal(child, relies_on) for child in found]

    def has_arrived(self, package: str, service: str) -> bool:
        """Say whether all of a Package's rules for a Service are stored."""
        share = self._shares[of_service(service)][package]
        return all(rule in share.present for rule in share.asked)

    def _rules(
        self, own: _Share, target: Labels, detours: Detours, unread: Collection[str]
    ) -> tuple[list[Rule], set[str], list[Child]]:
        """A policy that changes also holds what the other Packages have yet to write."""
        if own.observed and own.present == own.asked and not is_edited(own.observed):
            return own.asked, set(), []
        held = own.observed.annotation(HELD_FOR).split() if own.observed else ()
        held_for = {name for name in held if name in unread}
        rules, relies_on = list(own.asked), []
        for rule in (each for each in own.present if each not in own.asked):
            connection = self._layer.connection(rule, target, self._namespace)
            if held_for or detours.requested.keeps(connection):
                rules.append(rule)
            else:
                relies_on += detours.requested.routes_behind(connection)
        for other in (each for each in self._shares[target].values() if each is not own):
            if pending := [rule for rule in other.asked if rule not in other.present]:
                rules += [rule for rule in pending if rule not in rules]
                held_for.add(other.package)
            relies_on += [other.observed] if other.observed and other.present else []
        return rules, held_for, relies_on

    def _spec(self, target: Labels, rules: Sequence[Rule]) -> Json:
        return self._layer.spec(target, rules, None) if target else self._layer.deny(self._own)

    def _desired(
        self, stored: Stored, target: Labels, observed: Child | None, spec: Json, held_for: set[str]
    ) -> children.Desired:
        cluster, kind, key = self._around.cluster, self._layer.kind, _key(target)
        if observed:
            name = observed.name
        else:
            usual = self._layer.name(stored.package.name, target)
            name = cluster.inventory.free_name(stored.package, kind, usual, key)
        annotations = {
            children.KEY: key,
            children.FEATURE: MARK,
            WRITTEN: records.digest(spec),
            HELD_FOR: " ".join(sorted(held_for)),
            RELEASED_BY: "",
            DRY_RUN: "",
        }
        return children.Desired(cluster.api_versions[kind], kind, name, spec, annotations)


def _key(target: Labels) -> str:
    return AT_WAYPOINT + "".join(name for _, name in target)
