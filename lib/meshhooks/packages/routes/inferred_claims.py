"""What a status from before there were claims proves, by the routes for the hosts that it lists.

Once it has claims a route proves nothing: it may be forged, or deleted and still in the snapshot.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshhooks import children
from meshhooks.packages import parents
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import GUEST, ROUTE_KINDS, Child, Claim, Package
from meshhooks.packages.routes import holding, hosts
from meshhooks.packages.routes.resolution import shut_out
from meshhooks.packages.spec import Subject

_KEY = re.compile(r"[-a-z0-9]{1,48}(/[^/]+){1,2}")


class _Listed(NamedTuple):
    """A route that serves a host which its Package's status lists."""

    package: Package
    route: Child
    claim: Claim


def with_one_holder_each(subjects: list[Subject], cluster: Cluster) -> list[Subject]:
    """Say which of its `endpoints` each Package has lost, since 0.1.0 listed forged routes too."""
    earlier = [e for e in subjects if e.claims is None and e.package.status["endpoints"]]
    if not earlier:
        return subjects

    rivals: dict[Claim, list[_Listed]] = {}
    for subject in (each for each in earlier if not each.is_leaving):
        with subject.case:
            for listed in _listed(subject.package, cluster):
                rivals.setdefault(listed.claim, []).append(listed)
    holders = {claim: _holder(each) for claim, each in rivals.items()}
    for subject in subjects:
        holders |= dict.fromkeys(holding.claimed(subject, cluster), subject.package)

    by_host: dict[str, list[Claim]] = {}
    for claim in holders:
        by_host.setdefault(claim[1], []).append(claim)

    def lost_by(package: Package) -> set[Claim]:
        held = (claim for host in package.status["endpoints"] for claim in by_host.get(host, ()))
        return {claim for claim in held if holders[claim] is not package}

    return [e._replace(lost=lost_by(e.package)) if e.claims is None else e for e in subjects]


def _holder(rivals: Sequence[_Listed]) -> Package:
    """The oldest route gets the requests.

    But an edited one may have had another host. So it gives way to a Package that was Ready, which
    one with a forged route for a host that it does not ask for never was.
    """
    if any(_was_ready(each) for each in rivals):
        rivals = [each for each in rivals if _was_ready(each) or each.route.generation == 1]
    return min(rivals, key=lambda each: each.route.created).package


def _was_ready(listed: _Listed) -> bool:
    return listed.package.status["phase"] == "Ready"


def claims_of_unchecked(subject: Subject, cluster: Cluster) -> Sequence[str] | None:
    """List the entries whose hosts a Package holds after this run, where its spec cannot tell."""
    if subject.state == "released":
        return []
    if subject.claims is not None or subject.state not in ("paused", "invalid"):
        return subject.claims

    keys = set()
    for _, route, claim in _listed(subject.package, cluster):
        key = route.annotation(children.KEY)
        is_its_key = _KEY.fullmatch(key) and holding.claim_of(key, cluster) == claim
        if route.marked and is_its_key and claim not in subject.lost:
            keys.add(key)
    own = cluster.inventory.own(subject.package, ROUTE_KINDS)
    lost = {claim[1] for claim in subject.lost if any(route.has(claim) for route in own)}
    if not keys and not lost.issuperset(subject.package.status["endpoints"]):
        return None  # `endpoints` stays its proof, as while the Gateway has a typo
    return sorted(keys)[: holding.MAX_ENTRIES]


def _listed(package: Package, cluster: Cluster) -> Iterator[_Listed]:
    endpoints = set(package.status["endpoints"])
    for route in cluster.inventory.own(package, ROUTE_KINDS):
        claim = route.only_claim
        if claim and claim[1] in endpoints and _serves(route, claim, cluster):
            yield _Listed(package, route, claim)


def _serves(route: Child, claim: Claim, cluster: Cluster) -> bool:
    if route.deleting or route.annotation(GUEST) or not hosts.is_seen(route, claim):
        return False
    if route.parents:
        return parents.is_accepted(route)
    return not shut_out(cluster, route.namespace, claim)
