"""Read JSON and YAML as people save them, with kubectl's meaning: settings, manifests, dumps.

The functions here are public. Each imports its library when it is called, since those are slow.
"""

import json
import os
from collections.abc import Callable
from typing import Any

from meshhooks.documents.model import Problem
from meshhooks.protocol.objects import Json

Problems = Callable[[Any], list[Problem]]


def read_json(beside: str, name: str) -> Any:
    """Read a JSON file that stands beside a module."""
    with open(os.path.join(os.path.dirname(beside), name), encoding="utf-8") as file:
        return json.load(file)


def parse_yaml(text: str) -> Any:
    """Return a text's first document, or None. It may raise a ValueError."""
    from meshhooks.documents import yaml_values

    return next((each.value for each in yaml_values.parse(text, unique_keys=False)), None)


def as_yaml(*values: Any, sort_keys: bool = False) -> str:
    """Write documents that kubectl reads back as the same values."""
    from meshhooks.documents import yaml_values

    return yaml_values.dump(values, sort_keys)


def validator(schema: Json) -> Problems:
    """Return a function that lists the first few faults of a value under a JSON Schema."""
    from meshhooks.documents.schemas import Validator

    return Validator(schema).problems
