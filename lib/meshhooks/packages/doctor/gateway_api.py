"""What `doctor` checks where a gateway is on Gateway API: the CRDs, istiod and the Gateways."""

import re
from collections.abc import Iterator

from meshhooks import Advice, Inspection, Ref, dig, selectors
from meshhooks.packages.gateways import Gateway, Gateways
from meshhooks.packages.model import GATEWAY_API

Version = tuple[int, ...]

_GROUP = GATEWAY_API.partition("/")[0]
_OLDEST_CRDS = (1, 2)  # older ones prune a route's `timeouts`
# Before 1.30 istiod watches TLSRoute at v1alpha2, which the standard CRDs of v1.5 do not serve.
# From these patches on it leaves that kind out, where it would otherwise wait for its list.
_READS_V1 = (1, 30)
_FIRST_TO_LEAVE_IT_OUT: dict[Version, int] = {(1, 27): 9, (1, 28): 6, (1, 29): 2}


def check(cluster: Inspection) -> Iterator[Advice]:
    gateways = [each for each in Gateways(cluster.settings).on_gateway_api() if each.api != "istio"]
    if not gateways:
        return
    if not cluster.served(GATEWAY_API, "HTTPRoute"):
        yield "problem", "Gateway API v1.2 or later is not installed: there is no HTTPRoute v1."
        return
    passes_through = any(gateway.passthrough for gateway in gateways)
    has_v1 = cluster.served(GATEWAY_API, "TLSRoute")
    if passes_through and not has_v1:
        yield "problem", "A passthrough gateway needs Gateway API v1.5: there is no TLSRoute v1."
    for gateway in gateways:
        yield _of_gateway(cluster, gateway)
    yield from _of_crds(cluster)
    is_v1_alone = bool(has_v1) and not cluster.served(f"{_GROUP}/v1alpha2", "TLSRoute")
    for name, version in _istiods(cluster):
        yield from of_istiod(name, version, is_v1_alone=is_v1_alone, passes_through=passes_through)


def of_istiod(
    name: str, version: Version, *, is_v1_alone: bool, passes_through: bool
) -> Iterator[Advice]:
    """Say whether an istiod can work with the TLSRoute CRD, if that serves `v1` alone."""
    if version >= _READS_V1 or not is_v1_alone:
        return
    shown = f"{name} is Istio {'.'.join(map(str, version))}"
    if version[2] < _FIRST_TO_LEAVE_IT_OUT.get(version[:2], version[2] + 1):
        cause = "waits for TLSRoute v1alpha2, which these CRDs do not serve"
        yield "problem", f"{shown}, and {cause}. Upgrade Istio, or use Gateway API v1.4."
    elif passes_through:
        yield "problem", f"{shown}, and ignores TLSRoutes. A passthrough gateway needs Istio 1.30."


def _of_gateway(cluster: Inspection, gateway: Gateway) -> Advice:
    namespace, name, listener = gateway.parent[:3]
    setting = f"packages.gateways.{gateway.name}.kubernetesGateway"
    found = cluster.get(Ref(GATEWAY_API, "Gateway", namespace, name))
    listeners = found["spec"]["listeners"] if found else []
    if not found or listener not in ("", *(each["name"] for each in listeners)):
        return "problem", f"{setting} names a Gateway or a listener that is not there."
    if not listener and any(each["protocol"] == "HTTP" for each in listeners):
        return "note", f"{setting} has no `listener`, so a host with no TLS one gets plain HTTP."
    return "ok", f"{setting} names a Gateway that exists."


def _of_crds(cluster: Inspection) -> Iterator[Advice]:
    ref = Ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", f"httproutes.{_GROUP}")
    bundle = dig(cluster.get(ref), "metadata", "annotations", f"{_GROUP}/bundle-version")
    if () < _version(str(bundle)) < _OLDEST_CRDS:
        yield "problem", f"The CRDs of Gateway API {bundle} drop timeouts. Install v1.2 or later."


def _istiods(cluster: Inspection) -> Iterator[tuple[str, Version]]:
    for each in cluster.objects("apps/v1", "Deployment", labels=selectors.from_text("app=istiod")):
        image = each["spec"]["template"]["spec"]["containers"][0]["image"]
        if version := _version(image.partition("@")[0].rpartition(":")[2]):
            yield f"{each['metadata']['namespace']}/{each['metadata']['name']}", version


def _version(text: str) -> Version:
    found = re.match(r"v?(\d+)\.(\d+)\.(\d+)", text)
    return tuple(map(int, found.groups())) if found else ()
