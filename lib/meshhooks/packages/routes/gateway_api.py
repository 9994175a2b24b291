"""An HTTPRoute, or for passthrough a TLSRoute, for each host of a gateway on Gateway API."""

from meshhooks import Json, children
from meshhooks.packages.model import (
    GATEWAY_API,
    KUBERNETES_ROUTES,
    SHARE_WITH,
    TLS_ROUTE,
    VIRTUAL_SERVICE,
    Child,
)
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import holding, live, matching, resolution
from meshhooks.packages.routes.model import DesiredObject, InexpressibleError, Route, Routes

_MAX_REFERENCES = 32


def add(routes: Routes, kind: str) -> None:
    """Ask for one object for each route that this kind serves."""
    desired = []
    for claim, route in routes.by_claim.items():
        if route.gateway.passthrough != (kind == TLS_ROUTE):
            continue
        on_this_side = route._replace(gateway=routes.cluster.parents.side(route.gateway))
        wanted = DesiredObject(kind, on_this_side, claim, {})
        if route.gateway.api != "istio":
            wanted = wanted._replace(grant=holding.first_grant(routes, route))
            is_shared = SHARE_WITH in routes.package.annotations
            desired.append(_with_spec(routes, wanted, is_shared=is_shared))
        elif _keeps_old_route(routes, route, kind):
            desired.append(wanted.withheld())
    matched = matching.match(routes, kind, desired)
    routes.objects += [_unless_taken(routes, each) for each in matched]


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
    from meshhooks.packages.routes import translation

    if wanted.kind not in routes.cluster.visible:
        since = "v1.5" if wanted.kind == TLS_ROUTE else "v1.2"
        message = (
            f"{wanted} is not written: the cluster has no {wanted.kind} at v1, or the hook may not "
            f"watch it. Have the CRDs of Gateway API {since} or later installed, or that mended."
        )
        routes.findings.append(Reason.GatewayApiMissing(message))
        return wanted.withheld()
    route = wanted.route
    try:
        rules = [{"backendRefs": translation.backend_refs(route.entries[0])}]
        if not route.gateway.passthrough:
            rules = translation.http_rules(
                route.entries,
                is_shared=is_shared,
                has_usual_ports=routes.cluster.parents.has_usual_ports(route.gateway, route.host),
            )
    except InexpressibleError as error:
        return _refused(routes, wanted, error.field, str(error))
    _warn_of_preflights(routes, route)
    references = _references(routes, wanted)
    return wanted._replace(
        spec={"parentRefs": references, "hostnames": [route.host], "rules": rules}
    )


def _references(routes: Routes, wanted: DesiredObject) -> list[Json]:
    parent = wanted.route.gateway.parent
    whole: Json = {"group": GATEWAY_API.partition("/")[0], "kind": "Gateway"}
    whole |= {"namespace": parent.namespace, "name": parent.name}
    names = [parent.listener] if parent.listener else _secure_listeners(routes, wanted)
    return [{**whole, "sectionName": name} for name in names] or [whole]


def _secure_listeners(routes: Routes, wanted: DesiredObject) -> list[str]:
    """A route keeps those that it has until others are seen, or a typo would serve it in clear."""
    parent = wanted.route.gateway.parent
    listeners = routes.cluster.parents.listeners(parent)
    if listeners and (secure := listeners.secure(wanted.kind, wanted.route.host)):
        return [listener.name for listener in secure[:_MAX_REFERENCES]]
    own = routes.cluster.inventory.own(routes.package, (wanted.kind,))
    stored = next(
        (each.parents for each in own if each.annotation(children.KEY) == wanted.route.key), ()
    )
    here = [each for each in stored if (each["namespace"], each["name"]) == parent[:2]]
    return [each["listener"] for each in here if each["listener"]]


def _unless_taken(routes: Routes, wanted: DesiredObject) -> DesiredObject:
    """A route that is there stays, so that it serves again as soon as that listener goes."""
    route = wanted.route
    if not wanted.is_granted or not (rival := routes.cluster.parents.rival(*route[:2])):
        return wanted
    routes.findings.append(Reason.HostConflict(rival))
    return wanted if wanted.observed else wanted._replace(grant="lost")


def _refused(routes: Routes, wanted: DesiredObject, field: str, cause: str) -> DesiredObject:
    message = (
        f"On Gateway API, {field} {cause}. So {wanted} keeps the route that it has there, if any."
    )
    routes.findings.append(Reason.NotExpressible(message))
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
            routes.findings.append(Reason.PreflightsNotForwarded(message))


def _keeps_old_route(routes: Routes, route: Route, kind: str) -> bool:
    """A host keeps its route on Gateway API until its VirtualService can serve."""
    if not live.stored_for(routes, route, kind):
        return False
    is_admitted = not any(resolution.of_gateway(routes, route))
    if is_admitted and live.stored_for(routes, route, VIRTUAL_SERVICE):
        return False
    message = f"{route.host} keeps its {kind} until its Istio Gateway serves it."
    routes.findings.append(Reason.MoveWaiting(message))
    return True
