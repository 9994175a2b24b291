"""One kubeconfig file: reading it, checking its types and writing it back.

A kubeconfig is full of secrets, so an error names a line or a field and never shows a value.
"""

import re
from typing import Any

import yaml
from jsonschema import Draft202012Validator

from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json

_TYPE_NAMES = {
    "string": "text; put it in quotes",
    "boolean": "true or false, with no quotes",
    "array": "a list",
    "object": "a mapping",
}
_TEXT = {"type": ["string", "null"]}
_FLAG = {"type": ["boolean", "null"]}


def _mapping(texts: str, others: Json | None = None) -> Json:
    fields = dict.fromkeys(texts.split(), _TEXT) | (others or {})
    return {"type": ["object", "null"], "properties": fields}


def _mapping_of(value: Json) -> Json:
    return {"type": ["object", "null"], "additionalProperties": value}


def _list_of(item: Json) -> Json:
    return {"type": ["array", "null"], "items": item | {"type": item["type"][:1]}}


_CLUSTER = _mapping(
    "server tls-server-name certificate-authority certificate-authority-data proxy-url",
    {
        "insecure-skip-tls-verify": _FLAG,
        "disable-compression": _FLAG,
        "extensions": _list_of(_mapping("name")),
    },
)
_EXEC = _mapping(
    "apiVersion command installHint interactiveMode",
    {"args": _list_of(_TEXT), "env": _list_of(_mapping("name value")), "provideClusterInfo": _FLAG},
)
_KEY_PAIR = "client-certificate client-certificate-data client-key client-key-data"
_USER = _mapping(
    f"token tokenFile username password as as-uid {_KEY_PAIR}",
    {
        "as-groups": _list_of(_TEXT),
        "as-user-extra": _mapping_of(_list_of(_TEXT)),
        "auth-provider": _mapping("name", {"config": _mapping_of(_TEXT)}),
        "exec": _EXEC,
    },
)
_FILE = _mapping(
    "kind current-context",
    {
        "clusters": _list_of(_mapping("name", {"cluster": _CLUSTER})),
        "users": _list_of(_mapping("name", {"user": _USER})),
        "contexts": _list_of(_mapping("name", {"context": _mapping("cluster user namespace")})),
    },
)


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Like kubectl, it leaves a date as text."""


class _Dumper(yaml.SafeDumper):
    """It also quotes text that only kubectl would take for another type, such as y and 1e3."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)
_Dumper.add_implicit_resolver("tag:yaml.org,2002:bool", re.compile(r"[yYnN]$|[-+.0-9]"), None)


def read(path: str) -> Json:
    """Return a file's first document, with its types checked. An empty file gives {}."""
    try:
        with open(path, "rb") as file:
            document: Any = next(yaml.load_all(file.read(), _Loader), None)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        fix = "check the indentation and the quotes"
        raise InputError(f"{path} is not valid YAML at line {line}; {fix}") from None
    except (yaml.YAMLError, ValueError, LookupError):  # the last two from tags, as in `!!int x`
        raise InputError(f"{path} is not YAML text; save it as UTF-8, with no tags") from None
    for wrong in Draft202012Validator(_FILE).iter_errors(document):
        field = ".".join(map(str, wrong.absolute_path)) or "the whole file"
        expected: Any = wrong.validator_value
        raise InputError(f"in {path}, {field} must be {_TYPE_NAMES[expected[0]]}")
    config: Json = document or {}
    if config.get("kind") not in (None, "", "Config"):
        raise InputError(f"{path} is not a kubeconfig: its kind must be Config")
    return config


def write(path: str, config: Json) -> None:
    """Write a file again, in place, so that its links, owner and mode stay."""
    text = yaml.dump(config, Dumper=_Dumper, sort_keys=False)
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)
