"""Take from a stored route the header values that no Package may have any more."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from meshhooks import Json, children, dig
from meshhooks.packages.model import VIRTUAL_SERVICE, Child
from meshhooks.packages.outcome import Write

# What Envoy gives for a value that it lacks. To drop a header would let a client's own through.
_BLANK = "-"


def mending(child: Child) -> Write | None:
    """Give the write that mends a route of ours, if it needs one."""
    if not child.marked or child.deleting or not any(_refused(child.kind, child.spec)):
        return None
    spec = deepcopy(child.spec)
    for mapping, key in list(_refused(child.kind, spec)):
        mapping[key] = _BLANK
    return Write(children.Desired(child.apiVersion, child.kind, child.name, spec, {}), child)


def _refused(kind: str, spec: Json) -> Iterator[tuple[Json, str]]:
    for name, mapping, key in _values(kind, spec):
        value = mapping.get(key)
        if isinstance(value, str) and "%" in value and name.lower() not in ("host", ":authority"):
            from meshhooks.packages.validation import header_values

            if header_values.problem(value):
                yield mapping, key


def _values(kind: str, spec: Json) -> Iterator[tuple[str, Json, str]]:
    """List each header that a route sets or adds: its name, and where its value is."""
    edits = [(side, verb) for side in ("request", "response") for verb in ("set", "add")]
    if kind == VIRTUAL_SERVICE:
        for rule in _mappings(spec.get("http")):
            for values in _mappings([dig(rule, "headers", *edit) for edit in edits]):
                yield from ((name, values, name) for name in values)
        return
    for rule in _mappings(spec.get("rules")):
        for each in _mappings(rule.get("filters")):
            for side, verb in edits:
                for header in _mappings(dig(each, f"{side}HeaderModifier", verb)):
                    yield "", header, "value"


def _mappings(listed: Any) -> list[Json]:
    return [each for each in listed if isinstance(each, dict)] if isinstance(listed, list) else []
