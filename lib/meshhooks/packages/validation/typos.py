"""Typos: keys that are nearly known ones, or known ones at the wrong level.

What such a key holds would be ignored, which deletes a route or widens one. Nothing here has
passed the schema yet.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from meshhooks import Json, dig
from meshhooks.packages.model import Package
from meshhooks.packages.validation import schema
from meshhooks.packages.validation.faults import Fault, Path
from meshhooks.packages.validation.schema import EXPOSE, members

# Sections that UDS Core has, and one that is reserved. A lost `sso` would let a host go public.
_NEVER_TYPOS = ("allow", "backends", "caBundle", "monitor", "serviceMesh")
# Anyone may use these words for a note, and at the wrong level they change no route.
_NOTES = ("annotations", "description", "name")
# What other APIs call the same thing.
_SYNONYMS = {
    "advanced": "advancedHTTP",
    "http": "advancedHTTP",
    "path": "uri",
    "pathprefix": "uri",
    "url": "uri",
}
_ENDING = re.compile(r"(?<=...)(name|ref|ing|ure|ed|es|s|e)+$")
_LOST_WHEN_NESTED = ("advancedHTTP", "domain", "gateway", "match")
_MAX_UNKNOWN = 2000  # each is compared with every known key, while other Packages wait
_MAX_KEY = 40  # a longer one is near no known key


class _Level(NamedTuple):
    place: str
    keys: tuple[str, ...]


class _Key(NamedTuple):
    outer: Path
    name: str
    level: _Level


def faults(package: Package) -> Iterator[Fault]:
    """List the typos of a Package, from its root down to its matches."""
    found = package.slips
    entries = package.expose if isinstance(package.expose, list) else []
    for path in found.get("notMappings", ()):
        yield Fault(tuple(path), "must be a mapping; remove any dash before its keys")
    unknown = [key for key in _keys(found, entries) if key.name not in key.level.keys]
    if len(unknown) > _MAX_UNKNOWN:
        yield Fault(("spec",), f"has over {_MAX_UNKNOWN} unknown keys; remove them")
    for key in unknown[:_MAX_UNKNOWN]:
        yield from _key_faults(*key)
    for path in found.get("strayExpose", ()):
        yield Fault(tuple(path), "is at the wrong level; move it to spec.network.expose")
    for path in found.get("nulls", ()):
        cause = "has no value, so the rule would match more than it says; give it one, or write {}"
        yield Fault((*EXPOSE, *path), cause)
    for index, entry in enumerate(entries):
        for (name,), value in members(entry):
            if name == "uptime" or name not in (*_levels()["entry"].keys, *_NEVER_TYPOS):
                yield from _nested_faults((*EXPOSE, index, name), value)


def _keys(found: Json, entries: list[Any]) -> Iterator[_Key]:
    levels = _levels()
    for *outer, name in found.get("keys", ()):
        yield _Key(tuple(outer), name, levels[outer[-1] if outer else "root"])
    for index, entry in enumerate(entries):
        mappings: list[tuple[Path, Any, str]] = [
            ((), entry, "entry"),
            (("advancedHTTP",), dig(entry, "advancedHTTP"), "rule"),
        ]
        for path, match in (*members(entry, "match"), *members(entry, "advancedHTTP", "match")):
            mappings.append((path, match, "match"))
        for path, mapping, level in mappings:
            if isinstance(mapping, dict):
                yield from (_Key((*EXPOSE, index, *path), name, levels[level]) for name in mapping)


def _nested_faults(path: Path, value: Any) -> Iterator[Fault]:
    """An entry's own keys, indented under one that is not handled."""
    for inner, member in members(value):
        if inner[0] in _LOST_WHEN_NESTED:
            yield Fault((*path, *inner), "is at the wrong level; move it up into the entry")
        yield from _nested_faults((*path, *inner), member)


def _key_faults(outer: Path, key: str, here: _Level) -> Iterator[Fault]:
    if key in _NEVER_TYPOS or len(key) > _MAX_KEY:
        return
    path = (*outer, key)
    if meant := nearest(key, here.keys, at_home=True):
        yield Fault(path, f"is not a known key: did you mean `{meant}`?")
        return
    elsewhere = [level for level in _levels().values() if level != here]
    movable = [each for level in elsewhere for each in level.keys if each not in _NOTES]
    if meant := nearest(key, tuple(movable), at_home=False):
        places = " or ".join(level.place for level in elsewhere if meant in level.keys)
        yield Fault(path, f"is at the wrong level; put `{meant}` {places}")


def nearest(key: str, known: tuple[str, ...], *, at_home: bool) -> str | None:
    """Find the known key that this one is a typo for."""
    letters = re.sub(r"[\W_]", "", key.lower())
    for candidate in known:
        if _SYNONYMS.get(_stem(letters)) == candidate or _stem(letters) == _stem(candidate.lower()):
            return candidate
    for candidate in known:
        if _is_within(letters, candidate.lower(), _edits_allowed(candidate, at_home)):
            return candidate
    return None


def _stem(word: str) -> str:
    return _ENDING.sub("", word)


def _edits_allowed(known: str, at_home: bool) -> int:
    """A short word is one edit from many others, and two typos at once are rare."""
    if at_home and len(known) >= 7:
        return 2
    return 1 if len(known) >= (4 if at_home else 6) else 0


def _is_within(first: str, second: str, edits: int) -> bool:
    """Whether so many letters added, dropped, changed or swapped turn one word into the other."""
    if first == second:
        return True
    if not edits or abs(len(first) - len(second)) > edits:
        return False
    while first and second and first[0] == second[0]:
        first, second = first[1:], second[1:]
    rests = [(first[1:], second), (first, second[1:]), (first[1:], second[1:])]
    if first[:2] == second[1::-1]:
        rests.append((first[2:], second[2:]))
    return any(_is_within(one, other, edits - 1) for one, other in rests)


@cache
def _levels() -> dict[str, _Level]:
    entry = schema.of_expose()["items"]["properties"]
    match = entry["match"]["items"]["properties"]
    return {
        "root": _Level("at the top, beside metadata", ("spec",)),
        "spec": _Level("under spec", ("network", "sso")),
        "network": _Level("under spec.network", ("expose",)),
        "entry": _Level("in an entry of spec.network.expose", tuple(entry)),
        "rule": _Level("under an entry's advancedHTTP", tuple(entry["advancedHTTP"]["properties"])),
        "match": _Level("in an item of advancedHTTP.match", tuple(match)),
        "comparison": _Level("under a match's uri or method", tuple(match["uri"]["properties"])),
    }
