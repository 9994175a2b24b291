"""The hosts that ask for a login, and cannot be given one.

Such a host keeps what it has while an earlier login stands: ours on the gateway, or the CUSTOM
AuthorizationPolicy that UDS Core puts on the pods. With neither it would be public, so it goes.
"""

from collections.abc import Iterator, Sequence

from meshhooks import Finding, Ref, children
from meshhooks.packages.gateways import Gateway
from meshhooks.packages.login.guards import Guards
from meshhooks.packages.model import (
    KUBERNETES_ROUTES,
    ROUTE_KINDS,
    SERVICE_ENTRY,
    SHARE_WITH,
    Child,
    Package,
)
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import Routes, own
from meshhooks.packages.routes.model import DesiredObject
from meshhooks.packages.spec import Labels, Subject, labels_of, may_overlap

SHARED = "a login covers the whole host, and so the routes of all who share it"


def asks(package: Package, gateway_name: str, guards: Guards) -> bool:
    """Say whether a Package's hosts on a gateway must have a login."""
    is_excused = guards.cluster.settings["exposeWithoutAuthservice"]
    return package.authservice and (not is_excused or bool(guards.login(gateway_name)))


def withhold(routes: Routes, guards: Guards) -> None:
    """Do so before hosts are granted, so that such a host is taken from nobody."""
    for position, wanted in enumerate(routes.objects if routes.package.authservice else ()):
        gateway, host, _ = wanted.route
        if wanted.grant == "lost" or not asks(routes.package, gateway.name, guards):
            continue
        if obstacle := next(_obstacles(routes.package, gateway, host, guards), ""):
            routes.objects[position] = without_login(routes, wanted, obstacle, guards)
        elif wanted.grant == "owner" and (route := guards.left_behind(gateway, host)):
            # Its one policy binds one Gateway's pods, so the host leaves the old one first.
            message = (
                f"{host} is not served: its login moves to the Gateway {gateway.parent.name} once "
                f"{route.ref} is gone. Delete that, unless it is this Package's own."
            )
            routes.findings.append(Reason.LoginNotPossible(message))
            routes.objects[position] = wanted._replace(grant="lost")


def without_login(
    routes: Routes, wanted: DesiredObject, obstacle: str, guards: Guards
) -> DesiredObject:
    """Withdraw a host, unless it has an earlier login. Then it gains no HTTP rule."""
    package, (gateway, host, _) = routes.package, wanted.route
    reason = Reason.LoginNotPossible if guards.login(gateway.name) else Reason.AuthserviceNotHandled
    stands = guards.stands(gateway, host) and not package.groups
    if not stands and _leads_to(wanted, guards.unguarded(package)):
        routes.findings.append(
            reason(f"{host} is not served: it asks for a login, but {obstacle}.")
        )
        return wanted._replace(grant="lost")
    if wanted.grant != "owner":
        return wanted
    if not guards.sees_others:
        message = (
            "It asks for a login, and the hook may not watch AuthorizationPolicies to see whether "
            "there is one. So the hosts that it has may be public. Have that right granted."
        )
        routes.findings.append(Reason.LoginUnknown(message))
    gains_nothing = _gains_nothing(routes, wanted)
    if reason is Reason.LoginNotPossible or not gains_nothing:
        message = f"{wanted} gets no new rule: it asks for a login, but {obstacle}."
        routes.findings.append(reason(message))
    is_left_to_uds_core = reason is Reason.AuthserviceNotHandled and gains_nothing
    return wanted if is_left_to_uds_core else wanted.withheld()


def of_unchecked(subject: Subject, guards: Guards) -> dict[Ref, Finding]:
    """Say which objects of an invalid Package go, since a typo must not keep a host public."""
    package = subject.package
    if subject.state != "invalid" or not package.authservice or not guards.unguarded(package):
        return {}
    objects, public = own(package, guards.cluster), {}
    for route in (each for each in objects if each.kind in ROUTE_KINDS and each.hosts):
        gateway = gateway_of(route, guards)
        stands = not package.groups and all(guards.stands(gateway, host) for host in route.hosts)
        if asks(package, gateway.name, guards) and not stands:
            public[route.ref] = route.hosts[0]
    hosts = set(public.values())
    public |= {e.ref: e.hosts[0] for e in objects if e.kind == SERVICE_ENTRY and hosts & {*e.hosts}}
    message = "{} is not served: it asks for a login, and has none. Mend the Package."
    return {ref: Reason.AuthserviceNotHandled(message.format(host)) for ref, host in public.items()}


def gateway_of(route: Child, guards: Guards) -> Gateway:
    """Give the gateway that a stored route was written for."""
    gateway = guards.cluster.gateways.named(route.annotation(children.KEY).partition("/")[0])
    return guards.cluster.parents.side(gateway) if route.kind in KUBERNETES_ROUTES else gateway


def _obstacles(package: Package, gateway: Gateway, host: str, guards: Guards) -> Iterator[str]:
    login = guards.login(gateway.name)
    if login is None:
        yield (
            f"the {gateway.name} gateway gives none. Have packages.gateways.{gateway.name}.login "
            "set, or protect it another way and have packages.exposeWithoutAuthservice set"
        )
        return
    if package.groups:
        yield "the provider admits more than `sso[].groups`. Check those in the app, and drop them"
    if SHARE_WITH in package.annotations:
        yield f"{SHARED}. Remove {SHARE_WITH}"
    if host.startswith("*"):
        yield "no policy matches a wildcard with every port in the Host header. List the hosts"
    yield from guards.faults(gateway, login["provider"])


def _leads_to(wanted: DesiredObject, selectors: Sequence[Labels]) -> bool:
    behind = {labels_of(_texts(backend.selector)) for backend in wanted.route.backends}
    return any(may_overlap(pods, other) for pods in behind for other in selectors)


def _texts(selector: object) -> dict[str, str]:
    """An entry's selector is validated only where policies are on."""
    pairs = selector.items() if isinstance(selector, dict) else ()
    return {key: value for key, value in pairs if isinstance(value, str)}


def _gains_nothing(routes: Routes, wanted: DesiredObject) -> bool:
    if wanted.is_stored:
        return True
    field, unmatched = wanted.rules_field, [c for c in routes.unmatched if c.kind == wanted.kind]
    present = [c for c in (wanted.observed, *unmatched) if c and c.only_claim == wanted.claim]
    had = [rule for child in present for rule in child.spec.get(field) or ()]
    return all(rule in had for rule in wanted.spec[field])
