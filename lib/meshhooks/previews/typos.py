"""Typos in a manifest of a kind that a hook reads, which would change a plan in silence."""

import re
import unicodedata
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache

from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Json, dig

_KIND = re.compile(r"""(?<![\w-])kind["']?\s*:\s*["']?(\w+)""")


def refusal(manifest: Json) -> str:
    """Name a typo for which kubectl would refuse it, and the fix."""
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


def meant_api_version(manifest: Json) -> str:
    """Give that of a watched kind, where the group is missing or nearly right.

    Any other group may be another project's, with a kind of the same name.
    """
    return _meant_api_version(manifest["kind"], manifest["apiVersion"].rpartition("/")[0])


@cache
def _meant_api_version(kind: str, group: str) -> str:
    watched = {
        each.api_version.rpartition("/")[0]: each.api_version
        for each in _bindings()
        if each.kind == kind
    }
    if group in watched or not _watched_kind(kind):
        return ""
    near = get_close_matches(group, watched) if group else list(watched)
    return watched[near[0]] if near else ""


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
    return min(outermost & _kinds_read(), default="")


def is_read(kind: str) -> bool:
    return kind in _kinds_read() or bool(_watched_kind(kind))


@cache
def _kinds_read() -> set[str]:
    return {each.kind for each in _bindings()}


@cache
def _bindings() -> list[Binding]:
    return [
        binding
        for hook in HOOKS.values()
        for bindings in (hook.bindings, hook.previewed)
        for binding in bindings(hook.settings({}))
    ]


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
