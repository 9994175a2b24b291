"""NamedTuples to and from JSON: what a hook remembers in an annotation, and what a filter gives."""

import json
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Any, TypeVar

from meshhooks.protocol.objects import Json

Record = TypeVar("Record", bound=tuple[Any, ...])


def loads(text: str) -> Json:
    try:
        value = json.loads(text) if text else {}
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def dumps(value: Mapping[str, object]) -> str | None:
    """None for an empty record, which makes a merge patch remove the annotation."""
    return json.dumps(value, separators=(",", ":")) if value else None


def read(kind: type[Record], stored: object) -> Record:
    """Read only what fits, since anyone may have edited it. Each field of `kind` has a default."""
    blank: Any = kind()
    fields = stored if isinstance(stored, dict) else {}
    fitting = {
        key: fields[key]
        for key, default in blank._asdict().items()
        if type(fields.get(key)) is type(default)
    }
    record: Record = blank._replace(**fitting)
    return record


def builder(kind: type[Record], /, **given: object) -> Callable[[Json], Record]:
    """Make a quicker `kind(**result, **given)`, for the thousands of results of one filter."""
    shape: Any = kind
    in_order, defaults = itemgetter(*shape._fields), shape._field_defaults | given
    return lambda result: tuple.__new__(kind, in_order(defaults | result))


def stored(record: Any) -> Json:
    """The fields that differ from their defaults."""
    return {
        key: value
        for key, value in record._asdict().items()
        if value != record._field_defaults[key]
    }


def digest(*parts: object, length: int = 10) -> str:
    from hashlib import sha256

    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:length]
