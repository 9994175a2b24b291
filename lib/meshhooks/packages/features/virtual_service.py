"""A VirtualService for each gateway and host."""

from functools import partial

from meshhooks.engine.children import spec_differs
from meshhooks.packages import hostnames, matching, names, rules
from meshhooks.packages.feature import ROUTES, Context, Feature, Grant, Matches, Route, Want
from meshhooks.packages.model import ISTIO_API, OLDER_ISTIO_APIS, VIRTUAL_SERVICE, Child, Claim
from meshhooks.packages.validation import is_udp
from meshhooks.packages.visibility import export_to
from meshhooks.protocol.objects import Json


def wants(context: Context) -> list[Want]:
    """Ask for one object for each route of the Package."""
    gateways = context.gateways
    routes: dict[Claim, Route] = {}
    for entry in context.package.expose:
        if not is_udp(entry):
            gateway, host = gateways.of(entry), gateways.host(entry)
            routes.setdefault((gateway.ref, host), Route(gateway, host, [])).entries.append(entry)
    for route in routes.values():
        _warn_of_a_repeated_domain(context, route)
    return [
        Want(
            _key(route),
            _spec(context, route),
            partial(names.of_virtual_services, context.package.name, route.entries),
            route,
            claim,
            _grant(context, route),
        )
        for claim, route in routes.items()
    ]


def match(context: Context, wants: list[Want], candidates: list[Child]) -> Matches:
    """Pair the wants with objects, and withhold those that would go public with no login."""
    wants, unmatched = matching.match_routes(context, wants, candidates)
    if context.package.authservice and not context.gateways.settings["exposeWithoutAuthservice"]:
        wants = [_without_new_rules(context, want, unmatched) for want in wants]
    return wants, unmatched


def _key(route: Route) -> str:
    """The entry as it is written, which no setting changes."""
    entry = route.entries[0]
    return f"{route.gateway.name}/{entry['host']}/{entry.get('domain', '')}".rstrip("/").lower()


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


def _grant(context: Context, route: Route) -> Grant:
    for reserved in context.gateways.settings["reservedHosts"]:
        if hostnames.covers(reserved, route.host):
            message = f"{route.host} is reserved by packages.reservedHosts. Use another host."
            context.case.find("error", "HostReserved", message)
            return "lost"
    return "owner"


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


def _without_new_rules(context: Context, want: Want, unmatched: list[Child]) -> Want:
    """With no Authservice in front, a Package may keep or drop its rules, and gain none."""
    if want.grant != "owner" or (want.observed and not spec_differs(want.spec, want.observed)):
        return want
    present = [each for each in (want.observed, *unmatched) if each and each.claims == [want.claim]]
    had = [rule for child in present for rule in child.spec.get("http") or ()]
    if all(rule in had for rule in want.spec["http"]):
        return want
    message = (
        f"{matching.describe(want)} gets no new rule: its login is left to Authservice, "
        "which meshhooks does not set up. "
        "Protect it another way, then have packages.exposeWithoutAuthservice set."
    )
    context.case.find("error", "AuthserviceNotHandled", message)
    return want._replace(grant="withheld")


FEATURE = Feature(
    ROUTES, ISTIO_API, VIRTUAL_SERVICE, "virtualservices", wants, match, OLDER_ISTIO_APIS
)
