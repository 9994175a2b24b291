"""Maintenance windows, on the wall clock of a time zone."""

from datetime import datetime

from meshhooks.proxies.settings import Window

_DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def is_open(windows: list[Window], zone: str, now: datetime) -> bool:
    if not windows:
        return True
    from zoneinfo import ZoneInfo

    local = now.astimezone(ZoneInfo(zone))
    minute, today, yesterday = (
        local.hour * 60 + local.minute,
        _DAYS[local.weekday()],
        _DAYS[local.weekday() - 1],
    )
    for window in windows:
        start, end, days = (
            _minute(window["start"]),
            _minute(window["end"]),
            window.get("days", _DAYS),
        )
        overnight = end <= start
        if today in days and start <= minute and (overnight or minute < end):
            return True
        if overnight and yesterday in days and minute < end:
            return True
    return False


def _minute(text: str) -> int:
    hours, minutes = text.split(":")
    return int(hours) * 60 + int(minutes)
