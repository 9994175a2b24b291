"""The claims of a paused or an invalid Package, which gains them by its routes, not by its spec.

Its tenant can forge a route. So, as for a valid Package, the status must list the host, and the
Package must have it alone, unless that status is from before there were claims.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from meshhooks import children
from meshhooks.packages import parents
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import GUEST, ROUTE_KINDS, Child, Claim
from meshhooks.packages.routes import holding, hosts
from meshhooks.packages.routes.resolution import shut_out
from meshhooks.packages.spec import Subject

_KEY = re.compile(r"[-a-z0-9]{1,48}(/[^/]+){1,2}")


class UncheckedClaims:
    def __init__(self, subjects: Sequence[Subject], cluster: Cluster):
        self._subjects, self._cluster = subjects, cluster

    def of(self, subject: Subject) -> Sequence[str] | None:
        """List the entries whose hosts a Package holds after this run, if that is known."""
        before = subject.claims
        if subject.state == "released":
            return []
        if not _keeps_routes(subject):
            return before
        gained = {
            key
            for key, claim in self._unclaimed(subject)
            if before is None or self._has_alone(subject, claim)
        }
        if before is None and not gained and subject.package.status["endpoints"]:
            return None  # `endpoints` stays its proof, as while the Gateway has a typo
        room = max(holding.MAX_ENTRIES - len(before or ()), 0)
        return sorted([*(before or ()), *sorted(gained)[:room]])

    def _unclaimed(self, subject: Subject) -> Iterator[tuple[str, Claim]]:
        """List the entries that it serves and does not claim."""
        cluster, claimed = self._cluster, set(subject.claims or ())
        listed = set(subject.package.status["endpoints"])
        for route in cluster.inventory.own(subject.package, ROUTE_KINDS):
            key = route.annotation(children.KEY)
            if route.marked and key not in claimed and _KEY.fullmatch(key):
                claim = holding.claim_of(key, cluster)
                if claim[1] in listed and route.has(claim) and self._serves(route, claim):
                    yield key, claim

    def _serves(self, route: Child, claim: Claim) -> bool:
        if route.annotation(GUEST) or not hosts.is_seen(route, claim):
            return False
        if route.parents:
            return parents.is_accepted(route)
        return not shut_out(self._cluster, route.namespace, claim)

    def _has_alone(self, subject: Subject, claim: Claim) -> bool:
        return claim not in self._claimed and self._routed[claim] == {subject.package.namespace}

    @cached_property
    def _claimed(self) -> set[Claim]:
        cluster = self._cluster
        return {claim for each in self._subjects for claim in holding.of_unchecked(each, cluster)}

    @cached_property
    def _routed(self) -> dict[Claim, set[str]]:
        """For each host that may be gained, the namespaces that route it other than as guests."""
        keeping = filter(_keeps_routes, self._subjects)
        wanted = [claim for subject in keeping for _, claim in self._unclaimed(subject)]
        by_kind = self._cluster.inventory.by_kind
        routes = (c for kind in ROUTE_KINDS for c in by_kind[kind] if not c.annotation(GUEST))
        found = hosts.by_claim(routes, wanted)
        return {claim: {route.namespace for route in there} for claim, there in found.items()}


def _keeps_routes(subject: Subject) -> bool:
    return subject.state in ("paused", "invalid")
