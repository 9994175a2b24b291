"""The settings file: read, checked against the schema, and filled with its defaults."""

import json
import os
from collections.abc import Mapping
from typing import Any, TypedDict

from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json, dig

VARIABLE = "MESHHOOKS_CONFIG"
SECTIONS = ("sidecars", "punch", "packages", "proxies")  # of the built-in hooks

# By a hook's name, the schema of its own keys.
Schemas = Mapping[str, Json | None]


class HookSettings(TypedDict):
    """The keys that every hook has.

    The schema describes them, and a test holds the two together.
    """

    enabled: bool
    dryRun: bool
    schedule: str
    minIntervalSeconds: int
    maxActsPerRun: int
    concurrency: int
    callTimeoutSeconds: int
    deadlineSeconds: int


class Namespaces(TypedDict):
    include: list[str]
    exclude: list[str]


def schema() -> Json:
    with open(
        os.path.join(os.path.dirname(__file__), "settings.schema.json"), encoding="utf-8"
    ) as file:
        loaded: Json = json.load(file)
    return loaded


def parse(data: bytes, name: str, schemas: Schemas | None = None) -> Json:
    """Read and check a settings file. The settings are as they were given, without defaults."""
    given, text = document(data, name)
    return checked(given, name, text, schemas=schemas)


def document(data: bytes, name: str) -> tuple[Any, str]:
    """Return the one document of a settings file, unchecked, and the file's text."""
    from meshhooks.documents import reader

    documents = reader.parse(data, name, unique_keys=True)
    if len(documents) > 1:
        raise InputError(
            f"{name}: line {documents[1].line}: a second document; the settings are one mapping"
        )
    given = documents[0].value if documents else {}
    # PowerShell's ConvertTo-Json wraps what it is piped.
    if isinstance(given, list) and len(given) == 1:
        given = given[0]
    return given, reader.decode(data)


def checked(
    given: Any,
    name: str,
    text: str = "",
    under: tuple[str, ...] = (),
    schemas: Schemas | None = None,
) -> Json:
    """Return valid settings, less their blanks. In `text` they stand `under` these keys."""
    from meshhooks.documents.yaml_values import line_of
    from meshhooks.engine.validation import Validator

    settings: Json = _without_blanks(given)
    whole, complete = schema(), settings
    if schemas and isinstance(settings, dict):
        own = {hook: _shape(whole, keys) for hook, keys in schemas.items()}
        whole["properties"]["hooks"]["properties"] = own
        complete = merged({"hooks": {hook: {} for hook in schemas}}, settings)  # for `required`
    if problems := Validator(whole).problems(complete):
        lines = (
            f"line {line_of(text, (*under, *problem.path))}: {problem}" if text else str(problem)
            for problem in problems
        )
        raise InputError(f"{name}: {'; '.join(lines)}")
    return settings


def without_others(given: Any, path: tuple[str, ...]) -> Any:
    """Drop the sections of all hooks but the one at `path`, so that their faults stay theirs."""
    if not isinstance(given, dict):
        return given
    kept = {key: value for key, value in given.items() if key not in SECTIONS or (key,) == path}
    if isinstance(kept.get("hooks"), dict):
        kept["hooks"] = {key: own for key, own in kept["hooks"].items() if ("hooks", key) == path}
    return kept


def section(raw: Json, name: str) -> Any:
    """Return a built-in hook's settings with every default, in the shape of its TypedDict."""
    return at(raw, (name,), None)


def at(raw: Json, path: tuple[str, ...], own_keys: Json | None) -> Any:
    """Return the settings of any hook, with every default."""
    whole = schema()
    shape = whole["properties"][path[0]] if path[0] in SECTIONS else _shape(whole, own_keys)
    return {"dryRun": raw.get("dryRun", False), **merged(_defaults(shape), dig(raw, *path) or {})}


def _shape(whole: Json, own_keys: Json | None) -> Json:
    """Make the schema of a hook that is not built in. Its own defaults win over the shared ones."""
    return merged(whole["definitions"]["hook"], own_keys or {})


def merged(base: Json, changes: Json) -> Json:
    """Mappings merge by key; anything else is replaced."""
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both else value
    return result


def entries(built_in: Json, given: Json, where: str, required: tuple[str, ...]) -> dict[str, Any]:
    """A table of built-in entries as the settings change it.

    The user's own come first, as they match first.
    """
    table = {name: entry for name, entry in given.items() if name not in built_in}
    table |= {name: entry | given.get(name, {}) for name, entry in built_in.items()}
    enabled = {name: entry for name, entry in table.items() if entry.get("enabled", True)}
    for name, entry in enabled.items():
        if missing := [key for key in required if key not in entry]:
            raise InputError(
                f"{where}.{name} needs `{missing[0]}`, as it is not one of {', '.join(built_in)}"
            )
    return enabled


def covers(namespaces: Namespaces, namespace: str) -> bool:
    """Whether a `namespaces` setting takes this one in."""
    included = not namespaces["include"] or namespace in namespaces["include"]
    return included and namespace not in namespaces["exclude"]


def _defaults(shape: Json) -> Json:
    return {
        key: child["default"] if "default" in child else _defaults(child)
        for key, child in shape["properties"].items()
        if "default" in child or "properties" in child
    }


def _without_blanks(value: Any) -> Any:
    """A key whose lines are all commented out reads as null, and means the default."""
    if isinstance(value, dict):
        return {key: _without_blanks(child) for key, child in value.items() if child is not None}
    if isinstance(value, list):
        return [_without_blanks(child) for child in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
