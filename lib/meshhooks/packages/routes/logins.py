"""Hosts that ask for Authservice's login, which we do not set up.

UDS Core puts a CUSTOM AuthorizationPolicy on the pods, or on their waypoint. Where that is still
there, a host keeps what it has. Where it is not, the host would be public, so it is withdrawn.
"""

from collections.abc import Sequence

from meshhooks import Finding
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import Package
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes.model import DesiredObject, Routes
from meshhooks.packages.spec import Labels, labels_of, may_overlap

SNAPSHOT = "logins"

_FIX = "Protect it another way, then have packages.exposeWithoutAuthservice set."


def enforce(routes: Routes, desired: list[DesiredObject]) -> list[DesiredObject]:
    """Withdraw the hosts that lack their login. The others may drop HTTP rules, and gain none."""
    if not _asks(routes.package, routes.cluster):
        return desired
    selectors, checked = missing(routes.package, routes.cluster), []
    for wanted in desired:
        if wanted.grant != "lost" and _leads_to(wanted, selectors):
            routes.findings.append(withdrawal(wanted.route.host))
            checked.append(wanted._replace(grant="lost"))
        else:
            checked.append(_withheld_if_new(routes, wanted))
    return checked


def missing(package: Package, cluster: Cluster) -> list[Labels]:
    """List the selectors whose pods are known to have no login, though they should."""
    if not _asks(package, cluster) or SNAPSHOT not in cluster.snapshots:
        return []
    policies = cluster.logins.get(package.namespace, ())
    if any(each["package"] == package.name and "pods" not in each for each in policies):
        return []  # it is on a waypoint
    guarded = {labels_of(each["pods"]) for each in policies if "pods" in each}
    asked = map(labels_of, package.logins or [{}])
    return [pods for pods in asked if not any(wider <= pods for wider in guarded)]


def withdrawal(host: str) -> Finding:
    """Give the error of a host that lacks its login."""
    message = f"{host} is not served: it asks for Authservice's login, which nothing gives. {_FIX}"
    return Reason.AuthserviceNotHandled(message)


def _asks(package: Package, cluster: Cluster) -> bool:
    return package.authservice and not cluster.settings["exposeWithoutAuthservice"]


def _leads_to(wanted: DesiredObject, selectors: Sequence[Labels]) -> bool:
    behind = {labels_of(_texts(backend.selector)) for backend in wanted.route.backends}
    return any(may_overlap(pods, other) for pods in behind for other in selectors)


def _texts(selector: object) -> dict[str, str]:
    """An entry's selector is validated only where policies are on."""
    pairs = selector.items() if isinstance(selector, dict) else ()
    return {key: value for key, value in pairs if isinstance(value, str)}


def _withheld_if_new(routes: Routes, wanted: DesiredObject) -> DesiredObject:
    if wanted.grant != "owner":
        return wanted
    if SNAPSHOT not in routes.cluster.snapshots:
        message = (
            "It asks for a login, and the hook may not watch AuthorizationPolicies to see whether "
            "there is one. So the hosts that it has may be public. Have that right granted."
        )
        routes.findings.append(Reason.LoginUnknown(message))
    if wanted.is_stored:
        return wanted
    field, unmatched = wanted.rules_field, [c for c in routes.unmatched if c.kind == wanted.kind]
    present = [c for c in (wanted.observed, *unmatched) if c and c.only_claim == wanted.claim]
    had = [rule for child in present for rule in child.spec.get(field) or ()]
    if all(rule in had for rule in wanted.spec[field]):
        return wanted
    message = (
        f"{wanted} gets no new rule: its login is left to Authservice, "
        f"which meshhooks does not set up. {_FIX}"
    )
    routes.findings.append(Reason.AuthserviceNotHandled(message))
    return wanted._replace(grant="withheld")
