"""What a rule does to a request, as an HTTPRoute says it, with every default written out."""

import re
from decimal import Decimal

from meshhooks import Json
from meshhooks.packages.routes.gateway_api import InexpressibleError
from meshhooks.packages.routes.gateway_api.matches import MAX_LISTED, MAX_PATH, METHODS, NAME

_HOSTNAME = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_ORIGIN = re.compile(r"https?://([A-Za-z0-9-]+\.)*[A-Za-z0-9-]+(:[0-9]{1,5})?")
_DURATION = re.compile(r"([0-9.]+)([^0-9.]+)")
_MILLISECONDS = {"h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_SMALLER = {"us": Decimal("0.001"), "µs": Decimal("0.001"), "ns": Decimal("0.000001")}


def of(rule: Json, *, has_usual_ports: bool) -> list[Json]:
    """List the filters of a VirtualService rule. The listeners' ports matter to a redirect."""
    for field in ("retries", "directResponse"):
        if field in rule:
            raise InexpressibleError(field, "has no counterpart in the standard channel")
    parts = {
        "RequestHeaderModifier": _header_edits(rule, "request"),
        "ResponseHeaderModifier": _header_edits(rule, "response"),
        "RequestRedirect": _redirect(rule["redirect"], has_usual_ports)
        if "redirect" in rule
        else {},
        "URLRewrite": _rewrite(rule),
        "CORS": _cors(rule["corsPolicy"]) if rule.get("corsPolicy") else {},
    }
    keys = {"URLRewrite": "urlRewrite", "CORS": "cors"}
    return [
        {"type": kind, keys.get(kind, kind[0].lower() + kind[1:]): part}
        for kind, part in parts.items()
        if part
    ]


def timeout(duration: str) -> str:
    """Write a duration in whole units, as `1s500ms`."""
    left, parts = _milliseconds(duration), []
    for unit, size in _MILLISECONDS.items():
        count, left = divmod(left, size)
        if count > 99_999:
            raise InexpressibleError("timeout", "must be under 100,000 hours")
        parts += [f"{count}{unit}"] if count else []
    return "".join(parts)


def _milliseconds(duration: str) -> int:
    sizes = {**_SMALLER, **{unit: Decimal(size) for unit, size in _MILLISECONDS.items()}}
    return int(sum(Decimal(count) * sizes[unit] for count, unit in _DURATION.findall(duration)))


def _header_edits(rule: Json, side: str) -> Json:
    given, edits = rule.get("headers", {}).get(side, {}), {}
    for verb in ("set", "add"):
        pairs = sorted(given.get(verb, {}).items())
        fits = all(NAME.fullmatch(name) and 0 < len(value) <= 4096 for name, value in pairs)
        if not fits or len(pairs) > MAX_LISTED:
            cause = f"must have at most {MAX_LISTED} plain names, with values that are not empty"
            raise InexpressibleError(f"headers.{side}.{verb}", cause)
        edits[verb] = [{"name": name, "value": value} for name, value in pairs]
    edits["remove"] = list(dict.fromkeys(given.get("remove", ())))
    if len(edits["remove"]) > MAX_LISTED:
        raise InexpressibleError(f"headers.{side}.remove", f"must have at most {MAX_LISTED} names")
    return {verb: listed for verb, listed in edits.items() if listed}


def _redirect(given: Json, has_usual_ports: bool) -> Json:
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
        name in METHODS if field == "allowMethods" else NAME.fullmatch(name) for name in names
    )


def _hostname(field: str, name: str) -> str:
    if len(name) > 253 or not _HOSTNAME.fullmatch(name):
        raise InexpressibleError(field, "must be a host's name in lower case")
    return name


def _full_path(field: str, path: str, *, unless: str) -> Json:
    if len(path) > MAX_PATH or unless in path:
        raise InexpressibleError(field, f"must have at most {MAX_PATH} characters, and no {unless}")
    return {"type": "ReplaceFullPath", "replaceFullPath": path}
