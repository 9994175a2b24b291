"""The claims of a paused or an invalid Package, whose spec cannot show them.

Only a status from before there were claims gains any, by the routes for the hosts that it lists.
Later a route proves nothing: it may be forged, or deleted and still in the snapshot.
"""

import re
from collections.abc import Iterator, Sequence

from meshhooks import children
from meshhooks.packages import parents
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import GUEST, ROUTE_KINDS, Child, Claim, Package
from meshhooks.packages.routes import holding, hosts
from meshhooks.packages.routes.resolution import shut_out
from meshhooks.packages.spec import Subject

_KEY = re.compile(r"[-a-z0-9]{1,48}(/[^/]+){1,2}")


def claims_of_unchecked(subject: Subject, cluster: Cluster) -> Sequence[str] | None:
    """List the entries whose hosts a Package holds after this run, if that is known."""
    if subject.state == "released":
        return []
    if subject.claims is not None or subject.state not in ("paused", "invalid"):
        return subject.claims
    served = sorted(set(_served(subject.package, cluster)))
    if not served and subject.package.status["endpoints"]:
        return None  # `endpoints` stays its proof, as while the Gateway has a typo
    return served[: holding.MAX_ENTRIES]


def _served(package: Package, cluster: Cluster) -> Iterator[str]:
    listed = set(package.status["endpoints"])
    for route in cluster.inventory.own(package, ROUTE_KINDS):
        key = route.annotation(children.KEY)
        if route.marked and _KEY.fullmatch(key):
            claim = holding.claim_of(key, cluster)
            if claim[1] in listed and route.has(claim) and _serves(route, claim, cluster):
                yield key


def _serves(route: Child, claim: Claim, cluster: Cluster) -> bool:
    if route.annotation(GUEST) or not hosts.is_seen(route, claim):
        return False
    if route.parents:
        return parents.is_accepted(route)
    return not shut_out(cluster, route.namespace, claim)
