"""The CRD's schema of `spec.network.expose`, as the hook checks it."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from meshhooks import Json, documents
from meshhooks.packages.validation.crd import crd_text
from meshhooks.packages.validation.faults import Fault


def faults(expose: Any) -> Iterator[Fault]:
    """List what is of the wrong type or form, or unknown inside a rule."""
    for problem in _expose_problems()(expose):
        yield Fault(problem.path, problem.cause)


def backend_faults(backends: Any) -> Iterator[Fault]:
    """List what is wrong in an entry's `backends`."""
    for problem in _backend_problems()(backends):
        yield Fault(problem.path, problem.cause)


@cache
def _backend_problems() -> documents.Problems:
    """The CRD is looser, since an entry with a `service` may hold anything there."""
    entry = of_expose()["items"]["properties"]
    known = {key: entry[key] for key in ("service", "port", "targetPort", "selector")}
    known["weight"] = {"type": "integer", "minimum": 0, "maximum": 1_000_000}
    backend = {"properties": known, "required": ["service", "port"], "additionalProperties": False}
    return documents.validator({"minItems": 1, "maxItems": 16, "items": backend})


@cache
def of_expose() -> Json:
    """Read the schema of the list of entries."""
    crd = documents.parse_yaml(crd_text())
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    expose: Json = spec["properties"]["network"]["properties"]["expose"]
    # Dropping a condition or a filter that we do not know would route more than was asked for.
    for key in ("advancedHTTP", "match"):
        _close(expose["items"]["properties"][key])
    return expose


@cache
def _expose_problems() -> documents.Problems:
    return documents.validator(of_expose())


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
