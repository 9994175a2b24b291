"""The `packages` section of the settings, as the schema describes it."""

from typing import NotRequired, TypedDict

from meshhooks.engine.settings import HookSettings


class GatewaySettings(TypedDict, total=False):
    namespace: str
    name: str
    service: str
    domain: str
    passthrough: bool
    allowedNamespaces: list[str]


class Settings(HookSettings):
    domain: str
    adminDomain: NotRequired[str]
    allowedDomains: list[str]
    clusterDomain: str
    exposeWithoutAuthservice: bool
    gateways: dict[str, GatewaySettings]
