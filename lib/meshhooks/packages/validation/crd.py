"""The CRD's part for `allow`, `serviceMesh` and `monitor`, derived from the hook's sections.json.

The API server excuses a stored fault in a list only while the whole list is unchanged. So the
schema keeps types and sizes, and each other check is a CEL rule that counts the entries that fail
it. An edit may not raise a count. In a condition, `e` is an entry and OWNER what holds its section.
"""

import json
from collections.abc import Iterator
from typing import NamedTuple

from meshhooks import Json
from meshhooks.packages.validation.faults import NO_REMOTE


class _Check(NamedTuple):
    fails: str
    cause: str  # follows the entry's path in a sentence, and ends in the fix


_MAX_DEPTH = 8  # an entry has 3 levels

_HOST, _CIDR = "e.?remoteHost.orValue('') != ''", "e.?remoteCidr.orValue('') != ''"
_BY_LABELS = "has(e.remoteNamespace) || has(e.remoteSelector) || has(e.remotePodLabels)"
_BY_ADDRESS = "e.?remoteGenerated.orValue('') in ['KubeAPI', 'KubeNodes', 'CloudMetadata']"
_REMOTES = " + ".join(
    f"({each} ? 1 : 0)" for each in ("has(e.remoteGenerated)", _CIDR, _HOST, _BY_LABELS)
)
_PROTOCOL, _INGRESS = "e.?remoteProtocol.orValue('')", "e.?direction.orValue('') == 'Ingress'"
_AMBIENT_ANYWHERE = (
    "e.?remoteGenerated.orValue('') == 'Anywhere' "
    "&& OWNER.?serviceMesh.?mode.orValue('') != 'sidecar'"
)

# Their twins are in sections.py, and tests/e2e/test_package_sections.py holds the two together.
_OF_ALLOW = (
    _Check(f"{_REMOTES} == 0", f" {NO_REMOTE}"),
    _Check(f"{_REMOTES} > 1", " has two kinds of remote; make it two rules"),
    _Check(f"{_CIDR} && !isCIDR(e.remoteCidr)", ".remoteCidr must be a range such as 10.0.0.0/8"),
    _Check(f"{_HOST} && {_INGRESS}", ".remoteHost is only for Egress; use remoteCidr"),
    _Check(
        f"{_HOST} && {_PROTOCOL} in ['TCP', 'UDP']",
        ".remoteProtocol must be TLS or HTTP with a remoteHost",
    ),
    _Check(
        f"!({_HOST}) && {_PROTOCOL} in ['TLS', 'HTTP']",
        ".remoteProtocol must be TCP or UDP without a remoteHost",
    ),
    _Check(
        f"{_PROTOCOL} == 'UDP' && {_BY_ADDRESS}",
        ".remoteProtocol cannot be UDP with KubeAPI, KubeNodes or CloudMetadata; remove it",
    ),
    _Check(
        "has(e.labels) && e.labels.exists(k, k.startsWith('uds/') "
        "|| k.startsWith('meshhooks.dev/'))",
        ".labels has a key under uds/ or meshhooks.dev/, which is reserved; use another label",
    ),
    _Check(
        f"has(e.serviceAccount) && ({_INGRESS} || !({_HOST} || {_AMBIENT_ANYWHERE}))",
        ".serviceAccount is only for Egress to a remoteHost, or in ambient mode to Anywhere; "
        "remove it, or name a caller's as remoteServiceAccount",
    ),
    _Check(
        f"has(e.remoteServiceAccount) && {_INGRESS} && {_PROTOCOL} == 'UDP'",
        ".remoteServiceAccount cannot be checked on UDP; remove it",
    ),
    _Check(
        f"has(e.remoteServiceAccount) && {_INGRESS} && ({_CIDR} || {_BY_ADDRESS})",
        ".remoteServiceAccount needs a remoteNamespace in place of addresses",
    ),
)


def add_sections(spec: Json, definitions: Json) -> None:
    """Complete the CRD's schema of `spec`."""
    network = spec["properties"]["network"]
    for owner, name in ((network, "allow"), (network, "serviceMesh"), (spec, "monitor")):
        section = _resolved(definitions[name], definitions)
        checks = [*_checks(section.get("items", section), "e"), *(_OF_ALLOW * (name == "allow"))]
        owner["properties"][name] = _structure(section)
        _excuse_mappings(owner["properties"][name])
        owner.setdefault("x-kubernetes-validations", []).extend(
            rule for check in checks for rule in _rules(name, check, is_list="items" in section)
        )


def _resolved(schema: Json, definitions: Json) -> Json:
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    return {
        key: _resolved(value, definitions) if isinstance(value, dict) else value
        for key, value in schema.items()
    }


def _structure(schema: Json) -> Json:
    """Nothing is pruned, neither a key nor a null: what is lost would widen a rule unseen."""
    limits = ("type", "maxItems", "maxLength", "maxProperties")
    kept = {key: schema[key] for key in limits if key in schema}
    if schema["type"] in ("object", "array"):
        kept["x-kubernetes-preserve-unknown-fields"] = True
    if "items" in schema:
        kept["items"] = _structure(schema["items"])
    if "properties" in schema:
        kept["properties"] = {
            key: _structure(each) | {"nullable": True} for key, each in schema["properties"].items()
        }
    if values := schema.get("additionalProperties"):  # too many for CEL's budget
        kept["additionalProperties"] = values | {"nullable": True}
    return kept


def _excuse_mappings(schema: Json) -> None:
    """Let a stored mapping stay where none belongs, as when a list's dash was forgotten.

    The API server takes a mapping for unchanged only if it finds a schema for each of its keys.
    """
    if schema["type"] == "object":
        for inner in schema.get("properties", {}).values():
            _excuse_mappings(inner)
        return
    anything: Json = {"x-kubernetes-preserve-unknown-fields": True, "nullable": True}
    for _ in range(_MAX_DEPTH):
        anything = anything | {"additionalProperties": anything}
    schema["additionalProperties"] = anything


def _checks(schema: Json, value: str) -> Iterator[_Check]:
    """Say in CEL what the schema asks of a value, beyond its structure."""
    if "enum" in schema:
        choices = schema["enum"]
        yield _Check(f"!({value} in {choices})", f" must be one of {', '.join(choices)}")
    if "pattern" in schema:
        yield _Check(f"!{value}.matches(r'{schema['pattern']}')", f" must be {schema['title']}")
    if "minLength" in schema:
        yield _Check(f"{value} == ''", " must not be empty")
    if "minimum" in (numbers := schema.get("items", schema)):
        low, high = numbers["minimum"], numbers["maximum"]
        fails = f"({value} < {low} || {value} > {high})"
        if "items" in schema:
            fails = f"size({value}) > 0 && ({value}.min() < {low} || {value}.max() > {high})"
        yield _Check(fails, f" must be from {low} to {high}")
    for key in schema.get("required", ()):
        yield _Check(f"!has({value}.{key})", f" needs `{key}`")
    if known := schema.get("properties"):
        # CEL can name neither an unknown key nor a null, but the size counts both.
        given = " + ".join(f"(has({value}.{key}) ? 1 : 0)" for key in known)
        cause = f" has a key that is unknown or has no value; use only {', '.join(known)}"
        yield _Check(f"size(dyn({value})) > {given}", cause)
        for key, inner in known.items():
            for fails, cause in _checks(inner, f"{value}.{key}"):
                yield _Check(f"has({value}.{key}) && {fails}", f".{key}{cause}")


def _rules(name: str, check: _Check, *, is_list: bool) -> list[Json]:
    """Give a rule for a new object and one for an edit. CEL cannot price one that does both."""

    def over(owner: str, macro: str) -> str:
        entries = f"{owner}.{name}" if is_list else f"[{owner}.{name}]"
        return f"{entries}.{macro}(e, {check.fails.replace('OWNER', owner)})"

    message: Json = {"message": f"{name}{check.cause}"}
    if is_list:
        words = json.dumps(f"{name}[%d]{check.cause}")
        message = {"messageExpression": f"{words}.format([{over('self', 'map')}.indexOf(true)])"}
    new = f"oldSelf.hasValue() || !has(self.{name}) || !{over('self', 'exists')}"
    before = f"has(oldSelf.{name}) ? size({over('oldSelf', 'filter')}) : 0"
    edit = (
        f"!has(self.{name}) || has(oldSelf.{name}) && self.{name} == oldSelf.{name} "
        f"|| size({over('self', 'filter')}) <= ({before}) "
        # A stored value of the wrong type is an error to CEL, and so is unequal to itself.
        "|| oldSelf != oldSelf"
    )
    return [{"rule": new, "optionalOldSelf": True, **message}, {"rule": edit, **message}]
