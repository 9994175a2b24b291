"""`meshhooks explain`: the checks that each hook's `decide` made and recorded on one object."""

import re
from datetime import datetime

from meshhooks.cli import display, hooks, preview
from meshhooks.cli.manifests import CLUSTER_SCOPED
from meshhooks.cli.sources import Source, mismatches
from meshhooks.cli.terminal import say
from meshhooks.engine import settings
from meshhooks.engine.hook import Hook
from meshhooks.errors import InputError
from meshhooks.protocol.bindings import Binding, plural_of
from meshhooks.protocol.objects import Json, Ref, group_of

_SHORT_NAMES = {
    "po": "pod",
    "pkg": "package",
    "iop": "istiooperator",
    "io": "istiooperator",
    "cj": "cronjob",
    "deploy": "deployment",
    "sts": "statefulset",
    "ds": "daemonset",
    "ns": "namespace",
    "vs": "virtualservice",
    "se": "serviceentry",
    "netpol": "networkpolicy",
    "ap": "authorizationpolicy",
    "gw": "gateway",
    "svc": "service",
}
# Gateway API, Knative, Volcano and Kruise have kinds of these names too.
_SHARED_KINDS = ("Gateway", "Service", "Job", "Rollout")


def run(target: str, source: Source, given: Json, now: datetime, namespace: str) -> int:
    watching = {}
    for hook in hooks.HOOKS.values():
        hook_settings = settings.section(given, hook.section)
        watching[hook] = [*hook.bindings(hook_settings), *hook.previewed(hook_settings)]
    manifest = _find(
        target,
        source,
        [binding for bindings in watching.values() for binding in bindings],
        namespace,
    )
    meta = manifest["metadata"]
    ref = Ref(manifest["apiVersion"], manifest["kind"], meta.get("namespace", ""), meta["name"])
    say((str(ref), "bold"), f", from {source.title}")

    unseen: dict[str, str] = {}
    watched = False
    for hook, bindings in watching.items():
        objections = {
            binding: mismatches(binding, manifest)
            for binding in bindings
            if binding.kind == ref.kind and _same_group(binding.api_version, ref.api_version)
        }
        if objections and not hooks.is_enabled(hook, given):
            unseen[hook.name] = f"it is switched off; set {hook.section}.enabled to true"
        elif objections and all(objections.values()):
            unseen[hook.name] = _common(
                [each for binding, each in objections.items() if not binding.bookkeeping]
            )
        elif objections:
            watched = True
            _show_checks(hook, ref, source, given, now)
    if unseen:
        say()
        say("The other hooks do not watch it:" if watched else "No hook watches this, because:")
    for name, why in unseen.items():
        say("  ", (name, "bold"), f": {why}.")
    return 0


def _find(target: str, source: Source, bindings: list[Binding], namespace: str) -> Json:
    word, _, name = target.partition("/")
    word, _, qualifier = word.lower().partition(".")
    word = _SHORT_NAMES.get(word, word)
    binding = next((b for b in bindings if word in (b.kind.lower(), plural_of(b.kind))), None)
    if binding is None or not name:
        raise InputError(
            f"cannot explain {target!r}: "
            "write pod/NAME, job/NAME, cronjob/NAME, package/NAME, istiooperator/NAME "
            "or deployment/NAME"
        )
    group = group_of(binding.api_version)
    # As with kubectl, a version may come first, and the start of a group's name is enough.
    asked = re.sub(r"^v\d\w*\.?", "", qualifier)
    if binding.kind in _SHARED_KINDS and not group.startswith(asked):
        raise InputError(
            f"cannot explain {target!r}: the hooks watch only {binding.watch.resource}"
        )
    version = next(
        (v for v in binding.versions if source.served(v, binding.kind)), binding.api_version
    )
    found = source.named(
        Ref(version, binding.kind, "" if binding.kind in CLUSTER_SCOPED else namespace, name)
    )
    if not found:
        kind = "Istio Gateway" if binding.kind == "Gateway" else binding.kind
        raise InputError(
            f"there is no {kind} {name} in "
            f"{f'the namespace {namespace}' if namespace else source.title}"
        )
    if len(found) > 1:
        places = ", ".join(sorted(manifest["metadata"]["namespace"] for manifest in found))
        raise InputError(
            f"{binding.kind} {name} is in several namespaces: choose one of {places} with -n"
        )
    return found[0]


def _same_group(api_version: str, other: str) -> bool:
    return group_of(api_version) == group_of(other)


def _is_same(one: Ref, other: Ref) -> bool:
    namesakes = one.kind == other.kind and one.path == other.path
    return namesakes and _same_group(one.api_version, other.api_version)


def _common(objections: list[list[str]]) -> str:
    """Say why the bindings leave the object out.

    An objection that most bindings share says it best: the pod is finished, or its namespace is
    left out.
    """
    every = [objection for each in objections for objection in each]
    shared = [objection for objection in every if every.count(objection) * 2 > len(objections)]
    return "; ".join(dict.fromkeys(shared or (each[0] for each in objections)))


def _show_checks(hook: Hook, ref: Ref, source: Source, given: Json, now: datetime) -> None:
    forecast = ref.kind in [
        each.kind for each in hook.previewed(settings.section(given, hook.section))
    ]
    view = preview.look_closely(hook, source, given, ref.namespace, forecast=forecast)
    seen = preview.decide(hook, view, given, now)
    cases = [
        case
        for case in seen.cases
        if any(_is_same(other, ref) for other in (case.subject, *case.related))
    ]
    cases.sort(key=lambda case: not _is_same(case.subject, ref))
    say()
    say((hook.name, "bold"))
    for _, finding in seen.view.gaps:
        display.show_finding(finding, "  ")
    if not cases and seen.view.results is not None:
        say("  It sees this object, but nothing that it decides is about it.")
    for case in cases:
        if not _is_same(case.subject, ref):
            say(f"  It goes with {case.subject}:")
        for question, answer in case.checks:
            say("  ", ("yes  ", "green") if answer else ("no   ", "yellow"), question)
        say("  ", ("Verdict: ", "bold"), f"{case.verdict}.")
        display.show_consequences(case, source)
