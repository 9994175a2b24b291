"""What a verdict reads. The hook runs without any of it, and then moves nothing."""

from meshhooks import Binding, filters, selectors
from meshhooks.proxies.model import REVISION_LABEL
from meshhooks.proxies.settings import Settings

_SECURITY, _NETWORKING = "security.istio.io/v1beta1", "networking.istio.io/v1beta1"
_EXTENSIONS, _GATEWAY_API = "extensions.istio.io/v1alpha1", "gateway.networking.k8s.io/v1"

_MESH = """identity + (obj | .data | obj | .mesh | str | {
  isMesh: (. != ""),
  rootNamespace: yaml_word("rootNamespace"),
  registryOnly: test("(^|\\n)[^#\\n]*mode[\\"']?\\\\s*:\\\\s*[\\"']?REGISTRY_ONLY")
})"""
_SERVICE = """identity + use_waypoint + (spec | {
  selector: (.selector | texts), ports: [.ports | objs[] | .targetPort // .port | port]
})"""
_TOKENS = "policy + {rules: [spec | .jwtRules | objs[] | {issuer: (.issuer | str)}]}"
_MTLS = "policy + (spec | {modes: [.mtls, (.portLevelMtls | obj[]) | obj | .mode | str]})"
_SIDECAR = """identity + (spec | {
  selector: (.workloadSelector | obj | .labels | texts),
  outbound: (.outboundTrafficPolicy | obj | .mode | str)
})"""
_ENVOY_FILTER = """policy + (spec | {
  selector: (.workloadSelector | obj | .labels | texts),
  operations: [
    .configPatches | objs[] | select(.match | obj | .context != "GATEWAY")
    | .patch | obj | .operation | str
  ]
})"""
_ROUTING = """identity + (spec | {
  exportTo: (.exportTo | strs),
  isForPods: (.gateways | strs | . == [] or any(.[]; . == "mesh"))
})"""


def agents(settings: Settings) -> Binding:
    """Only in Istio's namespaces, since any tenant could name a DaemonSet as these are named."""
    program, istio = _read("agent.jq"), tuple(settings["istioNamespaces"])
    required = ("get",) if settings["maxRollouts"] else ()
    return Binding(
        "agents", "apps/v1", "DaemonSet", program, (), istio, skippable=True, writes=required
    )


def holding(settings: Settings) -> list[Binding]:
    """List the kinds that can open or close something. A policy may be in any namespace."""
    revisioned = (selectors.Requirement(REVISION_LABEL, "Exists"),)
    istio, mesh = tuple(settings["istioNamespaces"]), _read("../variant.jq") + _MESH
    network = _read("../selector.jq") + _read("network.jq")
    return [
        Binding("meshconfigs", "v1", "ConfigMap", mesh, revisioned, istio),
        _kind("services", "v1", "Service", _SERVICE, optional=False),
        _kind("networkpolicies", "networking.k8s.io/v1", "NetworkPolicy", network, optional=False),
        _kind("authorizationpolicies", _SECURITY, "AuthorizationPolicy", _read("authorization.jq")),
        _kind("requestauthentications", _SECURITY, "RequestAuthentication", _TOKENS),
        _kind("peerauthentications", _SECURITY, "PeerAuthentication", _MTLS),
        _kind("sidecars", _NETWORKING, "Sidecar", _SIDECAR),
        _kind("envoyfilters", "networking.istio.io/v1alpha3", "EnvoyFilter", _ENVOY_FILTER),
        _kind("wasmplugins", _EXTENSIONS, "WasmPlugin", "policy"),
        _kind("trafficextensions", _EXTENSIONS, "TrafficExtension", "policy"),
        _kind("waypoints", _GATEWAY_API, "Gateway", _read("waypoint.jq")),
    ]


def routing() -> list[Binding]:
    """List the kinds that only change how calls go, which the installed hook has no use for."""
    for_services = '{isForPods: any(spec | .parentRefs | objs[]; .kind == "Service")}'
    http_routes = f"{_ROUTING} + {for_services}"
    return [
        _kind("virtualservices", _NETWORKING, "VirtualService", _ROUTING),
        _kind("destinationrules", _NETWORKING, "DestinationRule", _ROUTING),
        _kind("httproutes", _GATEWAY_API, "HTTPRoute", http_routes),
    ]


def pod_filter(usual: str) -> str:
    """Add to a pod's record what only a move needs."""
    return f"{_read('pod.jq')}({usual}) + for_a_move"


def _read(name: str) -> str:
    return filters.read(__file__, name)


def _kind(name: str, api_version: str, kind: str, program: str, optional: bool = True) -> Binding:
    binding = Binding(name, api_version, kind, _read("common.jq") + program, optional=optional)
    return binding._replace(skippable=True, unknown_in_files=True)
