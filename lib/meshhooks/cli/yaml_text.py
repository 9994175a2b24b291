"""YAML that kubectl reads back as the same values."""

from typing import Any

import yaml

from meshhooks.documents.yaml_values import plain_value


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: Any, text: str) -> Any:
    # PyYAML leaves `y` and `1e3` bare, which kubectl would not read as text.
    return dumper.represent_scalar(
        "tag:yaml.org,2002:str", text, style=None if plain_value(text) == text else "'"
    )


_Dumper.add_representer(str, _text)


def as_yaml(*values: Any, sort_keys: bool = False) -> str:
    return str(yaml.dump_all(values, Dumper=_Dumper, sort_keys=sort_keys, width=200)).removesuffix(
        "...\n"
    )
