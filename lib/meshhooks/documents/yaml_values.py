"""YAML as kubectl reads it, built from libyaml's events so that depth and aliases have limits.

PyYAML's own constructors differ from kubectl's: they make dates of timestamps, and 1320 of `22:00`.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from meshhooks.documents.model import ALIAS_ALLOWANCE, MAX_DEPTH, TOO_DEEP, BrokenError, Document

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DEPTH_OF_AN_ENTRY = 5  # such as spec.network.expose[0]
_WORDS: dict[str, bool | None] = {
    spelling: value
    for value, words in ((True, "y yes on true"), (False, "n no off false"), (None, "~ null"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
} | {"": None}
_INTEGER = re.compile(
    r"[-+]?(?:(0[0-7]{1,22})|0|[1-9][0-9]{0,19}|0x[0-9a-fA-F]{1,16}|0o[0-7]{1,22}|0b[01]{1,64})"
)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_TYPOS = {
    r" *\t": "not valid YAML: indent with spaces, not tabs",
    r" *```": "a Markdown fence is not part of the file; remove the lines with ```",
    r" *//": "neither JSON nor YAML has // comments; remove this one",
    r"[^#'\"]*\xa0": "a no-break space, as pasted from a web page, is not a space; type it again",
}


def parse(text: str, unique_keys: bool) -> list[Document]:
    events = yaml.parse(text, Loader=_LOADER)
    builder = _Builder(events, ALIAS_ALLOWANCE + 10 * len(text), unique_keys)
    try:
        starts = (next(events) for event in events if isinstance(event, yaml.DocumentStartEvent))
        return [Document(builder.value(each, 1), _line(each), builder.lines) for each in starts]
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise BrokenError(line, "a control character is not allowed here; remove it") from None


def line_of(text: str, path: Sequence[str | int]) -> int:
    """The line of the deepest part of `path` that the text has, for error messages."""
    try:
        node: Any = next(found for found in yaml.compose_all(text, Loader=_LOADER) if found.value)
    except (yaml.YAMLError, StopIteration):
        return 1
    marker = node
    for key in path:
        if isinstance(node, yaml.MappingNode):
            marker, node = next(
                (pair for pair in node.value if pair[0].value == key), (marker, None)
            )
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int):
            marker = node = node.value[key]
    return _line(marker)


class _Builder:
    def __init__(self, events: Iterator[Any], budget: int, unique_keys: bool):
        self.events, self.budget, self.unique_keys = events, budget, unique_keys
        self.size = self.deepest = 0
        self.anchors: dict[str, tuple[Any, int, int]] = {}  # value, size, height
        self.lines: dict[int, int] = {}

    def value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        if event.anchor is None:
            return self._build(event, depth)
        size, deepest, self.deepest = self.size, self.deepest, depth
        value = self._build(event, depth)
        self.anchors[event.anchor] = value, self.size - size, self.deepest - depth
        self.deepest = max(deepest, self.deepest)
        return value

    def _build(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent):
            self.size += len(event.value) + 1
            typed = event.implicit[0] or str(event.tag).endswith(
                (":int", ":bool", ":float", ":null")
            )
            return plain_value(event.value) if typed else event.value
        self._grow(event, 1, depth)
        if isinstance(event, yaml.MappingStartEvent):
            return self._mapping(depth + 1)
        return [self._item(child, depth + 1) for child in self._children()]

    def _item(self, event: Any, depth: int) -> Any:
        item = self.value(event, depth)
        if depth <= _DEPTH_OF_AN_ENTRY and isinstance(item, dict):
            self.lines[id(item)] = _line(event)
        return item

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        for event in self._children():
            key, value = self.value(event, depth), self.value(next(self.events), depth)
            if isinstance(key, dict | list):
                raise BrokenError(
                    _line(event), "a key must be text; if this is a template, render it first"
                )
            if key == "<<":
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        raise BrokenError(_line(event), "`<<` merges mappings only")
                    inherited = source | inherited
                continue
            key = key if isinstance(key, str) else json.dumps(key)
            if self.unique_keys and key in own:
                raise BrokenError(_line(event), f"the key {key!r} is given twice; join the two")
            own[key] = value
        return inherited | own if inherited else own

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise BrokenError(
                _line(event), f"*{event.anchor} names no earlier anchor; quote it if it is text"
            )
        value, size, height = self.anchors[event.anchor]
        self._grow(event, size, depth + height)
        return value

    def _grow(self, event: Any, size: int, depth: int) -> None:
        self.size += size
        self.deepest = max(self.deepest, depth)
        if depth > MAX_DEPTH:
            raise BrokenError(_line(event), TOO_DEEP)
        if self.size > self.budget:
            raise BrokenError(
                _line(event), f"aliases expand to more than {self.budget // 2**20} MiB"
            )


def plain_value(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] in "+-.0123456789":
        digits = text.replace("_", "")
        if integer := _INTEGER.fullmatch(digits):
            return int(digits, 8 if integer[1] else 0)
        if _FLOAT.fullmatch(digits) and abs(number := float(digits)) != float("inf"):
            return number
    return text


def _line(marked: Any) -> int:
    return int(marked.start_mark.line) + 1


def _explained(error: yaml.MarkedYAMLError, text: str) -> BrokenError:
    # An open quote or a missing colon shows only later, so its start is the place to look.
    scanning = error.context_mark and any(
        word in str(error.context) for word in ("quoted", "simple key")
    )
    mark = error.context_mark if scanning else error.problem_mark
    line = mark.line + 1 if mark else 1
    # The parser may stumble a few lines after the typo.
    for number, source in reversed(list(enumerate(text.split("\n", line)[:line], 1))[-3:]):
        for pattern, cause in _TYPOS.items():
            if re.match(pattern, source):
                return BrokenError(number, cause)
    return BrokenError(
        line, f"not valid YAML: {' '.join(filter(None, (error.problem, error.context)))}"
    )


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: Any, text: str) -> Any:
    # PyYAML leaves `y` and `1e3` bare, which kubectl would not read as text.
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, style=None if plain_value(text) == text else "'"
    )


_Dumper.add_representer(str, _text)


def dump(values: Sequence[Any], sort_keys: bool) -> str:
    """Write YAML that kubectl reads back as the same values."""
    return str(yaml.dump_all(values, Dumper=_Dumper, sort_keys=sort_keys, width=200)).removesuffix(
        "...\n"
    )
