"""What the routes and policies in some snapshots amount to, so that a preview can compare two."""

from collections.abc import Iterator
from typing import NamedTuple

from meshhooks import Ref, Snapshots
from meshhooks.packages.gateway_api.parents import Parents
from meshhooks.packages.gateways import Gateways
from meshhooks.packages.model import (
    AUTHORIZATION_POLICY,
    ISTIO_API,
    KUBERNETES_ROUTES,
    NAME_LABEL,
    NETWORK_POLICY,
    PACKAGE_API,
    VIRTUAL_SERVICE,
    Child,
)
from meshhooks.packages.policies import words
from meshhooks.packages.policies.changeover import DENY, is_opening
from meshhooks.packages.settings import Settings
from meshhooks.provisional import KEY, plural_of

ALL_ELSE = "every connection that no policy of its namespace allows"


class Served(NamedTuple):
    host: str
    gateway: str
    owner: Ref  # a Package, or else the route itself


class Connection(NamedTuple):
    package: Ref
    words: str  # `ALL_ELSE` stands for its default deny


def hosts(snapshots: Snapshots, settings: Settings) -> set[Served]:
    """List the hosts that have a route on a gateway, whoever wrote it."""
    parents = Parents(snapshots, Gateways(settings))
    routes = [Child(ISTIO_API, VIRTUAL_SERVICE, **each) for each in snapshots["virtualservices"]]
    for kind in KUBERNETES_ROUTES:
        routes += [parents.child(kind, record) for record in snapshots[plural_of(kind)]]
    return {
        Served(host, gateway, _owner(route))
        for route in routes
        for gateway, host in route.claims
        if not gateway.endswith("/mesh")
    }


def connections(snapshots: Snapshots) -> set[Connection]:
    """List what the Packages' policies allow, one peer and one port at a time."""
    layers: dict[tuple[Ref, str], dict[str, Child]] = {}
    for kind in (NETWORK_POLICY, AUTHORIZATION_POLICY):
        for record in snapshots[plural_of(kind)]:
            child = Child("", kind, **record)
            if child.marked and not is_opening(child):
                layers.setdefault((_owner(child), child.annotation(KEY)), {})[kind] = child
    return {
        Connection(package, each)
        for (package, key), by_kind in layers.items()
        for each in ([ALL_ELSE] if key == DENY else _allowed(by_kind))
    }


def _allowed(by_kind: dict[str, Child]) -> Iterator[str]:
    network, mesh = by_kind.get(NETWORK_POLICY), by_kind.get(AUTHORIZATION_POLICY)
    try:
        yield from words.sentences(network.spec if network else None, mesh.spec if mesh else None)
    except (LookupError, ValueError, TypeError, AttributeError):  # not a shape that we write
        yield f"whatever the edited {next(iter(by_kind.values())).ref} allows"


def _owner(child: Child) -> Ref:
    if name := child.label(NAME_LABEL):
        return Ref(PACKAGE_API, "Package", child.namespace, name)
    return child.ref._replace(uid="")
