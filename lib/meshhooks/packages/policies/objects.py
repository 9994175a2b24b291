"""The objects that one Package should have in one layer, once nothing is under way.

There is one for each selector. It holds that selector's rules and those of every wider one, so it
is enough for its pods whichever other objects are there.
"""

import json
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from meshhooks import Json, children, records
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import DRY_RUN, HELD_FOR, NETWORK_POLICY, RELEASED_BY, WRITTEN, Child
from meshhooks.packages.policies.connections import Connection
from meshhooks.packages.policies.layers import Rule
from meshhooks.packages.policies.requested import Requested
from meshhooks.packages.policies.stored import MARK, Stored, key_of
from meshhooks.packages.spec import ALL_PODS, Labels

# Of one layer, with each port counted in each object that has it. It is about what etcd stores in
# one object.
MAX_PORTS = 40_000


class Need(NamedTuple):
    """A connection that is asked for, and how one layer has it."""

    package: str
    connection: Connection
    rule: Rule
    holder: Child | None  # the object for its selector
    is_stored: bool


class Objects:
    def __init__(self, stored: Stored, requested: Requested, connections: Sequence[Connection]):
        self.requested = requested
        self.stored, self.package, self.layer = stored, stored.package, stored.layer
        home = self.package.namespace
        rules = [(each, rule) for each in connections if (rule := self.layer.rule(each, home))]
        selectors = dict.fromkeys([each.pods for each, _ in rules] + [ALL_PODS])

        adoptable = stored.adoptable(connections)
        self.by_selector = stored.pair(sorted(selectors, key=len, reverse=True), adoptable)
        used = {child.name for child in self.by_selector.values() if child}
        self.surplus = [child for child in adoptable if child.name not in used]
        self.not_adopted = [child for child in stored.of_uds_core if child not in adoptable]
        self._rules = rules

        self.at_rest: dict[Labels, Json] = {}  # the spec of each object that already has it
        for pods, child in self.by_selector.items():
            own = {each.key: rule for each, rule in rules if each.pods <= pods}
            spec = self.layer.spec(pods, list(own.values()), child)
            if child is None or child.annotation(DRY_RUN):
                continue
            if child.spec == spec:
                self.at_rest[pods] = child.spec  # which spares a digest and a second comparison
            elif not children.spec_differs(spec, child):
                self.at_rest[pods] = spec
        self.is_done = len(self.at_rest) == len(self.by_selector) and not self.surplus

    @cached_property
    def needs(self) -> list[Need]:
        present = {
            pods: self.layer.rules_in(child.spec)
            for pods, child in self.by_selector.items()
            if child and not child.is_dry_run and self.layer.pods_in(child.spec) == pods
        }
        return [
            Need(
                self.package.name,
                each,
                rule,
                self.by_selector[each.pods],
                is_stored=each.pods in self.at_rest or rule in present.get(each.pods, ()),
            )
            for each, rule in self._rules
        ]

    def desired(
        self, pods: Labels, spec: Json, cluster: Cluster, held_for: Collection[str] = ()
    ) -> children.Desired:
        """Describe the object for a selector."""
        kind, key, observed = self.layer.kind, key_of(pods), self.by_selector[pods]
        if observed:
            name = observed.name
        else:
            usual = self.layer.name(self.package.name, pods)
            name = cluster.inventory.free_name(self.package, kind, usual, key)
        labels: dict[str, str] = {}
        for entry in self.requested.allow if kind == NETWORK_POLICY else ():
            if entry.pods == pods:
                labels |= entry.labels
        written = observed.annotation(WRITTEN) if observed and observed.spec is spec else ""
        annotations = {
            children.KEY: key,
            children.FEATURE: MARK,
            WRITTEN: written or records.digest(spec),
            children.LABELS: json.dumps(labels, sort_keys=True) if labels else "",
            HELD_FOR: " ".join(sorted(set(held_for) - {self.package.name})),
            RELEASED_BY: "",
            DRY_RUN: "",
        }
        return children.Desired(cluster.api_versions[kind], kind, name, spec, annotations, labels)


def are_too_large(connections: Sequence[Connection]) -> bool:
    """Say whether the objects for these connections would be past `MAX_PORTS`."""
    sizes: dict[Labels, int] = {}
    for each in connections:
        sizes[each.pods] = sizes.get(each.pods, 0) + len(each.ports) + 1
    total = sum(size for pods in sizes for wider, size in sizes.items() if wider <= pods)
    return total > MAX_PORTS
