"""The values of `format` that a schema of settings may use."""

from collections.abc import Callable
from datetime import UTC, datetime
from ipaddress import ip_network
from zoneinfo import ZoneInfo

from meshhooks.engine import schedule
from meshhooks.sdk import expressions


def _check_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError(f"{name!r} is not a time zone; write it as in Europe/Berlin") from None


def _check_range(text: str) -> None:
    try:
        ip_network(text, strict=False)
    except ValueError:
        raise ValueError(f"{text!r} is not a range; write it as in 10.0.0.0/24") from None


def _check_crontab(text: str) -> None:
    # One that the runtime refuses would stop every hook.
    try:
        schedule.next_after(text, datetime.now(UTC))
    except ValueError as error:
        fix = "give five fields, or six with the seconds first"
        raise ValueError(f"{text!r} is not a schedule ({error}); {fix}") from None


FORMATS: dict[str, Callable[[str], object]] = {
    "jmespath": expressions.check,
    "time-zone": _check_zone,
    "crontab": _check_crontab,
    "cidr": _check_range,
}
