"""The HTTP rules of one host: their order, and which are unreachable."""

from meshhooks import Json

# Istio drops the rules after the first of these. The others take every request all the same.
_ANY_PATH = (".*", "^.*", ".*$", "^.*$", "(.*)", ".+", "/.*", "^/.*", "/.*$", "^/.*$", "/(.*)")
_PRESENT: tuple[Json, ...] = ({}, {"regex": "*"})
_COMPARISONS_FOR_A_HOST, _COMPARISONS_FOR_A_MATCH = 200, 4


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
    earlier = _Earlier(sum(len(_matches(rule)) for rule in rules))
    found = []
    for position, rule in enumerate(rules):
        if all(map(earlier.cover, _matches(rule))):
            found.append(position)
        for match in _matches(rule):
            earlier.add(match)
    return found


class _Earlier:
    """Matches, by their paths. It makes only so many comparisons, and then finds nothing."""

    def __init__(self, count: int):
        self._left = _COMPARISONS_FOR_A_HOST + _COMPARISONS_FOR_A_MATCH * count
        self._by_path: dict[tuple[str, str], list[Json]] = {}
        self._lengths: set[int] = set()  # of the prefixes

    def add(self, match: Json) -> None:
        kind, text = ("prefix", "") if _covers_uri(match, {}) else _path(match)
        self._by_path.setdefault((kind, text), []).append(match)
        if kind == "prefix":
            self._lengths.add(len(text))

    def cover(self, match: Json) -> bool:
        kind, text = _path(match)
        starts = (("prefix", text[:length]) for length in self._lengths if length <= len(text))
        for path in ((kind, text), *starts):
            for first in self._by_path.get(path, ()):
                self._left -= 1
                if self._left < 0 or _covers(first, match):
                    return self._left >= 0
        return False


def _path(match: Json) -> tuple[str, str]:
    uri = match.get("uri") or {"prefix": ""}
    return next((kind, text.lower()) for kind, text in uri.items())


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
