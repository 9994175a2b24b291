"""Time, as Kubernetes writes it."""

import os
from datetime import UTC, datetime

from meshhooks.errors import InputError


def now(fixed: str | None = None) -> datetime:
    fixed = fixed or os.environ.get("MESHHOOKS_NOW")
    if not fixed:
        return datetime.now(UTC)
    if moment := parse(fixed):
        return moment
    raise InputError(f"{fixed!r} is not a time; write it as in 2026-03-02T10:00:00Z")


def parse(text: object) -> datetime | None:
    """None for what is not a time. One with no zone is taken as UTC."""
    try:
        moment = datetime.fromisoformat(str(text).upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def seconds_since(text: object, now: datetime) -> float:
    """The seconds since a stored time.

    A time that cannot be read is long past, so that a damaged record holds nothing for ever.
    """
    moment = parse(text)
    return (now - moment).total_seconds() if moment else float("inf")


def back_off(count: int, first: float, longest: float) -> float:
    """The wait after the attempt number `count`."""
    return min(first * 2.0 ** min(count - 1, 30), longest)
