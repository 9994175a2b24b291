"""Whom a workload's policies tell from a stranger, found without reading every workload."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product

from meshhooks.protocol import selectors
from meshhooks.protocol.objects import Json, dig
from meshhooks.protocol.selectors import Selector
from meshhooks.traffic import authorization, fields, network, waypoints
from meshhooks.traffic.mesh import AUTHORIZATION, NAME_LABEL, Mesh
from meshhooks.traffic.workloads import Workload

MOST_LISTED = 20  # a namespace with more workloads is one group
_IDENTITIES = ("principals", "namespaces", "serviceAccounts")


class Ends:
    """An index of the workloads, by all that a rule can name."""

    def __init__(self, mesh: Mesh):
        self._mesh = mesh
        self._groups: dict[object, Workload] = {}
        self._patterns: dict[tuple[str, str], list[tuple[str, str]]] = {}
        # The first of a key is a namespace, or empty for any. A value of None is any value.
        self._labelled: dict[tuple[str, str, str | None], list[Workload]] = defaultdict(list)
        self._accounts: dict[tuple[str, str], list[Workload]] = defaultdict(list)
        self._places: dict[tuple[str, str | None], list[str]] = defaultdict(list)
        for namespace in {**mesh.workloads, **mesh.namespaces}:
            for key, value in mesh.labels_of(namespace).items():
                self._places[key, value].append(namespace)
                self._places[key, None].append(namespace)
            for each, place in product(mesh.workloads.get(namespace, ()), (namespace, "")):
                self._accounts[place, each.account].append(each)
                for key, value in each.labels.items():
                    self._labelled[place, key, value].append(each)
                    self._labelled[place, key, None].append(each)
        self._unseen = [each for each in mesh.workloads if each not in mesh.namespaces]

    def group(
        self, namespace: str = "", labels: Mapping[str, str] | None = None, account: str = ""
    ) -> Workload:
        key = namespace, tuple(sorted((labels or {}).items())), account
        return self._groups.setdefault(key, Workload(namespace, "", "", labels or {}, account))

    def peers(self, pods: Workload, direction: str) -> Iterator[Workload]:
        """List the workloads and groups that the NetworkPolicies of some pods name."""
        for policy, _, rule in network.rules(self._mesh, pods, direction):
            for peer in fields.items(rule, network.PEERS[direction]):
                if not dig(peer, "ipBlock"):
                    yield from self._of_peer(peer, policy.namespace)

    def callers(self, callee: Workload) -> list[Workload]:
        """List those that either layer names."""
        found = list(self.peers(callee, network.INGRESS))
        absent = [e for e in found if e.labels and e.namespace not in self._mesh.workloads]
        for namespace, account in self._identities(callee):
            if not account:
                found += self._all_in(namespace)
            elif namespace and namespace not in self._mesh.workloads:
                alike = [each for each in absent if each.namespace == namespace]
                found += [self.group(namespace, e.labels, account) for e in alike or [self.group()]]
            else:
                found += self._accounts.get((namespace, account), ())
        return found

    def _all_in(self, namespace: str) -> list[Workload]:
        here = self._mesh.workloads.get(namespace, [])
        return here if 0 < len(here) <= MOST_LISTED else [self.group(namespace)]

    def _of_peer(self, peer: Json, home: str) -> Iterator[Workload]:
        pods, places = fields.selector(dig(peer, "podSelector")), [home]
        if dig(peer, "namespaceSelector") is not None:
            places = self._namespaces(fields.selector(peer["namespaceSelector"]))
        for place in places:
            if place and place not in self._mesh.workloads:
                yield self.group(place, fields.labels(peer, "podSelector", "matchLabels"))
            elif selectors.matches(pods, {}):
                yield from self._all_in(place)
            for key, value in _telling(pods):
                yield from self._labelled.get((place, key, value), ())

    def _namespaces(self, selector: Selector) -> list[str]:
        """List the namespaces that a selector tells from others, and "" if it takes those."""
        found = [""] if selectors.matches(selector, {}) else []
        for key, value in _telling(selector):
            is_name = key == NAME_LABEL and value
            found += [str(value)] if is_name else self._places.get((key, value), [])
        is_by_name = any(need.key == NAME_LABEL and need.operator == "In" for need in selector)
        return found + (self._unseen if selector and not is_by_name else [])

    def _identities(self, callee: Workload) -> Iterator[tuple[str, str]]:
        """List namespaces with accounts, where an empty one is any."""
        at_waypoints = waypoints.policies_before(self._mesh, callee)
        for policy in (*self._mesh.selecting(AUTHORIZATION, callee), *at_waypoints):
            for test in authorization.tests_in(policy):
                for value in test.values if test.field in _IDENTITIES else ():
                    if test.field == "serviceAccounts":
                        namespace, _, account = value.rpartition("/")
                        yield namespace or policy.namespace, account
                    else:
                        yield from self._matching(test.field, value)

    def _matching(self, field: str, pattern: str) -> list[tuple[str, str]]:
        if field == "namespaces" and "*" not in pattern:
            return [(pattern, "")]
        if named := re.fullmatch(r"(?:[^/]+/ns/([^/*]+)|\*)/(?:sa/([^/*]+)|sa/\*|\*)", pattern):
            return [(named[1] or "", named[2] or "")]
        if (field, pattern) not in self._patterns:

            def matches(caller: Workload) -> bool:
                return authorization.identifies(self._mesh.config, field, pattern, caller, "")

            self._patterns[field, pattern] = [
                (namespace, account)
                for (namespace, account), (one, *_) in self._accounts.items()
                if namespace and matches(one) != matches(replace(one, namespace="", account=""))
            ]
        return self._patterns[field, pattern]


def _telling(selector: Selector) -> list[tuple[str, str | None]]:
    """List the labels without which a selector treats an object as one with no labels."""
    demands = [need for need in selector if not need.holds({})]
    return [
        (need.key, value) for need in demands[:1] or selector for value in need.values or [None]
    ]
