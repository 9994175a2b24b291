"""The `proxies` section of the settings, as the schema describes it, and its windows."""

from datetime import datetime
from typing import Literal, NotRequired, TypedDict

from meshhooks import HookSettings, Namespaces

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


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


def window_is_open(windows: list[Window], zone: str, now: datetime) -> bool:
    """Say whether a maintenance window is open, by the wall clock of a time zone."""
    if not windows:
        return True
    from zoneinfo import ZoneInfo

    local = now.astimezone(ZoneInfo(zone))
    minute = local.hour * 60 + local.minute
    today, yesterday = _DAYS[local.weekday()], _DAYS[local.weekday() - 1]
    for window in windows:
        start, end = _minute(window["start"]), _minute(window["end"])
        days = window.get("days", _DAYS)
        overnight = end <= start
        if today in days and start <= minute and (overnight or minute < end):
            return True
        if overnight and yesterday in days and minute < end:
            return True
    return False


def _minute(text: str) -> int:
    hours, minutes = text.split(":")
    return int(hours) * 60 + int(minutes)
