"""The shape of a Package: its schemas, and where an HTTP rule keeps each kind of value."""

import os
from collections.abc import Iterator
from functools import cache
from typing import Any

from meshhooks import Json, dig, documents
from meshhooks.packages.validation.faults import Fault, Path

EXPOSE = ("spec", "network", "expose")


def crd_text() -> str:
    """Give the whole CustomResourceDefinition, as YAML."""
    from meshhooks.packages.validation import crd

    whole, spec = _read_crd()
    crd.add_sections(spec, _definitions())
    return documents.as_yaml(whole)


def faults(name: str, value: Any, path: Path) -> Iterator[Fault]:
    """List what is of the wrong type or form, or unknown, by the schema of this name."""
    for problem in _validator(name)(value):
        yield Fault((*path, *problem.path), problem.cause)


@cache
def of_expose() -> Json:
    """Read the schema of the list of entries."""
    _, spec = _read_crd()
    expose: Json = spec["properties"]["network"]["properties"]["expose"]
    # Dropping a condition or a filter that we do not know would route more than was asked for.
    for key in ("advancedHTTP", "match"):
        _close(expose["items"]["properties"][key])
    return expose


@cache
def _validator(name: str) -> documents.Problems:
    if name == "expose":
        return documents.validator(of_expose())
    if name == "backends":
        return documents.validator(_of_backends())
    definitions = _definitions()
    return documents.validator({**definitions[name], "definitions": definitions})


def _read_crd() -> tuple[Json, Json]:
    """Read crd.yaml, and find the schema of `spec` in it."""
    path = os.path.join(os.path.dirname(os.path.dirname(__file__)), "crd.yaml")
    with open(path, encoding="utf-8") as file:
        whole = documents.parse_yaml(file.read())
    return whole, whole["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]


def _definitions() -> Json:
    definitions: Json = documents.read_json(__file__, "sections.json")["definitions"]
    return definitions


def _of_backends() -> Json:
    """The CRD is looser, since an entry with a `service` may hold anything there."""
    entry = of_expose()["items"]["properties"]
    known = {key: entry[key] for key in ("service", "port", "targetPort", "selector")}
    known["weight"] = {"type": "integer", "minimum": 0, "maximum": 1_000_000}
    backend = {"properties": known, "required": ["service", "port"], "additionalProperties": False}
    return {"minItems": 1, "maxItems": 16, "items": backend}


def _close(schema: Json) -> None:
    if "properties" in schema:
        schema["additionalProperties"] = False
    for child in (
        *schema.get("properties", {}).values(),
        schema.get("items"),
        schema.get("additionalProperties"),
    ):
        if child:
            _close(child)


def members(value: Any, *path: str) -> Iterator[tuple[Path, Any]]:
    """List the path and value of all in the list or mapping at `path`, whatever the shape."""
    found = dig(value, *path)
    if isinstance(found, dict):
        for key, member in found.items():
            yield (*path, key), member
    elif isinstance(found, list):
        for index, member in enumerate(found):
            yield (*path, index), member


def comparisons(rule: Json) -> Iterator[tuple[Path, Any]]:
    """List each place in an HTTP rule's matches that takes `exact`, `prefix` or `regex`."""
    for at, match in members(rule, "match"):
        for key in ("uri", "method"):
            if dig(match, key) is not None:
                yield (*at, key), match[key]
        for key in ("headers", "withoutHeaders", "queryParams"):
            for inner, comparison in members(match, key):
                yield (*at, *inner), comparison


def written_headers(rule: Json, side: str) -> list[tuple[Path, Any]]:
    """List the headers that an HTTP rule sets or adds in the `request` or the `response`."""
    return [*members(rule, "headers", side, "set"), *members(rule, "headers", side, "add")]
