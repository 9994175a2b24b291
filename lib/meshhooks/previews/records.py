"""A binding's jq filter, run here as the runtime would run it.

jq takes far longer over a pod than reading it does. So where a binding says what its filter
`reads`, the filter runs once for all objects that differ only in what it does not read,
or in text that it copies.
"""

import json
import secrets
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import islice
from typing import Any

import jq

from meshhooks.errors import InputError
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.filters import COPIED, WHOLE, Named, Reads
from meshhooks.protocol.objects import Json

_BATCH = 500
_BLANK = secrets.token_hex(4)  # no object holds this
_as_text = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def results(binding: Binding, objects: Iterable[Json]) -> Iterator[Json]:
    """Give the binding's record of each object."""
    if binding.reads is None:
        return filtered(binding.program, objects)
    return _by_shape(binding.program, binding.reads, objects)


def filtered(program: str, objects: Iterable[Json]) -> Iterator[Json]:
    """Run a program over whole objects."""
    remaining = iter(objects)
    while batch := list(islice(remaining, _BATCH)):
        yield from _run(program, "\n".join(map(_as_text, batch)))


def _by_shape(program: str, reads: Reads, objects: Iterable[Json]) -> Iterator[Json]:
    for manifest in objects:
        texts: dict[str, str] = {}
        shape = _as_text(_blanked(manifest, reads, texts))
        yield _filled(_record(program, shape), texts)


@lru_cache(maxsize=4096)
def _record(program: str, shape: str) -> Json:
    [record] = _run(program, shape)
    return record


def _blanked(value: Any, reads: Reads, texts: dict[str, str]) -> Any:
    """Keep what is read of a value. Each text that is only copied goes into `texts`."""
    if isinstance(value, list):
        return [_blanked(item, reads, texts) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, how in reads.items():
        if key not in value:
            continue
        if how is WHOLE:
            kept[key] = value[key]
        elif how is COPIED:
            kept[key] = _blank(value[key], texts)
        elif isinstance(how, Named):
            kept[key] = _blanked(_with_names(value[key], how.names), how.reads, texts)
        else:
            kept[key] = _blanked(value[key], how, texts)
    return kept


def _with_names(value: Any, names: Sequence[str]) -> Any:
    if not isinstance(value, list):
        return value
    return [item for item in value if isinstance(item, dict) and item.get("name") in names]


def _blank(value: Any, texts: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _blank(each, texts) for key, each in value.items()}
    if not (isinstance(value, str) and value and value.isascii()):
        return value
    blank = f"{_BLANK}{len(texts)}"
    texts[blank] = value
    return blank


def _filled(value: Any, texts: dict[str, str]) -> Any:
    if isinstance(value, str):
        return texts.get(value, value)
    if isinstance(value, dict):
        return {key: _filled(each, texts) for key, each in value.items()}
    if isinstance(value, list):
        return [_filled(each, texts) for each in value]
    return value


def _run(program: str, text: str) -> list[Json]:
    # Like the API server, replace the half of a surrogate pair that jq would refuse.
    text = text.encode(errors="replace").decode()
    try:
        return [each for each in _compiled(program).input_text(text) if isinstance(each, dict)]
    except ValueError as error:
        raise InputError(
            f"a hook's jq filter failed, as it would in the runtime: {error}"
        ) from None


@cache
def _compiled(program: str) -> Any:
    return jq.compile(program)
