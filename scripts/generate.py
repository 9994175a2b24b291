"""Write the files that derive from the code: `make generate`.

A test keeps them current.
"""

import json
from collections.abc import Iterator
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
TABLES_START = "<!-- From here on, `make generate` writes this page. -->\n"
FINDINGS_START = """# Findings

<!-- `make generate` writes this page from the hooks' declarations. -->

A finding is something that a hook wants a person to know about one object. It shows in `plan`, in
`explain` and in the log, and is counted in `meshhooks_findings`. Its reason never changes, so
`--fail-on` and alerts can name it.
"""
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
        (ROOT / "docs/reference/settings.md").read_text(encoding="utf-8").partition(TABLES_START)[0]
    )
    return {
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
        "docs/reference/settings.md": introduction + TABLES_START + "".join(_tables(schema)),
    }


def _findings() -> Iterator[str]:
    yield FINDINGS_START
    declared = {"Any hook": CommonReason} | {name: hook.reasons for name, hook in HOOKS.items()}
    for heading, reasons in declared.items():
        yield f"\n## {heading}\n\n| Reason | Severity | Meaning | What to do |\n"
        yield "| --- | --- | --- | --- |\n"
        for each in reasons:
            fix = each.fix or "Nothing."
            yield f"| `{each.name}` | {each.severity} | {each.meaning} | {fix} |\n"


def _without(schema: Any, keywords: tuple[str, ...]) -> Any:
    if not isinstance(schema, dict):
        return schema
    kept = {key: _without(value, keywords) for key, value in schema.items() if key not in keywords}
    if "properties" in schema:  # a setting may have a keyword's name
        kept["properties"] = {
            key: _without(value, keywords) for key, value in schema["properties"].items()
        }
    return kept


def _tables(schema: Json) -> Iterator[str]:
    sections = {
        name: shape for name, shape in schema["properties"].items() if "properties" in shape
    }
    top = {
        "properties": {
            name: shape for name, shape in schema["properties"].items() if name not in sections
        }
    }
    for name, shape in {"Top level": top, **sections}.items():
        yield f"\n## {name}\n\n| Key | Default | Meaning |\n| --- | --- | --- |\n"
        yield from _rows(shape, "")


def _rows(shape: Json, prefix: str) -> Iterator[str]:
    for key, child in shape.get("properties", {}).items():
        if "description" in child:
            default = f"`{json.dumps(child['default'])}`" if "default" in child else ""
            yield f"| `{prefix}{key}` | {default} | {child['description']} |\n"
        yield from _rows(child, f"{prefix}{key}.")
        yield from _rows(child.get("items", {}), f"{prefix}{key}[].")
        yield from _rows(child.get("additionalProperties") or {}, f"{prefix}{key}.NAME.")


if __name__ == "__main__":
    for path, text in files().items():
        (ROOT / path).write_text(text, encoding="utf-8")
