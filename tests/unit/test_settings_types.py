"""The TypedDicts of the settings have the keys and the choices of the schema."""

from typing import Literal, get_args, get_origin, get_type_hints, is_typeddict

import pytest

from meshhooks.previews.hooks import HOOKS
from tests.settings import BY_SECTION

PLAIN = {"string": str, "integer": int, "boolean": bool}


def of_type(annotation):
    if is_typeddict(annotation):
        return {key: of_type(value) for key, value in get_type_hints(annotation).items()}
    if get_origin(annotation) is Literal:
        return set(get_args(annotation))
    if get_origin(annotation) in (list, dict):
        return [of_type(get_args(annotation)[-1])]
    return annotation


def of_schema(shape):
    if "properties" in shape:
        return {key: of_schema(value) for key, value in shape["properties"].items()}
    if "enum" in shape:
        return set(shape["enum"])
    if inner := shape.get("items") or shape.get("additionalProperties"):
        return [of_schema(inner)]
    return PLAIN[shape["type"]]


@pytest.mark.parametrize("section", [hook.section for hook in HOOKS.values()])
def test_a_hooks_settings_are_typed_as_the_schema_has_them(section):
    typed = get_type_hints(BY_SECTION[section].bindings)["settings"]
    assert of_type(typed) == of_schema(BY_SECTION[section].whole_schema)
