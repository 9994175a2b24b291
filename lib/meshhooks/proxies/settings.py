"""The `proxies` section of the settings, as the schema describes it."""

from typing import Literal, NotRequired, TypedDict

from meshhooks import HookSettings, Namespaces


class Window(TypedDict):
    days: NotRequired[list[Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]]]
    start: str
    end: str


class Settings(HookSettings):
    namespaces: Namespaces
    istioNamespaces: list[str]
    maxRollouts: int
    minStaleSeconds: int
    rolloutTimeoutSeconds: int
    soakSeconds: int
    retiredRegistries: list[str]
    rollForMode: bool
    rollIntoAmbient: bool
    timeZone: str
    windows: list[Window]
