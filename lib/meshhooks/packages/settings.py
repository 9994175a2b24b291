"""The `packages` section of the settings, as the schema describes it."""

from typing import Literal, NotRequired, TypedDict

from meshhooks.engine.settings import HookSettings


class ServiceEntrySettings(TypedDict, total=False):
    enabled: bool
    port: int
    protocol: Literal["HTTPS", "HTTP"]


class ExportTo(TypedDict):
    virtualServices: list[str]
    serviceEntries: list[str]


class GatewaySettings(TypedDict, total=False):
    namespace: str
    name: str
    service: str
    domain: str
    passthrough: bool
    allowedNamespaces: list[str]
    serviceEntry: ServiceEntrySettings


class Settings(HookSettings):
    domain: str
    adminDomain: NotRequired[str]
    allowedDomains: list[str]
    clusterDomain: str
    exposeWithoutAuthservice: bool
    reservedHosts: list[str]
    exportTo: ExportTo
    listedGatewaysOnly: bool
    gateways: dict[str, GatewaySettings]
