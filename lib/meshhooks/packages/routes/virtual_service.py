"""A VirtualService for each gateway and host."""

from meshhooks import Json, dig
from meshhooks.packages import parents
from meshhooks.packages.model import KUBERNETES_ROUTES, VIRTUAL_SERVICE
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import holding, http_rules, live, matching
from meshhooks.packages.routes.model import DesiredObject, Route, Routes, export_to
from meshhooks.packages.spec import http_rule

_NO_PREFIX_REWRITE = (
    "keeps the route that it has, if any: the cluster's VirtualService CRD would drop "
    "redirect.prefixRewrite. Use redirect.uri, or have Istio upgraded to 1.31 or later."
)


def add(routes: Routes) -> None:
    """Ask for one object for each route that Istio's own API serves."""
    desired = []
    for claim, route in routes.by_claim.items():
        _warn_of_a_repeated_domain(routes, route)
        spec = _spec(routes, route)  # its warnings hold under either API
        if _is_needed(routes, route):
            grant = holding.first_grant(routes, route)
            desired.append(DesiredObject(VIRTUAL_SERVICE, route, claim, spec, grant))
    routes.objects += matching.match(routes, VIRTUAL_SERVICE, desired)


def newer_fields(wanted: DesiredObject) -> dict[tuple[str | int, ...], str]:
    """Find what an older Istio's CRD would prune in silence, each with what to say if it does."""
    return {
        ("spec", "http", position, "redirect", "prefixRewrite"): f"{wanted} {_NO_PREFIX_REWRITE}"
        for position, rule in enumerate(wanted.spec.get("http", ()))
        if dig(rule, "redirect", "prefixRewrite")
    }


def _spec(routes: Routes, route: Route) -> Json:
    namespace, settings = routes.package.namespace, routes.cluster.settings
    suffix = f".{namespace}.svc.{route.gateway.address.partition('.svc.')[2]}"
    http = [http_rule(_prunable(entry.http), entry.backends, suffix) for entry in route.entries]
    if len(http) > 1:
        http = _ordered(routes, route, http)
    spec = {"hosts": [route.host], "gateways": [route.gateway.ref], "http": http}
    if route.gateway.passthrough:
        by_name = [{"port": 443, "sniHosts": [route.host]}]
        spec["tls"] = [{"match": by_name, "route": http[0]["route"]}]
    if audience := settings["exportTo"]["virtualServices"]:
        spec["exportTo"] = export_to(namespace, [*audience, route.gateway.namespace])
    return spec


def _prunable(http: Json) -> Json:
    """Write out the default port beside a `prefixRewrite`.

    Where that is pruned, istiod would else refuse an empty redirect, and so hide the cause.
    """
    redirect = http.get("redirect", {})
    if not redirect.get("prefixRewrite") or "port" in redirect:
        return http
    return {**http, "redirect": {"derivePort": "FROM_PROTOCOL_DEFAULT", **redirect}}


def _ordered(routes: Routes, route: Route, http: list[Json]) -> list[Json]:
    order = sorted(range(len(http)), key=lambda position: http_rules.precedence(http[position]))
    ordered = [http[position] for position in order]
    for position in http_rules.unreachable(ordered):
        message = (
            f"{route.entries[order[position]].path} gets no request, "
            "as other rules for its host take them all first. Narrow those, or remove it."
        )
        routes.findings.append(Reason.UnreachableRule(message))
    return ordered


def _warn_of_a_repeated_domain(routes: Routes, route: Route) -> None:
    entry = route.entries[0]
    written = entry.short_host
    domain = route.host.removeprefix(f"{written}.")
    if written == domain or written.endswith(f".{domain}"):
        meant = written.removesuffix(domain).removesuffix(".") or "."
        message = (
            f"{entry.path} is served as {route.host}, since the domain is "
            f'added to its host. Write `host: "{meant}"`.'
        )
        routes.findings.append(Reason.HostRepeatsDomain(message))


def _is_needed(routes: Routes, route: Route) -> bool:
    """Say whether a route has a VirtualService. One that it had lasts until the new one serves."""
    if route.gateway.api != "gateway-api":
        return True
    if not live.stored_for(routes, route, VIRTUAL_SERVICE):
        return False
    new = live.stored_for(routes, route, *KUBERNETES_ROUTES)
    if new and parents.is_accepted(new):
        return False
    message = f"{route.host} keeps its VirtualService until its Gateway accepts the new route."
    routes.findings.append(Reason.MoveWaiting(message))
    return True
