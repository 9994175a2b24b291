"""Where a rule keeps each kind of value. The rule may have any shape."""

from collections.abc import Iterator
from typing import Any

from meshhooks import Json, dig
from meshhooks.packages.validation.faults import Path


def members(value: Any, *path: str) -> Iterator[tuple[Path, Any]]:
    """List the path and value of all in the list or mapping at `path`, if there is one."""
    found = dig(value, *path)
    if isinstance(found, dict):
        for key, member in found.items():
            yield (*path, key), member
    elif isinstance(found, list):
        for index, member in enumerate(found):
            yield (*path, index), member


def comparisons(rule: Json) -> Iterator[tuple[Path, Any]]:
    """List each place in a rule's matches that takes `exact`, `prefix` or `regex`."""
    for at, match in members(rule, "match"):
        for key in ("uri", "method"):
            if dig(match, key) is not None:
                yield (*at, key), match[key]
        for key in ("headers", "withoutHeaders", "queryParams"):
            for inner, comparison in members(match, key):
                yield (*at, *inner), comparison


def written_headers(rule: Json, side: str) -> list[tuple[Path, Any]]:
    """List the headers that a rule sets or adds in the `request` or the `response`."""
    return [*members(rule, "headers", side, "set"), *members(rule, "headers", side, "add")]
