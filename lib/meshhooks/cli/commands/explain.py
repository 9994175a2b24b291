"""`meshhooks explain`: the checks that each hook's `decide` made and recorded on one object."""

import json
import re
from argparse import Namespace
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from meshhooks.cli.commands import explain_reason, explain_url
from meshhooks.cli.inputs import Inputs
from meshhooks.cli.output import display
from meshhooks.cli.output.terminal import say
from meshhooks.cli.settings import Setup
from meshhooks.errors import InputError
from meshhooks.previews import hooks, preview
from meshhooks.previews.manifests import CLUSTER_SCOPED
from meshhooks.previews.sources import Key, Source, key_of, mismatches, selects
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Json, Ref, group_of
from meshhooks.sdk import clock
from meshhooks.sdk.case import Decision
from meshhooks.sdk.findings import Finding
from meshhooks.sdk.hook import Hook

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


class _Opinion(NamedTuple):
    """What one hook makes of the object."""

    hook: Hook
    gaps: list[Finding]
    cases: list[Decision]  # its own first, then those of the objects that it goes with
    has_run: bool


def run(args: Namespace) -> int:
    if "://" in args.object:
        return explain_url.run(args)
    if args.object.startswith(explain_reason.PREFIX):
        return explain_reason.run(args)
    return _explain_object(args)


def _explain_object(args: Namespace) -> int:
    inputs, now = Inputs(args), clock.now(args.now)
    setup, source, namespace = inputs.setup(), inputs.source(), inputs.namespace()
    target, raw_settings, watching = args.object, setup.raw_settings, {}
    for hook in setup.hooks.values():
        hook_settings = hook.settings(raw_settings)
        watching[hook] = [*hook.bindings(hook_settings), *hook.previewed(hook_settings)]
    manifest = _find(target, source, [each for own in watching.values() for each in own], namespace)
    meta = manifest["metadata"]
    ref = Ref(manifest["apiVersion"], manifest["kind"], meta.get("namespace", ""), meta["name"])

    opinions, unseen = [], {}
    for hook, bindings in watching.items():
        of_its_kind = [
            binding
            for binding in bindings
            if binding.kind == ref.kind and group_of(binding.api_version) == key_of(manifest).group
        ]
        if not of_its_kind:
            continue
        if not hooks.is_enabled(hook, raw_settings):
            unseen[hook.name] = f"it is switched off; set {hooks.switch_of(hook)} to true"
        elif any(selects(binding, manifest) for binding in of_its_kind):
            opinions.append(_ask(hook, ref, source, raw_settings, now))
        else:
            ways_in = [binding for binding in of_its_kind if not binding.bookkeeping]
            unseen[hook.name] = _common([mismatches(binding, manifest) for binding in ways_in])

    if args.output == "json":
        answer = {**_named(ref), "settings": setup.origin, "notWatched": unseen}
        answer["decisions"] = [each for opinion in opinions for each in _as_json(opinion)]
        print(json.dumps(answer, indent=2))
        return 0
    say((str(ref), "bold"), f", from {source.title}")
    say(f"Settings: {setup.origin}")
    for opinion in opinions:
        _show(opinion, ref, source)
    if any(_has_policies(each, watching[each.hook]) for each in opinions):
        _show_connections(ref.namespace, source, setup, now)
    if unseen:
        say()
        say("The other hooks do not watch it:" if opinions else "No hook watches this, because:")
    for name, why in unseen.items():
        say("  ", (name, "bold"), f": {why}.")
    return 0


def _find(target: str, source: Source, bindings: list[Binding], namespace: str) -> Json:
    word, _, name = target.partition("/")
    word, _, qualifier = word.lower().partition(".")
    word = _SHORT_NAMES.get(word, word)
    binding = next((b for b in bindings if word in (b.kind.lower(), b.watch.resource)), None)
    if binding is None or not name:
        fix = "write pod/NAME, or the like for another kind that a hook watches"
        raise InputError(f"cannot explain {target!r}: {fix}")
    group = group_of(binding.api_version)
    # As with kubectl, a version may come first, and the start of a group's name is enough.
    asked = re.sub(r"^v\d\w*\.?", "", qualifier)
    if binding.kind in _SHARED_KINDS and not group.startswith(asked):
        raise InputError(
            f"cannot explain {target!r}: the hooks watch only {binding.watch.qualified}"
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


def _common(objections: list[list[str]]) -> str:
    """Say why the bindings leave the object out.

    An objection that most bindings share says it best: the pod is finished, or its namespace is
    left out.
    """
    every = [objection for each in objections for objection in each]
    shared = [objection for objection in every if every.count(objection) * 2 > len(objections)]
    return "; ".join(dict.fromkeys(shared or (each[0] for each in objections)))


def _ask(hook: Hook, ref: Ref, source: Source, raw_settings: Json, now: datetime) -> _Opinion:
    previewed = hook.previewed(hook.settings(raw_settings))
    # A local one is read only for its own objects' sake. The others bear on any decision.
    forecast = any(binding.kind == ref.kind or not binding.local for binding in previewed)
    view = preview.look_within(hook, source, raw_settings, ref.namespace, forecast=forecast)
    key, cases = Key.of(ref), preview.decide(hook, view, raw_settings, now).cases
    own = [case for case in cases if Key.of(case.subject) == key]
    others = [case for case in cases if case not in own and key in map(Key.of, case.related)]
    gaps = [finding for _, finding in view.gaps]
    return _Opinion(hook, gaps, [*own, *others], view.results is not None)


def _show(opinion: _Opinion, ref: Ref, source: Source) -> None:
    say()
    say((opinion.hook.name, "bold"))
    for finding in opinion.gaps:
        say("  ", *display.finding(finding))
    if opinion.has_run and not opinion.cases:
        say("  It sees this object, but nothing that it decides is about it.")
    for case in opinion.cases:
        if Key.of(case.subject) != Key.of(ref):
            say(f"  It goes with {case.subject}:")
        for check in case.checks:
            answer = ("yes", "green") if check.holds else ("no", "yellow")
            because = f" ({check.because})" if check.because else ""
            say(f"  {check.statement}: ", answer, because)
        say("  ", ("Verdict: ", "bold"), f"{case.verdict}.")
        display.show(display.consequences(case, source, everything=False))


def _has_policies(opinion: _Opinion, bindings: list[Binding]) -> bool:
    """Say whether a hook decides on the object or on its owner, and writes policies."""
    kinds = {each.kind for each in bindings if each.writes and not each.opportunistic}
    return bool(opinion.cases) and not kinds.isdisjoint(("NetworkPolicy", "AuthorizationPolicy"))


def _show_connections(namespace: str, source: Source, setup: Setup, now: datetime) -> None:
    from meshhooks.cli import traffic
    from meshhooks.cli.output import connections

    say()
    say((f"Connections of {namespace}", "bold"), ", once the hooks have done their work")
    for line in connections.table(traffic.at_rest(source, setup, now), namespace):
        say("  ", line)


def _as_json(opinion: _Opinion) -> Iterator[Json]:
    hook = opinion.hook.name
    if opinion.gaps:
        findings = [finding._asdict() for finding in opinion.gaps]
        yield {"hook": hook, "checks": [], "findings": findings}
    for case in opinion.cases:
        yield {
            "hook": hook,
            **_named(case.subject),
            "checks": [
                {"statement": check.statement, "holds": check.holds, "evidence": check.because}
                for check in case.checks
            ],
            "verdict": case.verdict,
            "findings": [finding._asdict() for finding in case.findings],
            "operations": [write.operation for write in case.writes],
            "stops": [
                {"container": stop.container, "method": stop.methods[0].type} for stop in case.stops
            ],
        }


def _named(ref: Ref) -> Json:
    return {"kind": ref.kind, "namespace": ref.namespace, "name": ref.name}
