"""A VirtualService for each gateway and host."""

from functools import partial

from meshhooks.packages import matching, names, routes, rules
from meshhooks.packages.feature import ROUTES, Context, Feature, Matches, Route, Want
from meshhooks.packages.model import ISTIO_API, OLDER_ISTIO_APIS, VIRTUAL_SERVICE, Child
from meshhooks.packages.visibility import export_to
from meshhooks.provisional import Json


def wants(context: Context) -> list[Want]:
    """Ask for one object for each route that Istio's own API serves."""
    found = []
    for claim, route in routes.of(context).items():
        _warn_of_a_repeated_domain(context, route)
        spec = _spec(context, route)  # its warnings hold under either API
        if routes.needs_virtual_service(context, route):
            name = partial(names.of_virtual_services, context.package.name, route.entries)
            found.append(
                Want(routes.key(route), spec, name, route, claim, routes.grant(context, route))
            )
    return found


def match(context: Context, wants: list[Want], candidates: list[Child]) -> Matches:
    """Pair the wants with objects, and withhold those that would go public with no login."""
    wants, unmatched = matching.match_routes(context, wants, candidates)
    return routes.without_new_rules(context, wants, unmatched, "http"), unmatched


def _spec(context: Context, route: Route) -> Json:
    namespace, settings = context.package.namespace, context.gateways.settings
    suffix = f".{namespace}.svc.{settings['clusterDomain']}"
    http = [rules.of_entry(entry, suffix) for entry in route.entries]
    if len(http) > 1:
        http = _ordered(context, route, http)
    spec = {"hosts": [route.host], "gateways": [route.gateway.ref], "http": http}
    if route.gateway.passthrough:
        by_name = [{"port": 443, "sniHosts": [route.host]}]
        spec["tls"] = [{"match": by_name, "route": http[0]["route"]}]
    if audience := settings["exportTo"]["virtualServices"]:
        spec["exportTo"] = export_to(namespace, [*audience, route.gateway.namespace])
    return spec


def _ordered(context: Context, route: Route, http: list[Json]) -> list[Json]:
    order = sorted(range(len(http)), key=lambda position: rules.precedence(http[position]))
    ordered = [http[position] for position in order]
    for position in rules.unreachable(ordered):
        message = (
            f"{context.package.path_of(route.entries[order[position]])} gets no request, "
            "as other rules for its host take them all first. Narrow those, or remove it."
        )
        context.case.find("warning", "UnreachableRule", message)
    return ordered


def _warn_of_a_repeated_domain(context: Context, route: Route) -> None:
    entry = route.entries[0]
    written = entry["host"].lower()
    domain = route.host.removeprefix(f"{written}.")
    if written == domain or written.endswith(f".{domain}"):
        meant = written.removesuffix(domain).removesuffix(".") or "."
        message = (
            f"{context.package.path_of(entry)} is served as {route.host}, since the domain is "
            f'added to its host. Write `host: "{meant}"`.'
        )
        context.case.find("warning", "HostRepeatsDomain", message)


FEATURE = Feature(
    ROUTES, ISTIO_API, VIRTUAL_SERVICE, "virtualservices", wants, match, OLDER_ISTIO_APIS
)
