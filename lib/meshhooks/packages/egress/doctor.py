"""What `meshhooks doctor` checks of the ways out."""

from collections.abc import Iterator

from meshhooks import Advice, Inspection, Ref, dig
from meshhooks.packages.egress.model import WAYPOINT, Way, ways
from meshhooks.packages.model import GATEWAY_API
from meshhooks.packages.policies.waypoints import CLASS
from meshhooks.packages.spec import labels_of


def checks(cluster: Inspection) -> Iterator[Advice]:
    policies = cluster.settings["policies"]
    has_policies = all(policies[k] for k in ("enabled", "networkPolicies", "authorizationPolicies"))
    for way in ways(cluster.settings):
        setting = f"packages.egress.{way.kind}"
        fault = (_of_waypoint if way.kind == WAYPOINT else _of_gateway)(cluster, way)
        if not has_policies:
            yield "problem", f"{setting} has no effect. Switch on both layers of packages.policies."
        elif fault:
            yield "problem", f"{setting} names {way.namespace}/{way.name}, {fault}."
        else:
            yield "ok", f"{setting} names a proxy that exists."


def _of_waypoint(cluster: Inspection, way: Way) -> str:
    found = cluster.get(Ref(GATEWAY_API, "Gateway", way.namespace, way.name))
    if not found or dig(found, "spec", "gatewayClassName") != CLASS:
        return f"which is no Gateway of the class {CLASS}. Create it, or correct the setting"
    if dig(found, "metadata", "labels", "istio.io/waypoint-for") in ("workload", "none"):
        return "which takes no ServiceEntry. Remove its label istio.io/waypoint-for"
    listeners = dig(found, "spec", "listeners") or ()
    if any(dig(e, "allowedRoutes", "namespaces", "from") in ("All", "Selector") for e in listeners):
        return "through which other namespaces can route what they like. Remove its allowedRoutes"
    return ""


def _of_gateway(cluster: Inspection, way: Way) -> str:
    found = cluster.get(Ref("v1", "Service", way.namespace, way.name))
    if not found:
        return "which is no Service. Install the gateway, or correct the setting"
    if not way.pods <= labels_of(dig(found, "spec", "selector")):
        return "which selects pods by other labels. Set `podLabels` to those"
    ports = dig(found, "spec", "ports") or ()
    target = next((e.get("targetPort", way.port) for e in ports if e["port"] == way.port), None)
    if target is None:
        return f"which has no port {way.port}. Set `port`"
    if isinstance(target, int) and target != way.target_port:
        return f"whose port {way.port} leads to {target}. Set `targetPort` to that"
    return ""
