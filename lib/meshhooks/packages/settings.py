"""The `packages` section of the settings, as the schema describes it."""

from typing import Literal, NotRequired, TypedDict

from meshhooks import HookSettings, Namespaces


class ServiceEntrySettings(TypedDict, total=False):
    enabled: bool
    port: int
    protocol: Literal["HTTPS", "HTTP"]


class ExportTo(TypedDict):
    virtualServices: list[str]
    serviceEntries: list[str]


class KubernetesGateway(TypedDict, total=False):
    namespace: str
    name: str
    listener: str
    service: str
    podLabels: dict[str, str]
    serviceAccount: str


class Login(TypedDict):
    provider: str
    drainSeconds: NotRequired[int]


Api = Literal["istio", "gateway-api", "both"]


class GatewaySettings(TypedDict, total=False):
    api: Api
    kubernetesGateway: KubernetesGateway
    namespace: str
    name: str
    service: str
    domain: str
    passthrough: bool
    allowedNamespaces: list[str]
    podLabels: dict[str, str]
    serviceAccount: str
    serviceEntry: ServiceEntrySettings
    login: Login


class Pods(TypedDict):
    namespace: str
    podLabels: NotRequired[dict[str, str]]


class Dns(Pods):
    ports: list[int]
    cidrs: list[str]


class Istiod(Pods):
    port: int


class Prometheus(Pods):
    serviceAccount: str


class PolicySettings(TypedDict):
    enabled: bool
    namespaces: Namespaces
    networkPolicies: bool
    authorizationPolicies: bool
    trustDomain: str
    rootNamespace: str
    kubeApiCIDRs: list[str]
    nodeCIDRs: list[str]
    dns: Dns
    istiod: Istiod
    prometheus: Prometheus


class MonitorSettings(TypedDict):
    enabled: bool
    labels: dict[str, str]


class EgressWaypoint(TypedDict):
    namespace: str
    name: str


class EgressGateway(EgressWaypoint):
    podLabels: NotRequired[dict[str, str]]
    port: NotRequired[int]
    targetPort: NotRequired[int]


class EgressSettings(TypedDict):
    waypoint: NotRequired[EgressWaypoint]
    gateway: NotRequired[EgressGateway]
    allowedHosts: list[str]
    clusterCIDRs: list[str]
    extraCIDRs: list[str]


class Settings(HookSettings):
    domain: str
    adminDomain: NotRequired[str]
    allowedDomains: list[str]
    clusterDomain: str
    exposeWithoutAuthservice: bool
    reservedHosts: list[str]
    confirm: NotRequired[str]
    exportTo: ExportTo
    listedGatewaysOnly: bool
    gateways: dict[str, GatewaySettings]
    policies: PolicySettings
    monitors: MonitorSettings
    egress: EgressSettings


def egress_namespaces(settings: Settings) -> list[str]:
    """List where the ways out are. With none, egress is off."""
    ways = settings["egress"].get("waypoint"), settings["egress"].get("gateway")
    return [each["namespace"] for each in ways if each]
