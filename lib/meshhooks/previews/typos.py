"""Slips in a manifest that kubectl would refuse.

They would otherwise change a plan in silence.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol.objects import Json, dig

_KIND = re.compile(r"""(?<![\w-])kind["']?\s*:\s*["']?(\w+)""")


def find(manifest: Json) -> str:
    """The cause and the fix, or nothing. Only the kinds that a hook cannot do without matter."""
    kind, name = (
        manifest["kind"],
        dig(manifest, "metadata", "name") or dig(manifest, "metadata", "generateName"),
    )
    if not (meant := _watched_kind(kind)):
        return ""
    if kind != meant:
        return f"there is no kind {kind!r}; write {meant}"
    if not name:
        return f"this {kind} needs metadata.name"
    numbers = {
        "generation": dig(manifest, "metadata", "generation"),
        "replicas": dig(manifest, "spec", "replicas"),
    }
    statuses = dig(manifest, "status", "containerStatuses")
    for status in statuses if isinstance(statuses, list) else ():
        numbers["exitCode"] = dig(status, "state", "terminated", "exitCode") or numbers.get(
            "exitCode"
        )
    quoted = next((key for key, value in numbers.items() if isinstance(value, str)), None)
    return f"{kind} {name} has text for `{quoted}`; write a number with no quotes" if quoted else ""


def unquoted_keys(meta: Json) -> Iterator[str]:
    """Name the labels and annotations whose values are not text."""
    for pairs in (meta.get("labels"), meta.get("annotations")):
        if isinstance(pairs, dict):
            yield from (key for key, value in pairs.items() if isinstance(value, int | float))


def watched_kind_in(text: str) -> str:
    """Name a kind that a hook watches, if a file that cannot be parsed seems to hold one.

    Only the outermost kinds count, since an Event or an owner reference names others.
    """
    by_indent: dict[int, set[str]] = {}
    for line in text.splitlines():
        if kinds := {kind.removesuffix("List") for kind in _KIND.findall(line)} - {""}:
            by_indent.setdefault(len(line) - len(line.lstrip(" \t-")), set()).update(kinds)
    outermost = by_indent[min(by_indent)] if by_indent else set()
    watched = {
        binding.kind
        for hook in HOOKS.values()
        for bindings in (hook.bindings, hook.previewed)
        for binding in bindings(hook.settings({}))
    }
    return min(outermost & watched, default="")


@cache
def _watched_kind(spelling: str) -> str | None:
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", spelling))).lower()
    kinds = (
        binding.kind
        for hook in HOOKS.values()
        for binding in hook.bindings(hook.settings({}))
        # Other groups have a Gateway and a Service too.
        if not (binding.skippable or binding.unknown_in_files)
    )
    return next((kind for kind in kinds if kind.lower() == letters), None)
