"""The chart's table of rights and the docs' page of them, from the hooks' own declarations.

Helm cannot run a hook. So each hook is asked here what it needs with and without each feature, and
the chart only says which features are on. A name with an @ is for the chart to fill in.
"""

from collections.abc import Iterator
from typing import NamedTuple

from meshhooks.cli.commands import doctor
from meshhooks.cli.commands.rbac import extra_rules
from meshhooks.cli.rights import needed
from meshhooks.engine.rights import Right, to_read
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol.bindings import plural_of
from meshhooks.protocol.objects import Json, group_of
from meshhooks.punch.watch import BUILT_IN
from meshhooks.sdk.settings import merged
from meshhooks.traffic import egress, ingress, mesh

_COVERED = {"namespaces": {"include": ["@covered"]}}
_PLACES = {
    "": "everywhere",
    "@covered": "covered",
    "@istio": "everywhere*",
    "@resources": "the rule's `namespace`*",
    "@pods": "the rule's `podNamespace`*",
}
_RULE = {
    "apiVersion": "@group/v1",
    "kind": "Kind",
    "plural": "@plural",
    "namespace": "@resources",
    "stuck": "stuck",
    "podNamespace": "@pods",
    "podLabels": {},
}
_ANY = ["0.0.0.0/0"]
_WAY_OUT = {"namespace": "egress", "name": "egress"}
_POLICIES = {"enabled": True, "networkPolicies": False, "authorizationPolicies": False}
_POLICIES |= {"kubeApiCIDRs": _ANY, "nodeCIDRs": _ANY}

_INTRODUCTION = """# The rights of each hook

<!-- `make generate` writes this page from the hooks' declarations. -->

The chart grants exactly these, for the hooks and features that the settings switch on.
Every hook also lists and watches the ConfigMaps of the release's
namespace, to see a pause. Under `dryRun` a hook gets only `list` and `watch`.
[Rights and tenants](../concepts/security.md) says what they allow.

A right holds everywhere, unless a place follows it. Covered means the hook's
`namespaces.include`, or everywhere if that is empty.
A star means that `rbac.istioNamespacesOnly` limits the right to Istio's namespaces. Without it, a
built-in punch rule has its rights everywhere.
"""


class Feature(NamedTuple):
    when: str
    settings: Json
    upon: str = "always"  # the feature that it adds to
    beside: tuple[str, ...] = ()  # others that are on whenever it is


FEATURES = {
    "stop_sidecars": {
        "always": Feature("always", {**_COVERED, "methods": []}),
        **{
            method: Feature(f"with the method `{method}`", {"methods": [method]})
            for method in ("exec", "signal", "http", "ephemeral")
        },
    },
    "punch_operator": {
        "always": Feature("always", {"rules": {name: {"enabled": False} for name in BUILT_IN}}),
        "rule": Feature("for each rule", {"rules": {"rule": _RULE}}),
    },
    "expose_packages": {
        "always": Feature("always", {}),
        "gatewayApi": Feature("with Gateway API", {"gateways": {"tenant": {"api": "both"}}}),
        "exportTo": Feature(
            "with `exportTo.serviceEntries`", {"exportTo": {"serviceEntries": ["."]}}
        ),
        "login": Feature("with a login", {"gateways": {"tenant": {"login": {"provider": "a"}}}}),
        "monitors": Feature("with monitors", {"monitors": {"enabled": True}}),
        "egress": Feature("with egress", {"egress": {"waypoint": _WAY_OUT}}),
        "egressGateway": Feature(
            "with `egress.gateway`", {"egress": {"gateway": _WAY_OUT}}, "egress"
        ),
        "policies": Feature("with policies", {"policies": _POLICIES}),
        **{
            key: Feature(f"with `{key}`", {"policies": {key: True}}, "policies")
            for key in ("networkPolicies", "authorizationPolicies")
        },
        **{
            key: Feature(f"with policies and no `{key}`", {"policies": {key: []}}, "policies")
            for key in ("kubeApiCIDRs", "nodeCIDRs")
        },
    },
    "refresh_proxies": {
        "always": Feature("always", {**_COVERED, "istioNamespaces": ["@istio"], "maxRollouts": 0}),
        "rolls": Feature("unless `maxRollouts` is 0", {"maxRollouts": 1}),
        "ambient": Feature("with `rollIntoAmbient`", {"rollIntoAmbient": True}),
        "moves": Feature(
            "with `rollIntoAmbient`, unless `maxRollouts` is 0",
            {"rollIntoAmbient": True, "maxRollouts": 1},
            "ambient",
            ("rolls",),
        ),
    },
}


def table() -> Json:
    """By hook and feature, the rules for a dry run and for a real one. Also the reader's."""
    hooks = {
        hook: {
            name: {
                "dryRun": extra_rules(_added(hook, name, dry_run=True)),
                "live": extra_rules(_added(hook, name, dry_run=False)),
            }
            for name in features
        }
        for hook, features in FEATURES.items()
    }
    return {"hooks": hooks, "reader": extra_rules(_of_reader())}


def page() -> Iterator[str]:
    yield _INTRODUCTION
    for hook, features in FEATURES.items():
        yield f"\n## {hook}\n"
        for name, feature in features.items():
            if rows := _rows(hook, name):
                yield f"\n**{feature.when[0].upper()}{feature.when[1:]}:**\n\n"
            for (verbs, where), resources in rows.items():
                place = "" if where == "everywhere" else f" ({where})"
                yield f"- {', '.join(resources)}: {verbs}{place}\n"


def _rows(hook: str, name: str) -> dict[tuple[str, str], list[str]]:
    """The resources that a feature adds, by their verbs and their place."""
    rows: dict[tuple[str, str], list[str]] = {}
    for rule in extra_rules(_added(hook, name, dry_run=False)):
        [group], [plural] = rule["apiGroups"], rule["resources"]
        [place] = rule.get("namespaces", [""])
        resource = f"`{plural}.{group}`" if group else f"`{plural}`"
        row = ", ".join(rule["verbs"]), _PLACES.get(place, f"`{place}`")
        rows.setdefault(row, []).append("the rule's kind" if plural == "@plural" else resource)
    return rows


def _needed(hook: str, name: str, *, dry_run: bool) -> set[Right]:
    features, own = FEATURES[hook], {}
    for each in ("always", features[name].upon, name):
        own = merged(own, features[each].settings)
    return needed(HOOKS[hook], {HOOKS[hook].section: own, "dryRun": dry_run})


def _added(hook: str, name: str, *, dry_run: bool) -> set[Right]:
    rights = _needed(hook, name, dry_run=dry_run)
    if name == "always":
        return rights
    feature = FEATURES[hook][name]
    bases = (_needed(hook, each, dry_run=dry_run) for each in (feature.upon, *feature.beside))
    return rights.difference(*bases)


def _of_reader() -> set[Right]:
    rights = {
        right
        for hook, features in FEATURES.items()
        for name in features
        for right in _needed(hook, name, dry_run=True)
    }
    for hook in HOOKS.values():
        rights.update(*map(to_read, hook.bindings(hook.settings({}))))
        for feature in FEATURES[hook.name].values():
            own = hook.settings({hook.section: feature.settings})
            rights.update(*map(to_read, hook.previewed(own)))
    kinds = {(right.group, right.resource) for right in rights if right.resource != "@plural"}
    kinds |= {(group, plural_of(kind)) for group, kind in (*ingress.KINDS, *egress.KINDS)}
    kinds |= {(group_of(version), plural_of(kind)) for kind, version in mesh.KINDS.items()}
    return {Right(verb, *kind, "") for kind in (*kinds, *doctor.READS) for verb in ("get", "list")}
