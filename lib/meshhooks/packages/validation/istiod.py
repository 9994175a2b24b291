"""What istiod's webhook refuses in an `http` rule, beyond what Envoy would reject too.

The rule has passed the schema.
"""

import base64
import re
from collections.abc import Iterator
from fractions import Fraction

from meshhooks import Json, dig
from meshhooks.packages.validation import header_values
from meshhooks.packages.validation.envoy import JWT_CLAIM, is_authority
from meshhooks.packages.validation.faults import Fault, byte_length, quoted
from meshhooks.packages.validation.schema import comparisons, members, written_headers

_HEADER_NAME = re.compile(r"[-!#$%&'*+,.^_`|~A-Za-z0-9]+")  # istiod's takes a comma too
_PSEUDO_HEADERS = (":authority", ":method", ":path", ":scheme", ":status")
_MAX_REGEX_BYTES = 1024
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE", "*")
_RETRY_CONDITIONS = (
    "5xx",
    "cancelled",
    "connect-failure",
    "deadline-exceeded",
    "envoy-ratelimited",
    "gateway-error",
    "http3-post-connect-failure",
    "internal",
    "refused-stream",
    "reset",
    "reset-before-request",
    "resource-exhausted",
    "retriable-4xx",
    "retriable-headers",
    "retriable-status-codes",
    "unavailable",
)
# Those that Go's net/http has a name for.
_STATUS_CODES = {
    *range(100, 104),
    *range(200, 209),
    *range(300, 306),
    *range(400, 419),
    *range(421, 427),
    *range(500, 509),
    *(226, 307, 308, 428, 429, 431, 451, 510, 511),
}

_MILLISECOND, _SECOND = 10**6, 10**9
_NANOSECONDS = {
    "ns": 1,
    "us": 1000,
    "µs": 1000,
    "ms": _MILLISECOND,
    "s": _SECOND,
    "m": 60 * _SECOND,
    "h": 3600 * _SECOND,
}
_MAX_HOURS = 2_562_047  # 64 bits of nanoseconds
_DURATIONS = {
    ("timeout",): "ms",
    ("retries", "backoff"): "ms",
    ("retries", "perTryTimeout"): "ms",
    ("corsPolicy", "maxAge"): "s",
}


def faults(rule: Json) -> Iterator[Fault]:
    """List the values in an HTTP rule that istiod would refuse."""
    yield from _match_faults(rule)
    yield from _long_regexes(rule)
    yield from _header_faults(rule)
    yield from _duration_faults(rule)
    for key, check in (
        ("corsPolicy", _cors_faults),
        ("directResponse", _response_faults),
        ("redirect", _redirect_faults),
        ("retries", _retry_faults),
        ("rewrite", _rewrite_faults),
    ):
        if key in rule:
            yield from (fault.under(key) for fault in check(rule[key]))


def _match_faults(rule: Json) -> Iterator[Fault]:
    for path, comparison in comparisons(rule):
        field, name = path[2], str(path[-1])
        if field in ("headers", "withoutHeaders") and not _can_be_matched(name):
            yield Fault(path, "is not the name of a header; write one such as x-canary")
        if comparison.get("regex") == "*" and field != "withoutHeaders":
            yield Fault((*path, "regex"), "is not in RE2's syntax; write .* for any text")
        if field == "uri" and "prefix" not in comparison and dig(rule, "redirect", "prefixRewrite"):
            yield Fault(path, "must be a prefix, for redirect.prefixRewrite to replace")


def _can_be_matched(name: str) -> bool:
    return name in _PSEUDO_HEADERS or bool(
        _HEADER_NAME.fullmatch(name) or JWT_CLAIM.fullmatch(name)
    )


def _long_regexes(rule: Json) -> Iterator[Fault]:
    compared = [*comparisons(rule), *members(rule, "corsPolicy", "allowOrigins")]
    regexes = [((*path, "regex"), comparison.get("regex")) for path, comparison in compared]
    pattern = ("rewrite", "uriRegexRewrite", "match")
    for path, regex in (*regexes, (pattern, dig(rule, *pattern))):
        if regex and byte_length(regex) > _MAX_REGEX_BYTES:
            yield Fault(path, f"is longer than {_MAX_REGEX_BYTES} bytes; split it")


def _header_faults(rule: Json) -> Iterator[Fault]:
    has_authority = bool(dig(rule, "rewrite", "authority"))
    for side in ("request", "response"):
        for path, value in written_headers(rule, side):
            name = str(path[-1])
            if side == "request" and is_authority(name):
                if has_authority:
                    yield Fault(path, "sets the host a second time; keep one of the two")
                has_authority = has_authority or bool(value)
            elif _is_internal(name):
                yield Fault(path, "is a header that Istio does not let a rule set; remove it")
            if problem := header_values.istiod_problem(value):
                yield Fault(path, problem)
        for path, name in members(rule, "headers", side, "remove"):
            if _is_internal(name):
                yield Fault(path, f"is {quoted(name)}, which every request keeps; take it out")


def _is_internal(name: str) -> bool:
    return name.startswith(":") or name.lower() == "host"


def _duration_faults(rule: Json) -> Iterator[Fault]:
    for path, step in _DURATIONS.items():
        text = dig(rule, *path)
        if text is None:
            continue
        parts = re.findall(r"([0-9.]+)([^0-9.]+)", text)
        nanoseconds = sum(int(Fraction(number) * _NANOSECONDS[unit]) for number, unit in parts)
        if nanoseconds < _MILLISECOND:
            yield Fault(path, "is less than 1ms; raise it, or remove it")
        elif nanoseconds % _NANOSECONDS[step]:
            yield Fault(path, f"must be a multiple of 1{step}; round it")
        elif nanoseconds > _MAX_HOURS * _NANOSECONDS["h"]:
            yield Fault(path, f"is more than {_MAX_HOURS}h; lower it, or remove it")


def _cors_faults(cors: Json) -> Iterator[Fault]:
    for path, origin in members(cors, "allowOrigins"):
        if not any(origin.values()):
            yield Fault(path, "names no origin; give exact, prefix or regex")
    for path, method in members(cors, "allowMethods"):
        if method not in _METHODS:
            yield Fault(path, f"cannot be {quoted(method)}; use one of {', '.join(_METHODS)}")
    for path, name in (*members(cors, "allowHeaders"), *members(cors, "exposeHeaders")):
        if not _HEADER_NAME.fullmatch(name):
            yield Fault(path, f"cannot be {quoted(name)}; give one header's name in each item")


def _response_faults(response: Json) -> Iterator[Fault]:
    encoded = dig(response, "body", "bytes")
    if encoded is not None and not _is_base64(encoded):
        yield Fault(("body", "bytes"), "is not base64; encode it, or use body.string")


def _is_base64(text: str) -> bool:
    try:
        base64.b64decode(text, validate=True)
    except ValueError:
        return False
    return len(text) % 4 == 0 and not text.endswith("===") and bool(text)


def _redirect_faults(redirect: Json) -> Iterator[Fault]:
    if not any(value for key, value in redirect.items() if key != "redirectCode"):
        yield Fault((), "leads nowhere; give it a uri, an authority, a scheme or a port")
    if redirect.get("uri") and redirect.get("prefixRewrite"):
        yield Fault((), "has both uri and prefixRewrite; keep one")
    if "port" in redirect and "derivePort" in redirect:
        yield Fault((), "has both port and derivePort; keep one")
    if redirect.get("scheme", "") not in ("", "http", "https"):
        yield Fault(("scheme",), "must be http or https")


def _retry_faults(retries: Json) -> Iterator[Fault]:
    conditions = retries.get("retryOn")
    configured = conditions or "perTryTimeout" in retries or "retryRemoteLocalities" in retries
    if configured and not retries.get("attempts"):
        yield Fault(("attempts",), "is 0 or missing, which switches retries off; set it above 0")
    for condition in conditions.split(",") if conditions else ():
        code = re.fullmatch(r"\+?0*([0-9]{3})", condition)
        if condition not in _RETRY_CONDITIONS and not (code and int(code[1]) in _STATUS_CODES):
            yield Fault(
                ("retryOn",),
                f"cannot have {quoted(condition)}; join status codes or these with commas and no "
                f"spaces: {', '.join(_RETRY_CONDITIONS)}",
            )


def _rewrite_faults(rewrite: Json) -> Iterator[Fault]:
    by_regex = rewrite.get("uriRegexRewrite")
    if by_regex is None:
        if not rewrite.get("uri") and not rewrite.get("authority"):
            yield Fault((), "changes nothing; give it a uri, a uriRegexRewrite or an authority")
    elif rewrite.get("uri"):
        yield Fault((), "has both uri and uriRegexRewrite; keep one")
    elif not by_regex.get("match") or not by_regex.get("rewrite"):
        yield Fault(("uriRegexRewrite",), "needs both match and rewrite, and neither may be empty")
