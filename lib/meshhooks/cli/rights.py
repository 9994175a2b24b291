"""The rights that the hooks need under some settings, and those that RBAC gives an account."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from meshhooks.cluster import live
from meshhooks.cluster.api import Api
from meshhooks.engine import settings
from meshhooks.engine.hook import Hook
from meshhooks.packages.features import FEATURES
from meshhooks.protocol.bindings import Binding, plural_of
from meshhooks.protocol.objects import Json, group_of
from meshhooks.proxies.model import WORKLOADS

_RBAC = "rbac.authorization.k8s.io/v1"
_READ_A_JOB = ("get", "batch", "jobs")  # for its podFailurePolicy
_STREAMS = {"exec": "pods/exec", "signal": "pods/exec", "http": "pods/portforward"}


class Right(NamedTuple):
    verb: str
    group: str
    resource: str
    namespace: str  # empty for the whole cluster

    def __str__(self) -> str:
        resource = f"{self.resource}.{self.group}" if self.group else self.resource
        return f"{self.verb} {resource}" + (f" in {self.namespace}" if self.namespace else "")


def needed(hook: Hook, given: Json) -> set[Right]:
    """Return every right that a hook uses under these settings."""
    return _of_bindings(hook, hook.bindings(settings.section(given, hook.section)), given)


def dispensable(hook: Hook, given: Json) -> set[Right]:
    """Return the rights that the hook runs without: those of skippable bindings, and of lookups."""
    essential = [
        binding
        for binding in hook.bindings(settings.section(given, hook.section))
        if not (binding.skippable and binding.unknown_in_files)  # it only feeds checks
    ]
    required = {right for right in _of_bindings(hook, essential, given) if right[:3] != _READ_A_JOB}
    return needed(hook, given) - required


def _of_bindings(hook: Hook, bindings: Sequence[Binding], given: Json) -> set[Right]:
    own = settings.section(given, hook.section)
    plurals = {
        rule["kind"]: rule["plural"]
        for rule in own.get("rules", {}).values()
        if {"kind", "plural"} <= set(rule)
    }
    rights: set[Right] = set()
    for binding in bindings:
        if binding.opportunistic:
            continue
        plural = plurals.get(binding.kind) or plural_of(binding.kind)
        uses = [(verb, group_of(binding.api_version), plural) for verb in ("list", "watch")]
        if not own["dryRun"]:
            uses += _writes(hook, binding, plural, own)
        rights |= {
            Right(*use, namespace) for use in uses for namespace in binding.namespaces or ("",)
        }
    return rights


def _writes(hook: Hook, binding: Binding, plural: str, own: Json) -> Iterator[tuple[str, str, str]]:
    """`get` is for the live check before an act."""
    group, events = group_of(binding.api_version), ("create", "", "events")
    match hook.section, binding.kind:
        case "sidecars", _:
            yield from (("get", "", "pods"), ("patch", "", "pods"), events, _READ_A_JOB)
            for method in own["methods"]:
                if method in _STREAMS:
                    yield from ((verb, "", _STREAMS[method]) for verb in ("get", "create"))
                else:
                    yield "patch", "", "pods/ephemeralcontainers"
        case "punch", _ if not binding.optional:
            yield from (("get", "", "pods"), ("delete", "", "pods"))
        case "punch", _:
            yield from (("get", group, plural), ("patch", group, plural), events)
        case "packages", "Package":
            yield from (("get", group, plural), ("patch", group, f"{plural}/status"), events)
        case "packages", kind if any(feature.kind == kind for feature in FEATURES):
            yield from ((verb, group, plural) for verb in ("get", "create", "patch", "delete"))
        case "proxies", _ if binding.name in WORKLOADS.values() and own["maxRollouts"]:
            yield from (("get", group, plural), ("patch", group, plural), events)


def lacked_by_account(
    api: Api, namespace: str, account: str, rights: Sequence[Right]
) -> list[Right]:
    """Read from the roles, since asking the server about another account is a write."""
    groups = (
        "system:authenticated",
        "system:serviceaccounts",
        f"system:serviceaccounts:{namespace}",
    )
    ours = {
        ("ServiceAccount", namespace, account),
        ("User", "", f"system:serviceaccount:{namespace}:{account}"),
    }
    ours |= {("Group", "", group) for group in groups}
    roles = {
        (kind, role["metadata"].get("namespace", ""), role["metadata"]["name"]): role.get("rules")
        or []
        for kind in ("Role", "ClusterRole")
        for role in api.items(_RBAC, kind)
    }
    grants = []
    for binding in (*api.items(_RBAC, "RoleBinding"), *api.items(_RBAC, "ClusterRoleBinding")):
        where, role = binding["metadata"].get("namespace", ""), binding["roleRef"]
        for subject in binding.get("subjects") or ():
            home = subject.get("namespace", where) if subject["kind"] == "ServiceAccount" else ""
            if (subject["kind"], home, subject["name"]) in ours:
                rules = roles.get(
                    (role["kind"], where if role["kind"] == "Role" else "", role["name"]), []
                )
                grants += [(where, rule) for rule in rules if not rule.get("resourceNames")]
    return [
        r
        for r in rights
        if not any(where in ("", r.namespace) and _allows(rule, r) for where, rule in grants)
    ]


def lacked_by_caller(api: Api, rights: Sequence[Right]) -> list[Right]:
    def allowed(right: Right) -> bool:
        resource, _, subresource = right.resource.partition("/")
        attributes = {**right._asdict(), "resource": resource, "subresource": subresource}
        return live.allowed(api, attributes)

    return [right for right in rights if not allowed(right)]


def _allows(rule: Json, right: Right) -> bool:
    wanted = {"verbs": right.verb, "apiGroups": right.group, "resources": right.resource}
    return all({"*", value} & set(rule.get(key) or ()) for key, value in wanted.items())
