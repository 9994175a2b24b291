"""The HTTP rules of one host: their order, and which are unreachable."""

from meshhooks.provisional import Json

# Istio drops the rules after the first of these. The others take every request all the same.
_ANY_PATH = (".*", "^.*", ".*$", "^.*$", "(.*)", ".+", "/.*", "^/.*", "/.*$", "^/.*$", "/(.*)")
_PRESENT: tuple[Json, ...] = ({}, {"regex": "*"})


def matches_everything(rule: Json) -> bool:
    """Tell whether a rule takes every request, and so must go last."""
    return any(_covers(match, {}) for match in _matches(rule))


def precedence(rule: Json) -> int:
    """Give the key by which a host's rules are sorted, in a stable sort.

    A catch-all by regex comes before a plain one: it always has, so it is the one with the traffic.
    """
    if not matches_everything(rule):
        return 0
    is_plain = any(_covers(match, {}) and not _has_regex(match) for match in _matches(rule))
    return 2 if is_plain else 1


def unreachable(rules: list[Json]) -> list[int]:
    """The positions of the rules whose every request an earlier rule takes."""
    earlier: list[Json] = []
    found = []
    for position, rule in enumerate(rules):
        if all(any(_covers(first, match) for first in earlier) for match in _matches(rule)):
            found.append(position)
        earlier += _matches(rule)
    return found


def _matches(rule: Json) -> list[Json]:
    return rule.get("match") or [{}]


def _has_regex(match: Json) -> bool:
    return "regex" in match.get("uri", ()) or "regex" in match.get("method", ())


def _covers(first: Json, second: Json) -> bool:
    """Whether `first` matches all that `second` does.

    Regular expressions are compared only as text, but for those that match anything.
    """
    return (
        _covers_uri(first, second)
        and _includes(first.get("method") or {}, second.get("method") or {})
        and _each_includes(first.get("queryParams", {}), second.get("queryParams", {}))
        and _each_includes(_headers(first, "headers"), _headers(second, "headers"))
        and _excludes_less(_headers(first, "withoutHeaders"), _headers(second, "withoutHeaders"))
    )


def _covers_uri(first: Json, second: Json) -> bool:
    uri, other = first.get("uri") or {}, second.get("uri") or {}
    if uri.get("prefix") in ("", "/") or uri.get("regex") in _ANY_PATH:
        return True
    if first.get("ignoreUriCase") and "regex" not in uri:
        uri, other = ({kind: text.lower() for kind, text in each.items()} for each in (uri, other))
    elif uri and second.get("ignoreUriCase") and "regex" not in other:
        return False
    return _includes(uri, other)


def _headers(match: Json, field: str) -> Json:
    """A header's name has no case, but a JWT claim's has."""
    given = match.get(field, {})
    lowered = {name if name.startswith("@") else name.lower(): each for name, each in given.items()}
    return lowered if len(lowered) == len(given) else given


def _each_includes(wide: Json, narrow: Json) -> bool:
    return all(name in narrow and _includes(each, narrow[name]) for name, each in wide.items())


def _excludes_less(first: Json, second: Json) -> bool:
    """Whether `second` keeps out each request that `first` does."""
    for name, excluded in first.items():
        if name not in second:
            return False
        if second[name] in _PRESENT:
            # Any other comparison takes a missing header for an empty one, and may exclude it too.
            is_wider = excluded in _PRESENT or bool(excluded.get("exact") or excluded.get("prefix"))
        else:
            is_wider = _includes(second[name], excluded)
        if not is_wider:
            return False
    return True


def _includes(wide: Json, narrow: Json) -> bool:
    text = narrow.get("prefix", narrow.get("exact"))
    return (
        not wide
        or wide.get("regex") == ".*"
        or wide == narrow
        or ("prefix" in wide and text is not None and text.startswith(wide["prefix"]))
    )
