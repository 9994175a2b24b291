"""What policies need to see."""

from collections.abc import Iterator

from meshhooks import Binding, filters, selectors
from meshhooks.packages import ownership
from meshhooks.packages.model import AUTHORIZATION_POLICY, NETWORK_POLICY
from meshhooks.packages.settings import PolicySettings

_SLICES = "discovery.k8s.io/v1", "EndpointSlice"
_CHOOSING = {
    "injected-pods": selectors.Requirement("sidecar.istio.io/inject", "In", ("true",)),
    "revision-pods": selectors.Requirement("istio.io/rev", "Exists"),
    "ambient-pods": selectors.Requirement("istio.io/dataplane-mode", "In", ("ambient",)),
}


def owned(settings: PolicySettings) -> Iterator[Binding]:
    is_on = settings["enabled"]
    yield ownership.binding(NETWORK_POLICY, is_on=is_on and settings["networkPolicies"])
    yield ownership.binding(
        AUTHORIZATION_POLICY,
        is_on=is_on and settings["authorizationPolicies"],
        more=filters.read(__file__, "authorization.jq"),
    )


def services() -> str:
    """Give what to add to the filter of Services."""
    return filters.read(__file__, "service.jq")


def surroundings(settings: PolicySettings) -> Iterator[Binding]:
    yield _source("namespaces", "v1", "Namespace", "namespace")
    if not settings["kubeApiCIDRs"]:
        yield _source("api-endpoints", *_SLICES, "endpoints")._replace(namespaces=("default",))
    if not settings["nodeCIDRs"]:
        yield _source("nodes", "v1", "Node", "node")
    # Pods come and go all the time, so what they change waits for the next run.
    yield _source("endpoint-ports", *_SLICES, "endpoint_ports")._replace(wakes_on=())
    for name, label in _CHOOSING.items():
        pods = _source(name, "v1", "Pod", "pod")
        yield pods._replace(labels=(label,), excluding=filters.UNFINISHED, wakes_on=())


def _source(name: str, api_version: str, kind: str, file: str) -> Binding:
    program = filters.read(__file__, f"{file}.jq")
    return Binding(name, api_version, kind, program, skippable=True, unknown_in_files=True)
