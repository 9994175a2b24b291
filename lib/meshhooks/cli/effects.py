"""The effects of a change that no hook tells of, by the model of traffic."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from meshhooks.cli import traffic
from meshhooks.cli.inputs import Inputs
from meshhooks.cli.settings import Setup
from meshhooks.previews import preview
from meshhooks.previews.change import CommonEffect, Outcome, States
from meshhooks.previews.manifests import Notice
from meshhooks.previews.sources import key_of
from meshhooks.protocol.objects import Ref
from meshhooks.sdk.commands import Effect
from meshhooks.traffic import changes, workloads
from meshhooks.traffic.changes import Change


def added(outcome: Outcome, states: States, setup: Setup, inputs: Inputs) -> Outcome:
    """Add those effects to the hooks' own, and all that changes for the drawing."""
    scope = inputs.namespaces()
    routings = [traffic.routing_of(s, is_cluster=False) for s in (states.before, states.after)]
    old, replaced = traffic.read(states.before, setup), _replaced(states)
    if any(each.pods for here in old.workloads.values() for each in here):
        old = traffic.read(states.before, setup, replaced)
    new = traffic.read(states.after, setup, replaced)
    if unread := sorted({*new.unread, *(kind for _, kind in routings[1].ingress.unread)}):
        kinds = ", ".join(unread)
        inputs.notify(Notice(f"Effects may be missing, since these could not be read: {kinds}."))
    calls = list(changes.of_connections(old, new, scope))
    routes = [c for c in changes.of_routes(*routings) if preview.is_in(scope, c.subject)]

    # A hook has told of a call if it lists such an effect at either end, and if the call would
    # not have changed without its writes.
    told = {(each.kind.name, each.subject.namespace) for each in outcome.effects}
    told |= {
        (changes.UNDECIDED, ns) for word, ns in told if word in (changes.OPENED, changes.CLOSED)
    }
    own = calls
    if any(_is_told(each, told) for each in calls):
        alone = changes.of_connections(old, traffic.read(states.applied, setup, replaced), scope)
        by_hand = {(each.word, each.caller, each.callee) for each in alone}
        own = [c for c in calls if (c.word, c.caller, c.callee) in by_hand or not _is_told(c, told)]
    hosts = {each.what for each in outcome.effects}  # those that a hook has told of
    effects = [*outcome.effects, *map(_of_call, own), *_shifts(routes, hosts)]
    for host, route in sorted(changes.lost_hosts(*routings).items()):
        if host not in hosts and preview.is_in(scope, route):
            effects.append(Effect(CommonEffect.lost, route, host, "no listener takes it"))
    return outcome._replace(effects=effects, changes=[*routes, *calls])


def _replaced(states: States) -> set[tuple[str, str, str]]:
    """Name the workloads that change, whose running pods say nothing of the new ones."""
    known = (*states.before.known(), *states.after.known())
    keys = (key_of(each) for each in known if each["kind"] in workloads.KINDS)
    return {key[1:] for key in keys if states.before.find(key) != states.after.find(key)}


def _is_told(change: Change, told: set[tuple[str, str]]) -> bool:
    return any((change.word, end.namespace) in told for end in (change.caller, change.callee))


def _of_call(change: Change) -> Effect:
    note = f"depends on {'; '.join(change.depends_on)}" if change.depends_on else ""
    what = f"{change.caller} -> {change.callee}, on {change.what}"
    return Effect(CommonEffect[change.word], change.subject, what, note)


def _shifts(routes: Sequence[Change], told: set[str]) -> Iterator[Effect]:
    notes: dict[tuple[Ref, str], list[str]] = defaultdict(list)
    for each in routes:
        if each.word == changes.SHIFTED and each.caller.name not in told:
            notes[each.subject, each.caller.name].append(f"{each.callee} {each.what}")
    for (route, host), note in notes.items():
        yield Effect(CommonEffect.shifted, route, host, ", ".join(note))
