"""An HTTPRoute, or for passthrough a TLSRoute, for each host of a gateway on Gateway API."""

from meshhooks.packages.model import GATEWAY_API, KUBERNETES_ROUTES, SHARE_WITH, TLS_ROUTE, Child
from meshhooks.packages.routes import matching, moves
from meshhooks.packages.routes.gateway_api import InexpressibleError
from meshhooks.packages.routes.model import DesiredObject, Route, Routes
from meshhooks.provisional import Json


def add(routes: Routes, kind: str) -> None:
    """Ask for one object for each route that this kind serves."""
    desired = []
    for claim, route in routes.by_claim.items():
        if route.gateway.passthrough != (kind == TLS_ROUTE):
            continue
        on_this_side = route._replace(gateway=routes.cluster.parents.side(route.gateway))
        wanted = DesiredObject(kind, on_this_side, claim, {})
        if route.gateway.api != "istio":
            wanted = wanted._replace(grant=moves.grant(routes, route))
            is_shared = SHARE_WITH in routes.package.annotations
            desired.append(_with_spec(routes, wanted, is_shared=is_shared))
        elif moves.lingering(routes, route, kind):
            desired.append(wanted.withheld())
    desired, unmatched = matching.match(routes, kind, desired)
    routes.objects += moves.without_new_rules(routes, desired, unmatched, "rules")
    routes.unmatched += unmatched


def as_guest(routes: Routes, wanted: DesiredObject, others: list[Child]) -> DesiredObject:
    """Give a guest the form that leaves the other routes of the host their requests."""
    wanted = _with_spec(routes, wanted, is_shared=True)
    by_hand = [child for child in others if child.kind in KUBERNETES_ROUTES and not child.marked]
    paths = [
        match["path"] for rule in wanted.spec.get("rules", ()) for match in rule.get("matches", ())
    ]
    if by_hand and any(path["type"] == "RegularExpression" for path in paths):
        cause = f"shares its host with {by_hand[0].ref}, whose prefixes would outrank its rules"
        return _refused(routes, wanted, wanted.route.entries[0].path, cause)
    return wanted


def _with_spec(routes: Routes, wanted: DesiredObject, *, is_shared: bool) -> DesiredObject:
    from meshhooks.packages.routes.gateway_api import translation

    if not routes.cluster.parents.is_usable:
        message = (
            f"{wanted} is not written: the cluster lacks the CRDs of Gateway API "
            "v1.5 or later, with TLSRoute at v1, or the hook may not watch them. Have that mended."
        )
        routes.find("error", "GatewayApiMissing", message)
        return wanted.withheld()
    route = wanted.route
    parent = route.gateway.parent
    try:
        rules = [{"backendRefs": translation.backend_refs(route.entries[0])}]
        if not route.gateway.passthrough:
            rules = translation.http_rules(
                route.entries,
                is_shared=is_shared,
                has_usual_ports=routes.cluster.parents.has_usual_ports(parent),
            )
    except InexpressibleError as error:
        return _refused(routes, wanted, error.field, str(error))
    _warn_of_preflights(routes, route)
    reference: Json = {"group": GATEWAY_API.partition("/")[0], "kind": "Gateway"}
    reference |= {"namespace": parent.namespace, "name": parent.name}
    if parent.listener:
        reference["sectionName"] = parent.listener
    return wanted._replace(
        spec={"parentRefs": [reference], "hostnames": [route.host], "rules": rules}
    )


def _refused(routes: Routes, wanted: DesiredObject, field: str, cause: str) -> DesiredObject:
    message = (
        f"On Gateway API, {field} {cause}. So {wanted} keeps the route that it has there, if any."
    )
    routes.find("error", "NotExpressible", message)
    return wanted.withheld()


def _warn_of_preflights(routes: Routes, route: Route) -> None:
    for entry in route.entries:
        cors = entry.http.get("corsPolicy")
        if cors and cors.get("unmatchedPreflights") != "IGNORE":
            message = (
                f"On Gateway API, a preflight from an origin that {entry.path} "
                "does not allow is answered by the gateway, and not passed on. "
                "Write `unmatchedPreflights: IGNORE` to accept that."
            )
            routes.find("warning", "PreflightsNotForwarded", message)
