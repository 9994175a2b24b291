"""What all hooks' settings share."""

from typing import Any, TypedDict

from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json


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


def covers(namespaces: Namespaces, namespace: str) -> bool:
    """Whether a `namespaces` setting takes this one in."""
    included = not namespaces["include"] or namespace in namespaces["include"]
    return included and namespace not in namespaces["exclude"]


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


def merged(base: Json, changes: Json) -> Json:
    """Mappings merge by key; anything else is replaced."""
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = merged(base[key], value) if both else value
    return result


def defaults_of(shape: Json) -> Json:
    """Collect the defaults of a schema."""
    return {
        key: child["default"] if "default" in child else defaults_of(child)
        for key, child in shape["properties"].items()
        if "default" in child or "properties" in child
    }
