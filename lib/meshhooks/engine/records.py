"""What a hook remembers in an annotation. Anyone may have edited it, so only what fits is read."""

import json
from collections.abc import Mapping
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
    """`kind` is a NamedTuple whose fields all have defaults."""
    blank: Any = kind()
    fields = stored if isinstance(stored, dict) else {}
    fitting = {
        key: fields[key]
        for key, default in blank._asdict().items()
        if type(fields.get(key)) is type(default)
    }
    record: Record = blank._replace(**fitting)
    return record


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
