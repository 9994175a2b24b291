"""A GET with no further headers: whether a rule matches it, and what the rule makes of it."""

import re
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from meshhooks.protocol.objects import Json
from meshhooks.traffic import regexes
from meshhooks.traffic.fields import mapping, number, text
from meshhooks.traffic.route_rules import Rule

_PORTS = {"http": 80, "https": 443}


class Request(NamedTuple):
    scheme: str
    host: str
    port: int
    authority: str
    path: str
    query: str  # with its `?`

    @classmethod
    def of(cls, url: str) -> "Request":
        """It may raise a ValueError."""
        parts = urlsplit(url)
        if parts.scheme not in _PORTS:
            raise ValueError("its scheme is neither http nor https")
        if not re.fullmatch(r"[a-z0-9_.:-]+", parts.hostname or ""):
            raise ValueError("it has no host of ASCII letters, digits, dots and hyphens")
        port = _PORTS[parts.scheme] if parts.port is None else parts.port
        authority = parts.netloc.rpartition("@")[2].removesuffix(f":{_PORTS[parts.scheme]}")
        path, query = (quote(e, safe="!$%&'()*+,/:;=?@[\\]^|") for e in (parts.path, parts.query))
        host = parts.hostname or ""
        return cls(parts.scheme, host, port, authority, path or "/", query and f"?{query}")

    @property
    def may_be_normalised(self) -> bool:
        """Say whether the mesh's `pathNormalization` may change the path before any rule."""
        escapes = "%(2[d-f]|3[0-9]|[46][1-9a-f]|[57][0-9a]|5[cf]|7e|00)"
        return bool(re.search(rf"//|\\|/\.\.?(/|$)|{escapes}", self.path, re.IGNORECASE))


def fits_url(rule: Rule, request: Request) -> bool:
    """Judge all of a match but its method and headers. It may raise an UndecidedError."""
    match, values = rule.match, dict[str, str]()
    for pair in filter(None, request.query[1:].split("&")):
        name, _, value = pair.partition("=")
        values.setdefault(name, value)
    return (
        number(match, "port") in (0, request.port)
        and _fits(mapping(match, "scheme"), request.scheme)
        and _fits(mapping(match, "authority"), request.authority)
        and all(
            name in values and _fits(mapping(match, "queryParams", name), values[name])
            for name in mapping(match, "queryParams")
        )
        and _fits_path(rule, request.path)
    )


def further_needs(rule: Rule) -> str:
    """Say what a match asks for that a plain GET lacks."""
    method, headers = mapping(rule.match, "method"), mapping(rule.match, "headers")
    needs = [] if _fits(method, "GET") else [f"the method {_shown(method)}"]
    return " and ".join([*needs, *(f"the header {name}" for name in headers)])


def is_catch_all(rule: Rule) -> bool:
    conditions = ("headers", "withoutHeaders", "queryParams", "method", "authority", "scheme")
    takes_all = mapping(rule.match, "uri") in ({}, {"prefix": "/"}, {"regex": ".*"})
    return takes_all and not any(rule.match.get(each) for each in conditions)


def described(rule: Rule) -> str:
    match = rule.match
    parts = [f"path {_shown(mapping(match, 'uri'))}"] if mapping(match, "uri") else []
    parts += ["in any case"] * (match.get("ignoreUriCase") is True)
    keys = ("method", "scheme", "authority")
    parts += [f"{key} {_shown(mapping(match, key))}" for key in keys if mapping(match, key)]
    query = mapping(match, "queryParams")
    parts += [f"query {name} {_shown(mapping(query, name))}" for name in query]
    parts += [f"port {match['port']}"] if match.get("port") else []
    return ", ".join(parts) or "any request"


def location(redirect: Json, request: Request, rule: Rule | None = None) -> str:
    scheme, port = text(redirect, "scheme") or request.scheme, number(redirect, "port")
    if not port and redirect.get("derivePort") == "FROM_REQUEST_PORT":
        port = request.port
    suffix = f":{port}" if port not in (0, _PORTS.get(scheme)) else ""
    own = re.sub(r":\d+$", "", request.authority) if suffix else request.authority
    path = text(redirect, "uri") or request.path
    if rule and (prefix := text(redirect, "prefixRewrite")):
        path = prefix + _unmatched(rule, request.path)
    target = "/" + path.removeprefix("/") + ("" if "?" in path else request.query)
    return f"{scheme}://{text(redirect, 'authority') or own}{suffix}{target}"


def forwarded(rule: Rule, request: Request) -> tuple[str, str]:
    """Give the authority, and the path with its query, that a backend gets."""
    rewrite, path = mapping(rule.action, "rewrite"), request.path
    if by_regex := mapping(rewrite, "uriRegexRewrite"):
        path = regexes.replaced(text(by_regex, "match"), text(by_regex, "rewrite"), path)
    elif (uri := text(rewrite, "uri")) == "/" and rule.precedence:
        path = "/" + _unmatched(rule, path).removeprefix("/")
    elif uri:
        path = uri + _unmatched(rule, path)
    edits = mapping(rule.action, "headers", "request", "set")
    by_header = [text(edits, key) for key in edits if str(key).lower() in ("host", ":authority")]
    authority = text(rewrite, "authority") or "".join(by_header[:1]) or request.authority
    return authority, path + request.query


def _unmatched(rule: Rule, path: str) -> str:
    uri = mapping(rule.match, "uri") or {"prefix": "/"}
    return path[len(text(uri, "prefix")) :] if "prefix" in uri else ""


def _fits_path(rule: Rule, path: str) -> bool:
    uri = mapping(rule.match, "uri")
    if rule.precedence and (prefix := text(uri, "prefix")) not in ("", "/"):
        return path == prefix or path.startswith(f"{prefix}/")  # Gateway API goes by segment
    if rule.match.get("ignoreUriCase") is True and "regex" not in uri:
        return _fits({how: text(uri, how).lower() for how in uri}, path.lower())
    return _fits(uri, path)


def _fits(wanted: Json, value: str) -> bool:
    if "exact" in wanted:
        return value == text(wanted, "exact")
    if "regex" in wanted:
        return wanted["regex"] == "*" or regexes.matches(text(wanted, "regex"), value)
    return value.startswith(text(wanted, "prefix"))


def _shown(wanted: Json) -> str:
    words = (str(value) if how == "exact" else f"{how} {value}" for how, value in wanted.items())
    return " ".join(words) or "present"
