"""The settings file: read, and checked against the schemas of the hooks."""

import os
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from typing import Any

from meshhooks import documents
from meshhooks.engine.cache import RunCache
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json, dig
from meshhooks.sdk import expressions
from meshhooks.sdk.hook import Hook
from meshhooks.sdk.settings import merged
from meshhooks.shipped import SECTIONS

VARIABLE = "MESHHOOKS_CONFIG"


def document(data: bytes, name: str) -> tuple[Any, str]:
    """Return the one document of a settings file, unchecked, and the file's text."""
    from meshhooks.documents import reader

    parsed = reader.parse(data, name, unique_keys=True)
    if len(parsed) > 1:
        raise InputError(
            f"{name}: line {parsed[1].line}: a second document; the settings are one mapping"
        )
    raw_settings = parsed[0].value if parsed else {}
    # PowerShell's ConvertTo-Json wraps what it is piped.
    if isinstance(raw_settings, list) and len(raw_settings) == 1:
        raw_settings = raw_settings[0]
    return raw_settings, reader.decode(data)


def schema(hooks: Iterable[Hook]) -> Json:
    """Make the schema of the whole file. It takes anything in the sections of other hooks."""
    whole: Json = documents.read_json(__file__, "settings.schema.json")
    whole["properties"] |= {section: {} for section in SECTIONS}
    for hook in hooks:
        if hook.section not in ("", *SECTIONS):
            raise InputError(f"{hook.name} cannot have the section {hook.section}; leave it out")
        place = whole if hook.section else whole["properties"]["hooks"]
        place.setdefault("properties", {})[hook.path[-1]] = hook.whole_schema
    return whole


def checked(
    raw_settings: Any,
    name: str,
    hooks: Collection[Hook],
    text: str = "",
    under: tuple[str, ...] = (),
) -> Json:
    """Return valid settings, less their blanks. In `text` they stand `under` these keys."""
    from meshhooks.documents.schemas import Validator
    from meshhooks.documents.yaml_values import line_of

    raw_settings = _without_blanks(raw_settings)
    complete = raw_settings
    for hook in hooks if isinstance(raw_settings, dict) else ():
        complete = merged(nested(hook.path, {}), complete)  # for `required`
    if problems := Validator(schema(hooks), _FORMATS).problems(complete):
        lines = (
            f"line {line_of(text, (*under, *problem.path))}: {problem}" if text else str(problem)
            for problem in problems
        )
        raise InputError(f"{name}: {'; '.join(lines)}")
    return dict(raw_settings)


def nested(path: tuple[str, ...], value: Json) -> Json:
    """Make settings that have only this value, under these keys."""
    return {path[0]: nested(path[1:], value)} if path else value


def without_others(raw_settings: Any, path: tuple[str, ...]) -> Any:
    """Drop the sections of all hooks but the one at `path`, so that their faults stay theirs."""
    if not isinstance(raw_settings, dict):
        return raw_settings
    kept = {
        key: value for key, value in raw_settings.items() if key not in SECTIONS or (key,) == path
    }
    if isinstance(kept.get("hooks"), dict):
        kept["hooks"] = {key: own for key, own in kept["hooks"].items() if ("hooks", key) == path}
    return kept


def _without_blanks(value: Any) -> Any:
    """A key whose lines are all commented out reads as null, and means the default."""
    if isinstance(value, dict):
        return {key: _without_blanks(child) for key, child in value.items() if child is not None}
    if isinstance(value, list):
        return [_without_blanks(child) for child in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class OwnSettingsError(InputError):
    """A fault that concerns this hook alone."""


def of_file(hook: Hook) -> Json:
    """Check the file that the variable names, less the sections of other hooks."""
    from meshhooks.documents import reader

    path = os.environ.get(VARIABLE, "")
    if not path and not dig(hook.schema, "required"):
        return {}
    raw_settings, text = document(reader.read(path) if path else b"", path)
    checked(without_others(raw_settings, ()), path, (), text)
    try:
        return checked(
            without_others(raw_settings, hook.path), path or "the settings", [hook], text
        )
    except InputError as error:
        raise OwnSettingsError(str(error)) from None


def of_run(hook: Hook, run_cache: RunCache, module: str) -> Json:
    """Load the file, then the module's values. Checking them costs ten runs, so it is cached."""
    from meshhooks.documents import reader

    path = os.environ.get(VARIABLE, "")
    data = reader.read(path) if path else b""
    values = _module_values(module)
    raw_settings: Json = {}
    if data or values:
        source = [data.decode("latin-1"), values]
        source_then, raw_settings = run_cache.get("settings") or (None, {})
        if source_then != source:
            own_values = without_others(values, hook.path)
            raw_settings = merged(
                of_file(hook), checked(own_values, f"the values of {module}", [hook])
            )
            run_cache.put("settings", [source, raw_settings])
    # A default in the module's own values would win over the file.
    if module and hook.needs_setting and dig(raw_settings, *hook.path, "enabled") is None:
        return merged(raw_settings, nested(hook.path, {"enabled": False}))
    return raw_settings


def _module_values(module: str) -> Json:
    from meshhooks.documents import reader

    if not module or not (path := os.environ.get("VALUES_PATH")):
        return {}
    parsed = reader.parse(reader.read(path), path)
    if not parsed or not isinstance(parsed[0].value, dict):
        return {}
    values: Json = parsed[0].value.get(module) or {}
    return values


def _check_zone(name: str) -> None:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, OSError, ValueError):
        raise ValueError(f"{name!r} is not a time zone; write it as in Europe/Berlin") from None


def _check_range(text: str) -> None:
    from ipaddress import ip_network

    try:
        ip_network(text, strict=False)
    except ValueError:
        raise ValueError(f"{text!r} is not a range; write it as in 10.0.0.0/24") from None


def _check_crontab(text: str) -> None:
    from meshhooks.engine import schedule

    # One that the runtime refuses would stop every hook.
    try:
        schedule.next_after(text, datetime.now(UTC))
    except ValueError as error:
        fix = "give five fields, or six with the seconds first"
        raise ValueError(f"{text!r} is not a schedule ({error}); {fix}") from None


# The values of `format` that a schema may use.
_FORMATS: dict[str, Callable[[str], object]] = {
    "jmespath": expressions.check,
    "time-zone": _check_zone,
    "crontab": _check_crontab,
    "cidr": _check_range,
}
