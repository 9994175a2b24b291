"""What Envoy rejects in the route that istiod makes of an `http` rule.

One such value stops every change to the gateway's route table. A rule may have any shape here.
"""

import re
from collections.abc import Iterator
from typing import Any

from meshhooks import Json, dig
from meshhooks.packages.validation import header_values, regexes
from meshhooks.packages.validation.faults import Fault, Path, byte_length
from meshhooks.packages.validation.schema import comparisons, members, written_headers

JWT_CLAIM = re.compile(r"(?is)@request\.auth\.claims(?:\.(.+)|\[(.+)\])")
_REDIRECT_CODES = (0, 301, 302, 303, 307, 308)  # of any other, istiod makes a route with no action
_MAX_HEADER_BYTES = 16384
_MAX_HEADERS = 1000
_MAX_PARAMETER_BYTES = 1024
_MAX_BODY_BYTES = 1024 * 1024
_LINE_BREAK = re.compile("[\0\n\r]")
_ONE_LINE = (
    ("redirect", "uri"),
    ("redirect", "prefixRewrite"),
    ("redirect", "authority"),
    ("rewrite", "uri"),
    ("rewrite", "authority"),
    ("rewrite", "uriRegexRewrite", "rewrite"),
)


def faults(rule: Json) -> Iterator[Fault]:
    """List the values in an HTTP rule that Envoy would reject."""
    for path, comparison in comparisons(rule):
        yield from _match_faults(path, comparison)
    # Envoy takes the list of origins with the route table, and compiles it as it does.
    for path, origin in members(rule, "corsPolicy", "allowOrigins"):
        yield from _comparison_faults(path, origin)
    yield from _action_faults(rule)
    for side in ("request", "response"):
        yield from _header_faults(rule, side)


def is_authority(name: str) -> bool:
    """Tell whether istiod takes this header for a rewrite of the host, which has no commands."""
    return name.lower() in ("host", ":authority")


def _match_faults(path: Path, comparison: Any) -> Iterator[Fault]:
    field, name = path[2], str(path[-1])
    if field == "uri":  # the one place where a prefix may be empty
        yield from _regex_faults((*path, "regex"), dig(comparison, "regex"))
        return
    if field == "queryParams":
        yield from _name_faults(path, name, _MAX_PARAMETER_BYTES)
    elif claim := JWT_CLAIM.fullmatch(name):
        if "" in (claim[1].split(".") if claim[1] else claim[2].split("][")):
            yield Fault(path, "names a claim with an empty part; name each part")
        if not comparison:
            yield Fault(path, "compares a claim with nothing; give exact, prefix or regex")
        yield from _comparison_faults(path, comparison)
        return
    else:
        yield from _name_faults(path, name)
        yield from _line_faults(path, name)
    if dig(comparison, "regex") != "*":  # istiod's way of saying "is present"
        yield from _comparison_faults(path, comparison)


def _comparison_faults(path: Path, comparison: Any) -> Iterator[Fault]:
    if dig(comparison, "prefix") == "":
        yield Fault((*path, "prefix"), "is empty; give one, or remove it")
    yield from _regex_faults((*path, "regex"), dig(comparison, "regex"))


def _regex_faults(path: Path, regex: Any) -> Iterator[Fault]:
    if regex == "":
        yield Fault(path, "is empty; write .* for any text")
    elif isinstance(regex, str) and (problem := regexes.problem(regex)):
        yield Fault(path, problem)


def _action_faults(rule: Json) -> Iterator[Fault]:
    for path in _ONE_LINE:
        yield from _line_faults(path, dig(rule, *path))
    code = dig(rule, "redirect", "redirectCode")
    if code is not None and code not in _REDIRECT_CODES:
        yield Fault(("redirect", "redirectCode"), "must be 301, 302, 303, 307 or 308")
    pattern = ("rewrite", "uriRegexRewrite", "match")
    yield from _regex_faults(pattern, dig(rule, *pattern))
    body = dig(rule, "directResponse", "body", "string")
    if isinstance(body, str) and byte_length(body) > _MAX_BODY_BYTES:
        yield Fault(("directResponse", "body"), "is larger than 1 MiB; serve it from a Service")


def _header_faults(rule: Json, side: str) -> Iterator[Fault]:
    written = written_headers(rule, side)
    added = [(path, value) for path, value in written if not is_authority(str(path[-1]))]
    if len(added) > _MAX_HEADERS:
        yield Fault(("headers", side), f"sets and adds over {_MAX_HEADERS} headers; remove some")
    for path, value in added:
        yield from _name_faults(path, str(path[-1]), _MAX_HEADER_BYTES)
        yield from _line_faults(path, path[-1])
        if not isinstance(value, str):
            continue
        if byte_length(value) > _MAX_HEADER_BYTES:
            yield Fault(path, f"is longer than {_MAX_HEADER_BYTES} bytes; shorten it")
        elif problem := header_values.problem(value):
            yield Fault(path, problem)
    for path, value in written:
        yield from _line_faults(path, value)
    for path, name in members(rule, "headers", side, "remove"):
        yield from _name_faults(path, str(name))
        yield from _line_faults(path, name)


def _name_faults(path: Path, name: str, max_bytes: int | None = None) -> Iterator[Fault]:
    if not name:
        yield Fault(path, "has an empty name; give it one")
    if max_bytes and byte_length(name) > max_bytes:
        yield Fault(path, f"has a name of over {max_bytes} bytes; shorten it")


def _line_faults(path: Path, text: Any) -> Iterator[Fault]:
    if isinstance(text, str) and _LINE_BREAK.search(text):
        yield Fault(path, "has a line break or a NUL; remove it (YAML's | and > end in one)")
