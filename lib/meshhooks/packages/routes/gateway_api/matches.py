"""Which requests a rule takes, as an HTTPRoute says it.

A VirtualService takes the first rule that matches. Istio sorts an HTTPRoute's matches instead: by
the kind of path, then by its length, then by the number of conditions.
"""

import re
from collections.abc import Sequence
from itertools import combinations, product

from meshhooks import Json
from meshhooks.packages.routes.gateway_api import InexpressibleError

METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH")
NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}")
MAX_LISTED = 16
MAX_PATH = 1024

_ANY = {"type": "PathPrefix", "value": "/"}
_PLAIN_PATH = re.compile(r"/([-A-Za-z0-9/._~!$&'()*+,;=:@]|%[0-9a-fA-F]{2})*")
_NOT_IN_A_PLAIN_PATH = re.compile(r"//|/\.\.?(/|$)|%2[fF]")
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_NOTHING = "(?:)"


def of(match: Json) -> Json:
    """Translate one match. Its path is plain where that means the same, and else a regex."""
    if match.get("withoutHeaders"):
        raise InexpressibleError("withoutHeaders", "has no counterpart")
    translated: Json = {"path": _path(match)}
    if method := match.get("method"):
        if method.get("exact") not in METHODS:
            raise InexpressibleError("method", f"must be `exact`, and one of {', '.join(METHODS)}")
        translated["method"] = method["exact"]
    for field, longest in (("headers", 4096), ("queryParams", 1024)):
        if given := match.get(field):
            translated[field] = _comparisons(field, given, longest)
    return translated


def takes_everything(match: Json) -> bool:
    """Say whether a translated match has no condition at all."""
    return len(match) == 1 and _as_regex(match["path"]) == ".*"


def plain_is_exact(rules: Sequence[list[Json]], *, is_shared: bool) -> bool:
    """Say whether Istio's sort leaves every request with the rule that comes first.

    On a shared host a plain catch-all would outrank the other's rules.
    """
    kinds = {match["path"]["type"] for matches in rules for match in matches}
    if "RegularExpression" in kinds or (is_shared and "PathPrefix" in kinds):
        return False
    return all(
        _rank(first) >= _rank(second) or _are_disjoint(first, second)
        for earlier, later in combinations(rules, 2)
        for first, second in product(earlier, later)
    )


def in_written_order(rules: Sequence[list[Json]]) -> list[list[Json]]:
    """Make each path a regex that is longer than all of later rules, so that it sorts first."""
    ordered: list[list[Json]] = []
    to_beat = 0
    for matches in reversed(rules):
        padded = [_longer_than(_as_regex(match["path"]), to_beat) for match in matches]
        to_beat = max(len(regex.encode()) for regex in padded)
        if to_beat > MAX_PATH:
            cause = f"needs a regex of over {MAX_PATH} characters to keep its place in the order"
            raise InexpressibleError("uri", cause)
        paths = [{"type": "RegularExpression", "value": regex} for regex in padded]
        ordered.append(
            [{**match, "path": path} for match, path in zip(matches, paths, strict=True)]
        )
    return ordered[::-1]


def _path(match: Json) -> Json:
    uri = match.get("uri") or {}
    if "regex" in uri:  # ignoreUriCase does not apply to it
        return {"type": "RegularExpression", "value": uri["regex"]}
    if "exact" not in uri and uri.get("prefix", "") in ("", "/"):
        return _ANY
    ignores_case = match.get("ignoreUriCase")
    if "exact" in uri and not ignores_case and _is_plain(uri["exact"]):
        return {"type": "Exact", "value": uri["exact"]}
    # PathPrefix goes by whole segments, so it would let /admin.json past a guard on /admin.
    regex = _quoted(uri["exact"]) if "exact" in uri else f"{_quoted(uri['prefix'])}.*"
    return {"type": "RegularExpression", "value": f"(?i){regex}" if ignores_case else regex}


def _is_plain(path: str) -> bool:
    fits = len(path) <= MAX_PATH and _PLAIN_PATH.fullmatch(path)
    return bool(fits) and not _NOT_IN_A_PLAIN_PATH.search(path)


def _comparisons(field: str, given: Json, longest: int) -> list[Json]:
    distinct = {name.lower() for name in given} if field == "headers" else set(given)
    if len(given) > MAX_LISTED or len(distinct) < len(given):
        raise InexpressibleError(field, f"must have at most {MAX_LISTED} names, each once")
    translated = []
    for name, comparison in sorted(given.items()):
        kind, value = _comparison(comparison or {})
        if not NAME.fullmatch(name) or not 0 < len(value) <= longest:
            raise InexpressibleError(field, "has a name or a length that Gateway API refuses")
        translated.append({"type": kind, "name": name, "value": value})
    return translated


def _comparison(comparison: Json) -> tuple[str, str]:
    if comparison.get("exact"):
        return "Exact", comparison["exact"]
    if "exact" in comparison:
        return "RegularExpression", "^$"
    if comparison.get("regex", "*") != "*":  # to Istio, a star alone means that it is present
        return "RegularExpression", comparison["regex"]
    return "RegularExpression", f"{_quoted(comparison.get('prefix', ''))}.*"


def _quoted(text: str) -> str:
    """`re.escape` also escapes spaces and more, in ways that RE2 does not take."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def _as_regex(path: Json) -> str:
    if path["type"] == "PathPrefix":
        return ".*"
    return _quoted(path["value"]) if path["type"] == "Exact" else str(path["value"])


def _longer_than(regex: str, length: int) -> str:
    missing = length + 1 - len(regex.encode())
    return _NOTHING * -(-missing // len(_NOTHING)) + regex


def _rank(match: Json) -> tuple[int, ...]:
    path = match["path"]
    conditions = "method" in match, len(match.get("headers", ())), len(match.get("queryParams", ()))
    return path["type"] == "Exact", len(path["value"]), *conditions


def _are_disjoint(first: Json, second: Json) -> bool:
    """Headers and parameters can be sent twice, so only a path or a method tells them apart."""
    paths = first["path"], second["path"]
    if all(path["type"] == "Exact" for path in paths) and paths[0] != paths[1]:
        return True
    return "method" in first and "method" in second and first["method"] != second["method"]
