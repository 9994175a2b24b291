"""An HTTPRoute, or for passthrough a TLSRoute, for each host of a gateway on Gateway API."""

from functools import partial

from meshhooks.packages import matching, names, routes
from meshhooks.packages.feature import ROUTES, Context, Feature, Matches, Route, Want
from meshhooks.packages.gateway_api import InexpressibleError
from meshhooks.packages.gateways import uses_gateway_api
from meshhooks.packages.model import (
    GATEWAY_API,
    HTTP_ROUTE,
    KUBERNETES_ROUTES,
    SHARE_WITH,
    TLS_ROUTE,
    Child,
)
from meshhooks.provisional import Json


def wants(kind: str, context: Context) -> list[Want]:
    """Ask for one object for each route that this kind serves."""
    found = []
    for claim, route in routes.of(context).items():
        if route.gateway.passthrough != (kind == TLS_ROUTE):
            continue
        on_this_side = route._replace(gateway=context.parents.side(route.gateway))
        name = partial(names.of_virtual_services, context.package.name, route.entries)
        want = Want(routes.key(route), {}, name, on_this_side, claim)
        if route.gateway.api != "istio":
            is_shared = SHARE_WITH in context.package.annotations
            want = want._replace(grant=routes.grant(context, route))
            found.append(_with_spec(context, want, on_this_side, is_shared=is_shared))
        elif routes.lingering(context, route, kind):
            found.append(want._replace(grant="withheld"))
    return found


def match(context: Context, wants: list[Want], candidates: list[Child]) -> Matches:
    """Pair the wants with objects, and withhold those that would go public with no login."""
    wants, unmatched = matching.match_routes(context, wants, candidates)
    return routes.without_new_rules(context, wants, unmatched, "rules"), unmatched


def as_guest(context: Context, want: Want, others: list[Child]) -> Want:
    """Give a guest the form that leaves the other routes of the host their requests."""
    route = want.route
    assert route is not None
    want = _with_spec(context, want, route, is_shared=True)
    by_hand = [child for child in others if child.kind in KUBERNETES_ROUTES and not child.marked]
    paths = [
        match["path"] for rule in want.spec.get("rules", ()) for match in rule.get("matches", ())
    ]
    if by_hand and any(path["type"] == "RegularExpression" for path in paths):
        cause = f"shares its host with {by_hand[0].ref}, whose prefixes would outrank its rules"
        return _refused(context, want, context.package.path_of(route.entries[0]), cause)
    return want


def _with_spec(context: Context, want: Want, route: Route, *, is_shared: bool) -> Want:
    from meshhooks.packages.gateway_api import translation

    if not context.parents.is_usable:
        message = (
            f"{matching.describe(want)} is not written: the cluster lacks the CRDs of Gateway API "
            "v1.5 or later, with TLSRoute at v1, or the hook may not watch them. Have that mended."
        )
        context.case.find("error", "GatewayApiMissing", message)
        return _withheld(want)
    parent = route.gateway.parent
    try:
        rules = [{"backendRefs": translation.backend_refs(route.entries[0])}]
        if not route.gateway.passthrough:
            rules = translation.http_rules(
                route.entries,
                context.package.path_of,
                is_shared=is_shared,
                has_usual_ports=context.parents.has_usual_ports(parent),
            )
    except InexpressibleError as error:
        return _refused(context, want, error.field, str(error))
    _warn_of_preflights(context, route)
    reference: Json = {"group": GATEWAY_API.partition("/")[0], "kind": "Gateway"}
    reference |= {"namespace": parent.namespace, "name": parent.name}
    if parent.listener:
        reference["sectionName"] = parent.listener
    return want._replace(
        spec={"parentRefs": [reference], "hostnames": [route.host], "rules": rules}
    )


def _refused(context: Context, want: Want, field: str, cause: str) -> Want:
    message = (
        f"On Gateway API, {field} {cause}. So {matching.describe(want)} keeps the route that it "
        "has there, if any."
    )
    context.case.find("error", "NotExpressible", message)
    return _withheld(want)


def _withheld(want: Want) -> Want:
    return want if want.grant == "lost" else want._replace(grant="withheld")


def _warn_of_preflights(context: Context, route: Route) -> None:
    for entry in route.entries:
        cors = entry.get("advancedHTTP", {}).get("corsPolicy")
        if cors and cors.get("unmatchedPreflights") != "IGNORE":
            message = (
                f"On Gateway API, a preflight from an origin that {context.package.path_of(entry)} "
                "does not allow is answered by the gateway, and not passed on. "
                "Write `unmatchedPreflights: IGNORE` to accept that."
            )
            context.case.find("warning", "PreflightsNotForwarded", message)


FEATURES = [
    Feature(
        ROUTES,
        GATEWAY_API,
        kind,
        f"{kind.lower()}s",
        partial(wants, kind),
        match,
        is_on=uses_gateway_api,
        foreign_jq="gateway_api/route.jq",
        as_guest=as_guest,
    )
    for kind in (HTTP_ROUTE, TLS_ROUTE)
]
