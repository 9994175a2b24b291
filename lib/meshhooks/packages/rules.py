"""The HTTP rules of one host: how an entry becomes one, their order, and which are unreachable."""

from meshhooks.protocol.objects import Json

_COPIED = (
    "match",
    "corsPolicy",
    "directResponse",
    "headers",
    "redirect",
    "retries",
    "rewrite",
    "timeout",
)


def of_entry(entry: Json, service_suffix: str) -> Json:
    http = entry.get("advancedHTTP")
    rule = {key: http[key] for key in _COPIED if key in http} if http else {}
    if "match" in entry:
        rule["match"] = entry["match"]
    if "directResponse" not in rule and "redirect" not in rule:
        destination = {
            "host": entry["service"] + service_suffix,
            "port": {"number": int(entry["port"])},
        }
        rule["route"] = [{"destination": destination}]
    return rule


def matches_everything(rule: Json) -> bool:
    return any(_covers(match, {}) for match in _matches(rule))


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


def _covers(first: Json, second: Json) -> bool:
    """Whether `first` matches all that `second` does.

    Regular expressions are compared only as text.
    """
    uri, other = first.get("uri") or {}, second.get("uri") or {}
    if uri.get("prefix") in ("", "/"):
        uri = {}
    if first.get("ignoreUriCase") and "regex" not in uri:
        uri, other = ({kind: text.lower() for kind, text in each.items()} for each in (uri, other))
    elif uri and second.get("ignoreUriCase") and "regex" not in other:
        return False
    parameters = second.get("queryParams", {})
    return (
        _includes(uri, other)
        and _includes(first.get("method") or {}, second.get("method") or {})
        and all(
            key in parameters and _includes(v, parameters[key])
            for key, v in first.get("queryParams", {}).items()
        )
    )


def _includes(wide: Json, narrow: Json) -> bool:
    text = narrow.get("prefix", narrow.get("exact"))
    return (
        not wide
        or wide == narrow
        or ("prefix" in wide and text is not None and text.startswith(wide["prefix"]))
    )
