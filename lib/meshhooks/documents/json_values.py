"""JSON values in a row: one object, JSON lines, or several dumps joined together."""

import gc
import json
import re
from typing import Any

from meshhooks.documents.model import MAX_DEPTH, TOO_DEEP, BrokenError, Document

_SPACE = re.compile(r"\s*")
_FIRST_ITEM = re.compile(r"\[(\n[ \t]*\{)")


class NotJsonError(BrokenError):
    pass


def opens(text: str) -> bool:
    return re.match(r"\s*[\[{]", text) is not None


def parse(text: str, unique_keys: bool) -> list[Document]:
    decoder = json.JSONDecoder(
        parse_constant=_refuse, object_pairs_hook=_unique if unique_keys else None
    )
    documents, line, counted, position = [], 1, 0, 0
    while (space := _SPACE.match(text, position)) and (start := space.end()) < len(text):
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, position = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            cause = "the file is cut short" if error.pos >= len(text.rstrip()) else error.msg
            raise NotJsonError(
                error.lineno, f"not valid JSON: {cause} (column {error.colno})"
            ) from None
        except RecursionError:
            raise BrokenError(line, TOO_DEEP) from None
        except ValueError as error:
            raise BrokenError(line, f"in the value that starts here, {error}") from None
        if _too_deep(value):
            raise BrokenError(line, TOO_DEEP)
        documents.append(Document(value, line, _item_lines(value, text, start, position, line)))
    return documents


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        level = gc.get_referents(*level)  # the children of each, with no loop in Python
    return any(isinstance(each, dict | list) for each in level)


def _item_lines(value: Any, text: str, start: int, end: int, line: int) -> dict[int, int]:
    """Give the line of each item of a list of objects, where each opens on a line of its own."""
    items = value.get("items") if isinstance(value, dict) else value
    if not isinstance(items, list) or not (first := _FIRST_ITEM.search(text, start, end)):
        return {}
    lines = []
    while (found := text.find(first[1], start + 1, end)) > 0:
        line += text.count("\n", start + 1, found + 1)
        lines.append(line)
        start = found
    return dict(zip(map(id, items), lines, strict=True)) if len(lines) == len(items) else {}


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r} is given twice; join the two")
        found[key] = value
    return found


def _refuse(word: str) -> None:
    raise ValueError(f"{word} is not a JSON number")
