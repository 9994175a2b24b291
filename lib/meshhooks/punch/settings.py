"""The `punch` section of the settings, as the schema describes it."""

from typing import Required, TypedDict

from meshhooks import HookSettings


class Pairing(TypedDict, total=False):
    resource: Required[str]
    podLabel: str
    podEnv: str
    emptyServesAll: bool


class Rule(TypedDict, total=False):
    enabled: bool
    apiVersion: str
    kind: str
    plural: str
    namespace: str
    stuck: str
    ignore: str
    podNamespace: str
    podLabels: dict[str, str]
    pairing: Pairing
    minAgeSeconds: int


class Settings(HookSettings):
    backOffSeconds: int
    recoverySeconds: int
    rules: dict[str, Rule]
