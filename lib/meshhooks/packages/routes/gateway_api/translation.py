"""The rules of one host, as those of an HTTPRoute that sends every request to the same place."""

from collections.abc import Sequence

from meshhooks import Json
from meshhooks.packages.routes.gateway_api import InexpressibleError, filters, matches
from meshhooks.packages.routes.http_rules import precedence
from meshhooks.packages.spec import Expose

_MAX_RULES, _MAX_MATCHES, _MAX_IN_ALL = 16, 64, 128


def http_rules(entries: Sequence[Expose], *, is_shared: bool, has_usual_ports: bool) -> list[Json]:
    """Translate a host's entries. An `InexpressibleError` names its field by the whole path."""
    in_order = sorted(entries, key=lambda entry: precedence(entry.http))
    translated: list[Json] = []
    for entry in in_order:
        try:
            translated.append(_rule(entry, has_usual_ports))
        except InexpressibleError as error:
            raise InexpressibleError(f"{entry.path}.{error.field}", str(error)) from None
        if any(map(matches.takes_everything, translated[-1]["matches"])):
            break  # no request gets further, and on a shared host the catch-all must be shortest

    wanted = [rule["matches"] for rule in translated]
    counts = [len(each) for each in wanted]
    if len(counts) > _MAX_RULES or max(counts) > _MAX_MATCHES or sum(counts) > _MAX_IN_ALL:
        cause = (
            f"is one of too many for its host, which may have {_MAX_RULES} entries, "
            f"{_MAX_MATCHES} matches in each and {_MAX_IN_ALL} in all"
        )
        raise InexpressibleError(in_order[0].path, cause)
    if matches.plain_is_exact(wanted, is_shared=is_shared):
        return translated
    try:
        ordered = matches.in_written_order(wanted)
    except InexpressibleError as error:
        field = f"{in_order[0].path}.{in_order[0].match_path}"
        raise InexpressibleError(field, str(error)) from None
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


def _rule(entry: Expose, has_usual_ports: bool) -> Json:
    rule = entry.http
    translated: Json = {"matches": []}
    written: list[Json] = rule.get("match") or [{}]
    for position, match in enumerate(written):
        try:
            translated["matches"].append(matches.of(match))
        except InexpressibleError as error:
            field = f"{entry.match_path}[{position}].{error.field}"
            raise InexpressibleError(field, str(error)) from None
    try:
        if listed := filters.of(rule, has_usual_ports=has_usual_ports):
            translated["filters"] = listed
        if "timeout" in rule:
            translated["timeouts"] = {"request": filters.timeout(rule["timeout"])}
    except InexpressibleError as error:
        raise InexpressibleError(f"advancedHTTP.{error.field}", str(error)) from None
    if backends := backend_refs(entry):
        translated["backendRefs"] = backends
    return translated
