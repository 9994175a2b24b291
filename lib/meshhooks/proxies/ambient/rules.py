"""One rule of an AuthorizationPolicy: what ztunnel is left with, and whom it names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from meshhooks import Json
from meshhooks.proxies.ambient.model import ISTIO_PORTS
from meshhooks.proxies.ambient.waypoints import Waypoint


def _and_negated(*names: str) -> set[str]:
    return {*names, *(f"not{name[0].upper()}{name[1:]}" for name in names)}


_HTTP = _and_negated("hosts", "methods", "paths", "requestPrincipals", "remoteIpBlocks")
_KEPT = _and_negated("ports", "ipBlocks", "namespaces", "serviceAccounts", "principals")
_KEPT_KEYS = {
    *("source.ip", "source.namespace", "source.principal"),
    *("destination.ip", "destination.port"),
}


class Loss(NamedTuple):
    """A field that istiod takes out of a rule for ztunnel."""

    field: str
    is_http: bool  # which costs an ALLOW the whole rule. Others, such as trustDomains, just go.
    empties: bool  # its entry has no other field, and so matches nothing


def losses(rule: Json) -> Iterator[Loss]:
    for part, inner in (("from", "source"), ("to", "operation")):
        for position, entry in enumerate(rule[part]):
            for name in sorted(entry.keys() - _KEPT):
                field = f"{part}[{position}].{inner}.{name}"
                yield Loss(field, name in _HTTP, _KEPT.isdisjoint(entry))
    for position, condition in enumerate(rule["when"]):
        if condition["key"] not in _KEPT_KEYS:
            yield Loss(f"when[{position}] ({condition['key']})", is_http=True, empties=True)


def never_matches(rule: Json) -> bool:
    """Say whether a whole part of it is emptied."""
    parts = (rule[part] for part in ("from", "to") if rule[part])
    is_emptied = any(all(_KEPT.isdisjoint(entry) for entry in part) for part in parts)
    return is_emptied or any(each["key"] not in _KEPT_KEYS for each in rule["when"])


def names_ports(rule: Json) -> bool:
    by_condition = any(each["key"] == "destination.port" for each in rule["when"])
    return by_condition or any("ports" in each or "notPorts" in each for each in rule["to"])


def is_for_an_app(rule: Json) -> bool:
    """One for the sidecar's own ports, as for its metrics, admits no call to a Service."""
    own = set(map(str, ISTIO_PORTS))
    return not rule["to"] or any(not own.issuperset(e.get("ports", ["*"])) for e in rule["to"])


def callers(rule: Json, home: str) -> set[tuple[str, str]]:
    """List the namespaces that it names, each with an account or with "" for all."""
    found: set[tuple[str, str]] = set()
    for source in rule["from"]:
        accounts = {_account(each, home) for each in source.get("serviceAccounts", ())}
        for principal in source.get("principals", ()):
            if named := re.search(r"/ns/([^/*]+)/(?:sa/([^/*]+)$)?", principal):
                accounts.add((named[1], named[2] or ""))
        found |= accounts or {(each, "") for each in source.get("namespaces", ())}
    return found


def may_admit(rule: Json, home: str, waypoint: Waypoint) -> bool:
    """Addresses and conditions are not judged."""
    principal = f"/ns/{waypoint.namespace}/sa/{waypoint.account}"

    def is_named(field: str, value: str) -> bool:
        if field == "serviceAccounts":
            return _account(value, home) == (waypoint.namespace, waypoint.account)
        if field == "namespaces":
            return _matches(value, waypoint.namespace)
        return _matches(value, value.partition("/")[0].strip("*") + principal)  # any trust domain

    def fits(source: Json) -> bool:
        return all(
            (field not in source or any(is_named(field, each) for each in source[field]))
            and not any(is_named(field, each) for each in source.get(negated, ()))
            for field, negated in (
                ("principals", "notPrincipals"),
                ("namespaces", "notNamespaces"),
                ("serviceAccounts", "notServiceAccounts"),
            )
        )

    return not rule["from"] or any(map(fits, rule["from"]))


def admits_only(rule: Json, home: str, waypoints: list[Waypoint]) -> bool:
    accounts = {(each.namespace, each.account) for each in waypoints}
    names = [[*s.get("principals", ()), *s.get("serviceAccounts", ())] for s in rule["from"]]
    are_exact = all(each and "*" not in "".join(each) for each in names)
    return bool(names) and are_exact and callers(rule, home) <= accounts


def _account(text: str, home: str) -> tuple[str, str]:
    namespace, _, name = text.rpartition("/")
    return namespace or home, name


def _matches(pattern: str, text: str) -> bool:
    if pattern.startswith("*"):
        return text.endswith(pattern[1:])
    return text.startswith(pattern[:-1]) if pattern.endswith("*") else text == pattern
