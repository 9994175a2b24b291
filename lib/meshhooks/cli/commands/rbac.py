"""`meshhooks rbac`: the rules that some hooks need, as the chart's values or as roles."""

from argparse import Namespace
from collections.abc import Iterable

from meshhooks import documents
from meshhooks.cli import rights
from meshhooks.cli.inputs import Inputs
from meshhooks.cli.output.terminal import warn
from meshhooks.engine.rights import Right, declares
from meshhooks.protocol.objects import Json, printable


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    setup = inputs.named_setup() or inputs.loader.defaults()
    hooks = setup.chosen(args.hook)
    for hook in hooks:
        bindings = hook.bindings(hook.settings(setup.raw_settings))
        if bindings and not declares(bindings):
            warn(f"no binding of {hook.name} has `writes`, so only its watches are listed")
    needed = {right for hook in hooks for right in rights.needed(hook, setup.raw_settings)}
    print(f"# The rights of {printable(', '.join(hook.name for hook in hooks)) or 'no hook'}.")
    print(f"# Settings: {printable(setup.origin)}")
    if args.output == "values":
        print(documents.as_yaml({"rbac": {"extraRules": extra_rules(needed)}}), end="")
    else:
        print("# To be paused, hooks also list and watch the ConfigMaps of their own namespace.")
        print(documents.as_yaml(*(_role(*pair) for pair in _by_namespace(needed).items())), end="")
    return 0


def extra_rules(needed: Iterable[Right]) -> list[Json]:
    """Write rights as the chart's `rbac.extraRules`."""
    return [
        {**rule, "namespaces": [namespace]} if namespace else rule
        for namespace, rules in _by_namespace(needed).items()
        for rule in rules
    ]


def _by_namespace(needed: Iterable[Right]) -> dict[str, list[Json]]:
    verbs: dict[tuple[str, str, str], list[str]] = {}
    for verb, group, resource, namespace in sorted(needed):
        verbs.setdefault((namespace, group, resource), []).append(verb)
    found: dict[str, list[Json]] = {}
    for (namespace, group, resource), listed in sorted(verbs.items()):
        rule = {"apiGroups": [group], "resources": [resource], "verbs": listed}
        found.setdefault(namespace, []).append(rule)
    return found


def _role(namespace: str, rules: list[Json]) -> Json:
    return {
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "Role" if namespace else "ClusterRole",
        "metadata": {"name": "meshhooks", **({"namespace": namespace} if namespace else {})},
        "rules": rules,
    }
