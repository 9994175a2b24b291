"""Write the files that derive from the code: `make generate`.

A test keeps them current.
"""

import json
import tomllib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from meshhooks import CommonReason, documents
from meshhooks.engine import settings
from meshhooks.packages.validation.schema import crd_text
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol.objects import Json
from meshhooks.punch.watch import BUILT_IN
from scripts import picture, rights

ROOT = Path(__file__).parent.parent
KEYS_START = "<!-- From here on, `make generate` writes this page. -->\n"
FINDINGS_START = """# Findings

<!-- `make generate` writes this page from the hooks' declarations. -->

A finding is something that a person should know about one object. Findings show in `plan`, in
`explain` and in the log, each with a message about its own case. Its reason never changes, so
`--fail-on` and alerts can name it.

This page lists every reason, and explains the errors. `meshhooks explain reason/NAME` gives the
meaning and the fix of any, and so does the file that each section links to.
"""
MILDER = {"warning": "Warnings", "info": "Info"}
# addon-operator asks for bindings before it has values, so these can come only from the settings
# file.
SHAPE_BINDINGS = (
    "schedule",
    "minIntervalSeconds",
    "watchAllPods",
    "choose",
    "catalogue",
    "rules",
    "istioNamespaces",
    "policies",
    "monitors",
)


def files() -> dict[str, str]:
    schema = {
        key: value for key, value in settings.schema(HOOKS.values()).items() if key != "$schema"
    }
    values = json.loads((ROOT / "deploy/chart/values.schema.json").read_text(encoding="utf-8"))
    values["properties"]["settings"] = _without(schema, ("format",))
    defaults = {
        name: {"section": h.section, "defaults": h.settings({})} for name, h in HOOKS.items()
    }
    defaults["punch_operator"]["defaults"]["rules"] = BUILT_IN  # type: ignore[index]
    # A default there would hide the settings file's value.
    module = _without(schema, ("format", "default"))
    for section in module["properties"].values():
        for key in SHAPE_BINDINGS:
            section.get("properties", {}).pop(key, None)
    del module["properties"]["hooks"]
    gateway = module["properties"]["packages"]["properties"]["gateways"]["additionalProperties"]
    for key in ("api", "kubernetesGateway", "login"):
        del gateway["properties"][key]
    introduction = (
        (ROOT / "docs/reference/settings.md").read_text(encoding="utf-8").partition(KEYS_START)[0]
    )
    return {
        "deploy/chart/Chart.yaml": _chart(),
        "deploy/chart/values.schema.json": json.dumps(values, indent=2) + "\n",
        "deploy/chart/files/defaults.json": json.dumps(defaults, indent=2) + "\n",
        "deploy/chart/files/crd.json": json.dumps(documents.parse_yaml(crd_text())) + "\n",
        "deploy/addon-operator/900-meshhooks/openapi/config-values.yaml": (
            "# From `make generate`.\n" + documents.as_yaml(module)
        ),
        "deploy/chart/files/rights.json": json.dumps(rights.table()) + "\n",
        "docs/tasks/plan.svg": picture.svg(),
        "docs/reference/rights.md": "".join(rights.page()),
        "docs/reference/findings.md": "".join(_findings()),
        "docs/reference/settings.md": introduction + KEYS_START + "".join(_keys(schema)),
    }


def _findings() -> Iterator[str]:
    yield FINDINGS_START
    declared = {"Any hook": CommonReason} | {name: hook.reasons for name, hook in HOOKS.items()}
    for heading, reasons in declared.items():
        file = reasons.__module__.removeprefix("meshhooks.").replace(".", "/") + ".py"
        yield f"\n## {heading}\n\nSee {_source(file)}.\n"
        if errors := [each for each in reasons if each.severity == "error"]:
            yield "\n**Errors:**\n\n"
            yield from (f"- `{each.name}`: {each.meaning}\n" for each in errors)
        for severity, title in MILDER.items():
            if names := [each.name for each in reasons if each.severity == severity]:
                yield f"\n**{title}:** {_listed(names)}.\n"


def _source(file: str) -> str:
    return f"[`{file}`](../../lib/meshhooks/{file})"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _chart() -> str:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    chart = {
        "apiVersion": "v2",
        "name": project["name"],
        "description": "The chores of an Istio cluster, as hooks for shell-operator",
        "type": "application",
        **dict.fromkeys(("version", "appVersion"), project["version"]),
    }
    return "# From `make generate`.\n" + documents.as_yaml(chart)


def _without(schema: Any, keywords: tuple[str, ...]) -> Any:
    if not isinstance(schema, dict):
        return schema
    kept = {key: _without(value, keywords) for key, value in schema.items() if key not in keywords}
    if "properties" in schema:  # a setting may have a keyword's name
        kept["properties"] = {
            key: _without(value, keywords) for key, value in schema["properties"].items()
        }
    return kept


def _keys(schema: Json) -> Iterator[str]:
    keys = schema["properties"]
    sections = {name: shape["properties"] for name, shape in keys.items() if "properties" in shape}
    yield "\n## Top level\n\n"
    yield from _items({name: shape for name, shape in keys.items() if name not in sections})

    first, *others = sections.values()
    shared = [
        key
        for key, shape in first.items()
        if all(key in each and each[key]["description"] == shape["description"] for each in others)
    ]
    yield "\n## Every hook\n\n"
    for key in shared:
        defaults = {name: _default(section[key]) for name, section in sections.items()}
        if len(set(defaults.values())) == 1:
            yield _item(key, _default(first[key]), first[key])
        else:
            yield _item(key, ", ".join(map(" ".join, defaults.items())), first[key])

    for name, section in sections.items():
        file = f"{name}/settings.schema.json"
        yield f"\n## {name}\n\nThe schema is {_source(file)}.\n\n"
        yield from _items({key: shape for key, shape in section.items() if key not in shared})


def _items(keys: Json, prefix: str = "") -> Iterator[str]:
    for key, shape in keys.items():
        if "description" in shape:
            yield _item(prefix + key, _default(shape), shape)
        if names := list(_within(_entry(shape))):
            yield f"  Each may have {_listed(names)}.\n"
        yield from _items(shape.get("properties", {}), f"{prefix}{key}.")


def _entry(shape: Json) -> Json:
    """Give the schema of one entry of a list or a table."""
    return shape.get("items") or shape.get("additionalProperties") or {}


def _within(entry: Json, prefix: str = "") -> Iterator[str]:
    for key, shape in entry.get("properties", {}).items():
        if "description" in shape:
            yield prefix + key
        yield from _within(shape, f"{prefix}{key}.")
        yield from _within(_entry(shape), f"{prefix}{key}[].")


def _item(key: str, default: str, shape: Json) -> str:
    return f"- `{key}`{f' ({default})' if default else ''}: {shape['description']}\n"


def _default(shape: Json) -> str:
    return f"`{json.dumps(shape['default'])}`" if "default" in shape else ""


if __name__ == "__main__":
    for path, text in files().items():
        (ROOT / path).write_text(text, encoding="utf-8")
