"""The rights that the hooks need under some settings, and those that RBAC gives an account."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from meshhooks.cluster import live
from meshhooks.cluster.api import Api
from meshhooks.engine import rights
from meshhooks.engine.rights import Right
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Json
from meshhooks.sdk.hook import Hook

_RBAC = "rbac.authorization.k8s.io/v1"


class Grant(NamedTuple):
    """One rule that binds an account."""

    namespace: str  # empty for the whole cluster
    rule: Json
    is_direct: bool  # and not through a group, as every account has it


def watched(hook: Hook, raw_settings: Json) -> list[Binding]:
    """List the bindings that a hook asks rights for."""
    return [each for each in hook.bindings(hook.settings(raw_settings)) if not each.opportunistic]


def needed(hook: Hook, raw_settings: Json) -> set[Right]:
    """Return every right that a hook uses under these settings."""
    bindings, dry_run = watched(hook, raw_settings), hook.settings(raw_settings)["dryRun"]
    found = _of(bindings, dry_run=dry_run)
    return found if dry_run else found.union(*map(rights.to_look_up, bindings))


def dispensable(hook: Hook, raw_settings: Json) -> set[Right]:
    """Return the rights that the hook runs without: those that only feed checks, and lookups."""
    essential = [each for each in watched(hook, raw_settings) if not each.only_feeds_checks]
    return needed(hook, raw_settings) - _of(
        essential, dry_run=hook.settings(raw_settings)["dryRun"]
    )


def _of(bindings: Iterable[Binding], *, dry_run: bool) -> set[Right]:
    found = set()
    for binding in bindings:
        found |= rights.to_read(binding)
        if not dry_run:
            found |= rights.to_write(binding)
    return found


def grants_of(api: Api, namespace: str, account: str) -> list[Grant]:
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
                plain = (rule for rule in rules if not rule.get("resourceNames"))
                grants += [Grant(where, rule, subject["kind"] != "Group") for rule in plain]
    return grants


def lacked(grants: Sequence[Grant], wanted: Iterable[Right]) -> list[Right]:
    """List the rights that no grant gives."""

    def gives(grant: Grant, right: Right) -> bool:
        return grant.namespace in ("", right.namespace) and _allows(grant.rule, right)

    return sorted(right for right in wanted if not any(gives(each, right) for each in grants))


def spare(grants: Sequence[Grant], wanted: Iterable[Right]) -> list[Right]:
    """List what an account was given and has no use for, in any namespace."""
    uses = {right._replace(namespace="") for right in wanted}
    raw_settings = {
        Right(verb, group, resource, namespace)
        for namespace, rule, is_direct in grants
        if is_direct
        for verb, group, resource in product(
            rule["verbs"], rule.get("apiGroups", ()), rule.get("resources", ())
        )
    }
    return sorted(right for right in raw_settings if right._replace(namespace="") not in uses)


def lacked_by_caller(api: Api, wanted: Sequence[Right]) -> list[Right]:
    def allowed(right: Right) -> bool:
        resource, _, subresource = right.resource.partition("/")
        attributes = {**right._asdict(), "resource": resource, "subresource": subresource}
        return live.allowed(api, attributes)

    return [right for right in wanted if not allowed(right)]


def _allows(rule: Json, right: Right) -> bool:
    wanted = {"verbs": right.verb, "apiGroups": right.group, "resources": right.resource}
    return all({"*", value} & set(rule.get(key) or ()) for key, value in wanted.items())
