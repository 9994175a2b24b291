"""A host's HTTP rules, as an HTTPRoute with the same meaning. Every default is written out.

A VirtualService takes the first rule that matches. Istio sorts an HTTPRoute's matches instead: by
the kind of path, then by its length, then by the number of conditions.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from itertools import combinations, product

from meshhooks import Json, dig
from meshhooks.packages.routes.http_rules import precedence
from meshhooks.packages.routes.model import InexpressibleError
from meshhooks.packages.spec import Expose

_MAX_RULES, _MAX_MATCHES, _MAX_IN_ALL = 16, 64, 128
_MAX_LISTED, _MAX_PATH = 16, 1024

_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH")
_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,256}")

_ANY = {"type": "PathPrefix", "value": "/"}
_PLAIN_PATH = re.compile(r"/([-A-Za-z0-9/._~!$&'()*+,;=:@]|%[0-9a-fA-F]{2})*")
_NOT_IN_A_PLAIN_PATH = re.compile(r"//|/\.\.?(/|$)|%2[fF]")
_SPECIAL = re.compile(r"[\\.+*?()|\[\]{}^$]")
_NOTHING = "(?:)"
_NEW_PREFIX = "redirect.prefixRewrite"
_NEEDS_PLAIN_FORM = "can replace only the prefix /, on a host whose paths need no regex"

_HOSTNAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_ORIGIN = re.compile(r"https?://([A-Za-z0-9-]+\.)*[A-Za-z0-9-]+(:[0-9]{1,5})?")
_DURATION = re.compile(r"([0-9.]+)([^0-9.]+)")
_MILLISECONDS = {"h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_SMALLER = {"us": Decimal("0.001"), "µs": Decimal("0.001"), "ns": Decimal("0.000001")}


def http_rules(entries: Sequence[Expose], *, is_shared: bool, has_usual_ports: bool) -> list[Json]:
    """Translate a host's entries. An `InexpressibleError` names its field by the whole path."""
    in_order = sorted(entries, key=lambda entry: precedence(entry.http))
    translated: list[Json] = []
    for entry in in_order:
        with _within(entry.path):
            translated.append(_rule(entry, has_usual_ports))
        if any(map(_takes_everything, translated[-1]["matches"])):
            break  # no request gets further, and on a shared host the catch-all must be shortest

    wanted = [rule["matches"] for rule in translated]
    counts = [len(each) for each in wanted]
    if len(counts) > _MAX_RULES or max(counts) > _MAX_MATCHES or sum(counts) > _MAX_IN_ALL:
        cause = (
            f"is one of too many for its host, which may have {_MAX_RULES} entries, "
            f"{_MAX_MATCHES} matches in each and {_MAX_IN_ALL} in all"
        )
        raise InexpressibleError(in_order[0].path, cause)
    if _plain_is_exact(wanted, is_shared=is_shared):
        return translated
    for entry in in_order[: len(translated)]:
        if dig(entry.http, "redirect", "prefixRewrite"):
            raise InexpressibleError(f"{entry.path}.advancedHTTP.{_NEW_PREFIX}", _NEEDS_PLAIN_FORM)
    ordered = _in_written_order(wanted, f"{in_order[0].path}.{in_order[0].match_path}")
    return [{**rule, "matches": each} for rule, each in zip(translated, ordered, strict=True)]


def backend_refs(entry: Expose) -> list[Json]:
    """List an entry's backends, with every default written out."""
    return [
        {
            "group": "",
            "kind": "Service",
            "name": backend.service,
            "port": backend.port,
            "weight": 1 if backend.weight is None else backend.weight,
        }
        for backend in entry.backends
    ]


@contextmanager
def _within(path: str) -> Iterator[None]:
    """Put a path before the field that an error names."""
    try:
        yield
    except InexpressibleError as error:
        raise InexpressibleError(f"{path}.{error.field}", str(error)) from None


def _rule(entry: Expose, has_usual_ports: bool) -> Json:
    rule = entry.http
    translated: Json = {"matches": []}
    written: list[Json] = rule.get("match") or [{}]
    for position, match in enumerate(written):
        with _within(f"{entry.match_path}[{position}]"):
            translated["matches"].append(_match(match))
    with _within("advancedHTTP"):
        if filters := _filters(rule, has_usual_ports):
            translated["filters"] = filters
        if "timeout" in rule:
            translated["timeouts"] = {"request": _timeout(rule["timeout"])}
    if backends := backend_refs(entry):
        translated["backendRefs"] = backends
    return translated


def _match(match: Json) -> Json:
    """Translate one match. Its path is plain where that means the same, and else a regex."""
    if match.get("withoutHeaders"):
        raise InexpressibleError("withoutHeaders", "has no counterpart")
    translated: Json = {"path": _path(match)}
    if method := match.get("method"):
        if method.get("exact") not in _METHODS:
            raise InexpressibleError("method", f"must be `exact`, and one of {', '.join(_METHODS)}")
        translated["method"] = method["exact"]
    for field, longest in (("headers", 4096), ("queryParams", 1024)):
        if given := match.get(field):
            translated[field] = _comparisons(field, given, longest)
    return translated


def _takes_everything(match: Json) -> bool:
    """Say whether a translated match has no condition at all."""
    return len(match) == 1 and _as_regex(match["path"]) == ".*"


def _plain_is_exact(rules: Sequence[list[Json]], *, is_shared: bool) -> bool:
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


def _in_written_order(rules: Sequence[list[Json]], field: str) -> list[list[Json]]:
    """Make each path a regex that is longer than all of later rules, so that it sorts first."""
    ordered: list[list[Json]] = []
    to_beat = 0
    for matches in reversed(rules):
        padded = [_longer_than(_as_regex(match["path"]), to_beat) for match in matches]
        to_beat = max(len(regex.encode()) for regex in padded)
        if to_beat > _MAX_PATH:
            cause = f"needs a regex of over {_MAX_PATH} characters to keep its place in the order"
            raise InexpressibleError(field, cause)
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
    fits = len(path) <= _MAX_PATH and _PLAIN_PATH.fullmatch(path)
    return bool(fits) and not _NOT_IN_A_PLAIN_PATH.search(path)


def _comparisons(field: str, given: Json, longest: int) -> list[Json]:
    distinct = {name.lower() for name in given} if field == "headers" else set(given)
    if len(given) > _MAX_LISTED or len(distinct) < len(given):
        raise InexpressibleError(field, f"must have at most {_MAX_LISTED} names, each once")
    translated = []
    for name, comparison in sorted(given.items()):
        kind, value = _comparison(comparison or {})
        if not _NAME.fullmatch(name) or not 0 < len(value) <= longest:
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


def _filters(rule: Json, has_usual_ports: bool) -> list[Json]:
    """List the filters of an HTTP rule. The listeners' ports matter to a redirect."""
    for field in ("retries", "directResponse"):
        if field in rule:
            raise InexpressibleError(field, "has no counterpart in the standard channel")
    parts = {
        "RequestHeaderModifier": _header_edits(rule, "request"),
        "ResponseHeaderModifier": _header_edits(rule, "response"),
        "RequestRedirect": _redirect(rule, has_usual_ports),
        "URLRewrite": _rewrite(rule),
        "CORS": _cors(rule["corsPolicy"]) if rule.get("corsPolicy") else {},
    }
    keys = {"URLRewrite": "urlRewrite", "CORS": "cors"}
    return [
        {"type": kind, keys.get(kind, kind[0].lower() + kind[1:]): part}
        for kind, part in parts.items()
        if part
    ]


def _timeout(duration: str) -> str:
    """Write a duration in whole units, as `1s500ms`."""
    left, parts = _milliseconds(duration), []
    for unit, size in _MILLISECONDS.items():
        count, left = divmod(left, size)
        if count > 99_999:
            raise InexpressibleError("timeout", "must be under 100,000 hours")
        parts += [f"{count}{unit}"] if count else []
    return "".join(parts)


def _milliseconds(duration: str) -> int:
    sizes: dict[str, int | Decimal] = {**_MILLISECONDS, **_SMALLER}
    return int(sum(Decimal(count) * sizes[unit] for count, unit in _DURATION.findall(duration)))


def _header_edits(rule: Json, side: str) -> Json:
    given, edits = rule.get("headers", {}).get(side, {}), {}
    for verb in ("set", "add"):
        pairs = sorted(given.get(verb, {}).items())
        fits = all(_NAME.fullmatch(name) and 0 < len(value) <= 4096 for name, value in pairs)
        if not fits or len(pairs) > _MAX_LISTED:
            cause = f"must have at most {_MAX_LISTED} plain names, with values that are not empty"
            raise InexpressibleError(f"headers.{side}.{verb}", cause)
        edits[verb] = [{"name": name, "value": value} for name, value in pairs]
    edits["remove"] = list(dict.fromkeys(given.get("remove", ())))
    if len(edits["remove"]) > _MAX_LISTED:
        raise InexpressibleError(f"headers.{side}.remove", f"must have at most {_MAX_LISTED} names")
    return {verb: listed for verb, listed in edits.items() if listed}


def _redirect(rule: Json, has_usual_ports: bool) -> Json:
    if "redirect" not in rule:
        return {}
    given = rule["redirect"]
    redirect: Json = {"statusCode": int(given.get("redirectCode") or 301)}
    if scheme := given.get("scheme"):
        if scheme not in ("http", "https"):
            raise InexpressibleError("redirect.scheme", "must be http or https")
        redirect["scheme"] = scheme
    host, colon, port = given.get("authority", "").partition(":")
    if host or colon:
        redirect["hostname"] = _hostname("redirect.authority", host)
    if colon and not (port.isascii() and port.isdigit() and 0 < int(port) < 65536):
        raise InexpressibleError("redirect.authority", "must be a name, with or without a port")
    if port := given.get("port") or port:
        redirect["port"] = int(port)
    if uri := given.get("uri"):
        redirect["path"] = _full_path("redirect.uri", uri, unless="%PREFIX()%")
    if prefix := given.get("prefixRewrite"):
        # Gateway API replaces whole segments, and a VirtualService replaces text.
        if len(rule.get("match", ())) > 1 or len(prefix) > _MAX_PATH or not prefix.endswith("/"):
            cause = f"must have at most one match and {_MAX_PATH} characters, and end in a slash"
            raise InexpressibleError(_NEW_PREFIX, cause)
        redirect["path"] = {"type": "ReplacePrefixMatch", "replacePrefixMatch": prefix}

    # With no port, Gateway API takes the scheme's, or else the listener's.
    keeps_port = given.get("derivePort") == "FROM_REQUEST_PORT"
    if keeps_port and (scheme or colon):
        raise InexpressibleError("redirect.derivePort", "cannot keep the request's; give `port`")
    if not (port or scheme or keeps_port or has_usual_ports):
        raise InexpressibleError("redirect", "would gain the listener's port; give it a `scheme`")
    return redirect


def _rewrite(rule: Json) -> Json:
    given, rewrite = rule.get("rewrite", {}), {}
    if "uriRegexRewrite" in given:
        raise InexpressibleError("rewrite.uriRegexRewrite", "has no counterpart")
    if authority := given.get("authority"):
        rewrite["hostname"] = _hostname("rewrite.authority", authority)
    if not (uri := given.get("uri")):
        return rewrite
    for match in rule.get("match") or [{}]:
        if not {"exact", "regex"} & set(match.get("uri") or ()):
            cause = "can replace only a path that `exact` or `regex` matches, and not a prefix"
            raise InexpressibleError("rewrite.uri", cause)
    # Istio makes it the substitution of a regex.
    return {**rewrite, "path": _full_path("rewrite.uri", uri, unless="\\")}


def _cors(given: Json) -> Json:
    if given.get("unmatchedPreflights") == "FORWARD":
        raise InexpressibleError("corsPolicy.unmatchedPreflights", "can only be IGNORE")
    comparisons = given.get("allowOrigins") or [{"exact": o} for o in given.get("allowOrigin", ())]
    origins = ["*" if each == {"regex": ".*"} else each.get("exact", "") for each in comparisons]
    if not all(origin == "*" or _ORIGIN.fullmatch(origin) for origin in origins):
        cause = "must each be `exact`, as https://HOST or a star alone"
        raise InexpressibleError("corsPolicy.allowOrigins", cause)
    seconds = _milliseconds(given.get("maxAge", "5s")) // 1000  # a browser's default too
    cors: Json = {"maxAge": seconds, "allowOrigins": ["*"] if "*" in origins else origins}
    if given.get("allowCredentials"):
        cors["allowCredentials"] = True
    for field in ("allowOrigins", "allowMethods", "allowHeaders", "exposeHeaders"):
        listed = list(dict.fromkeys(cors.pop(field, None) or given.get(field) or ()))
        if field != "allowOrigins" and not _are_cors_names(field, listed):
            cause = "has a name that Gateway API refuses, or a star among other names"
            raise InexpressibleError(f"corsPolicy.{field}", cause)
        if len(listed) > 64:
            raise InexpressibleError(f"corsPolicy.{field}", "must have at most 64 items")
        cors |= {field: listed} if listed else {}
    return cors


def _are_cors_names(field: str, names: list[str]) -> bool:
    if field != "exposeHeaders" and "*" in names:
        return len(names) == 1
    return all(
        name in _METHODS if field == "allowMethods" else _NAME.fullmatch(name) for name in names
    )


def _hostname(field: str, name: str) -> str:
    if len(name) > 253 or not _HOSTNAME.fullmatch(name):
        raise InexpressibleError(field, "must be a host's name in lower case")
    return name


def _full_path(field: str, path: str, *, unless: str) -> Json:
    if len(path) > _MAX_PATH or unless in path:
        raise InexpressibleError(
            field, f"must have at most {_MAX_PATH} characters, and no {unless}"
        )
    return {"type": "ReplaceFullPath", "replaceFullPath": path}
