"""JSON Schema errors as sentences that name the path and the fix."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from itertools import islice
from typing import Any

from jsonschema import Draft7Validator, FormatChecker, ValidationError, validators

from meshhooks.documents.model import Problem
from meshhooks.protocol.objects import Json

_TYPES = {
    "object": "a mapping",
    "array": "a list",
    "string": "text (put it in quotes)",
    "boolean": "true or false",
    "integer": "a whole number",
    "number": "a number",
}
_BOUNDS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "minLength": "must not be empty",
    "maxLength": "must have at most {} characters",
    "minItems": "must not be empty",
    "maxItems": "must have at most {} items",
    "maxProperties": "must have at most {} keys",
}
_MAX_PROBLEMS = 5
_PASTED = "has a no-break space, as pasted from a web page; type it again"


class Validator:
    def __init__(self, schema: Json, formats: Mapping[str, Callable[[str], object]] = {}):
        """Each of `formats` raises a ValueError for a text that does not have it."""
        checker = FormatChecker(())
        for name, check in formats.items():
            checker.checks(name, raises=ValueError)(partial(_passes, check))
        self._validator = _Strict(schema, format_checker=checker)

    def problems(self, value: Any) -> list[Problem]:
        errors = self._validator.iter_errors(value)
        found = (problem for error in errors for problem in _explain(error))
        return list(islice(found, _MAX_PROBLEMS))


def _pattern(_: object, pattern: str, value: object, __: object) -> Iterator[ValidationError]:
    """Python's `$` also matches before a last line break, which JSON Schema's does not."""
    if isinstance(value, str) and not re.search(re.sub(r"\$$", r"\\Z", pattern), value):
        yield ValidationError("no match")


_Strict = validators.extend(Draft7Validator, {"pattern": _pattern})  # type: ignore[no-untyped-call]


def _explain(error: ValidationError) -> Iterator[Problem]:
    path = tuple(error.absolute_path)
    schema: Any = error.schema
    limit: Any = error.validator_value
    instance: Any = error.instance
    given = json.dumps(instance, ensure_ascii=False)[:80]
    match error.validator:
        case "additionalProperties":
            known = list(schema.get("properties", ()))
            for key in sorted(set(instance) - set(known)):
                unknown = f"is not a known key: {_nearest(key, known)}"
                yield Problem((*path, key), _PASTED if "\xa0" in key else unknown)
        case "enum" | "type" | "pattern" if isinstance(instance, str) and "\xa0" in instance:
            yield Problem(path, _PASTED)
        case "enum":
            yield Problem(path, f"cannot be {given}: {_nearest(str(instance), limit)}")
        case "type":
            yield Problem(path, f"must be {_TYPES[limit]}, not {given}")
        case "pattern":
            yield Problem(path, f"must be {schema.get('title', f'like {limit}')}, not {given}")
        case "format":
            yield Problem(path, f"cannot be used: {error.cause}")
        case "required":
            yield Problem(path, f"needs `{next(key for key in limit if key not in instance)}`")
        case str(keyword) if keyword in _BOUNDS:
            yield Problem(path, _BOUNDS[keyword].format(limit))
        case _:
            yield Problem(path, f"is wrong: {error.message[:200]}")


def _nearest(word: str, choices: list[str]) -> str:
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(word.lower(), by_lower_case, n=1, cutoff=0.5)
    return (
        f"did you mean `{by_lower_case[close[0]]}`?"
        if close
        else f"use one of {', '.join(choices)}"
    )


def _passes(check: Callable[[str], object], value: object) -> bool:
    if isinstance(value, str):  # another type is reported by `type`
        check(value)
    return True
