"""A plan, followed until nothing more would happen.

Only the hooks that settle are run again. The others wait for pods and for time.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from meshhooks.previews import preview
from meshhooks.previews.overlay import Overlay
from meshhooks.previews.preview import Preview
from meshhooks.previews.simulation import MAX_RUNS, Simulation
from meshhooks.previews.sources import Key, Source, key_of
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref, dig, group_of
from meshhooks.sdk import clock
from meshhooks.sdk.case import Decision
from meshhooks.sdk.commands import Comparison, Effect, Effects
from meshhooks.sdk.findings import CommonReason, Finding
from meshhooks.sdk.hook import Hook
from meshhooks.sdk.steps import Write

if TYPE_CHECKING:
    from meshhooks.traffic.changes import Change

_NEVER_SETTLES = CommonReason.NeverSettles(
    f"It would still be written to after {MAX_RUNS} runs, so the effects are unsure. Report this."
)


class CommonEffect(Effects):
    """Those that the model of traffic finds, whichever hooks run."""

    lost = "Hosts lost", "red"
    closed = "Connections closed", "red", "lost"
    opened = "Connections opened", "green"
    undecided = "Connections that may open or close", "yellow", "lost", "closed", "opened"
    shifted = "Hosts whose backends or weights change", "yellow"


class States(NamedTuple):
    before: Overlay
    applied: Overlay  # with the change, and with all that the hooks had made before it
    after: Overlay


class LaterWrite(NamedTuple):
    """A write of a run after the first."""

    hook: str
    subject: Ref
    write: Write


class Outcome(NamedTuple):
    previews: list[Preview]  # the first run
    source: Source | None  # as that run sees it
    effects: Sequence[Effect] = ()
    later: Sequence[LaterWrite] = ()
    older_findings: int = 0  # those that the change has nothing to do with, and that are left out
    states: States | None = None  # of a change
    changes: Sequence["Change"] = ()  # by the model of traffic, to be drawn

    def narrowed(self, keeps: Callable[[Ref], bool]) -> "Outcome":
        """Leave out all that is about other objects. A pause is about them all."""

        def is_kept(case: Decision) -> bool:
            reasons = [finding.reason for finding in case.findings]
            return keeps(case.subject) or CommonReason.Paused.name in reasons

        previews = [
            each._replace(cases=list(filter(is_kept, each.cases))) for each in self.previews
        ]
        return self._replace(
            previews=previews,
            effects=[each for each in self.effects if keeps(each.subject)],
            changes=[each for each in self.changes if keeps(each.subject)],
            later=[each for each in self.later if keeps(each.subject)],
        )


class Planner(NamedTuple):
    hooks: Sequence[Hook]
    raw_settings: Json
    now: datetime
    namespaces: tuple[str, ...] = ()  # none means all
    forecast: bool = True

    def of_state(self, source: Source) -> Outcome:
        """Say what the hooks would do to these objects as they are."""
        world = Overlay(source)
        # An overlay keeps what it lists, which is too much for the pods of a large cluster.
        first = [self._run(hook, world if hook.settles else source) for hook in self.hooks]
        return self._outcome(first, first, world, self._follow(world.fork(), first))

    def at_rest(self, source: Source) -> Overlay:
        """Return the objects as they are once the hooks that settle have done their work."""
        world, everywhere = Overlay(source), self._replace(namespaces=(), forecast=False)
        for hook in (each for each in self.hooks if each.settles):
            everywhere._settled(world, everywhere._run(hook, world))
        return world

    def of_change(
        self, under: Source, base: Sequence[Json], files: Sequence[Json], *, prune: bool
    ) -> Outcome:
        """Say what would follow from applying `files`, where the manifests of `base` are in force.

        To `prune` is to delete those of them that the files lack.
        """
        world, made = Overlay(under), []
        before = self._run_all(world)  # which also lists what a manifest may replace
        if base:
            self._lay(world, base)
            made = _writes(
                run for runs in self._follow(world, self._run_all(world)) for run in runs
            )
            before = self._run_all(world)
        start, applied = world.fork(), world.fork()
        if prune:
            pruned = set(map(key_of, base)) - set(map(key_of, files))
            _delete(world, pruned, made)
            for key in pruned:
                applied.remove(key)
        changed = self._lay(world, files)
        for manifest in filter(None, map(world.find, changed)):
            applied.put(manifest)
        first, end = self._run_all(world), world.fork()
        followed = self._follow(end, first)

        # What passes on the way, such as a conflict over a host that is being freed, is left out.
        lasting = [
            _with_findings(each, runs[-1]) for each, runs in zip(first, followed, strict=True)
        ]
        news = [_news(each, old, changed) for each, old in zip(lasting, before, strict=True)]
        older = sum(len(each.findings) for each in lasting) - sum(len(e.findings) for e in news)
        outcome = self._outcome(before, news, world, followed)
        return outcome._replace(older_findings=older, states=States(start, applied, end))

    def _run(self, hook: Hook, source: Source) -> Preview:
        asked = [hook], source, self.raw_settings, self.now, self.namespaces
        return preview.of(*asked, forecast=self.forecast)[0]

    def _run_all(self, source: Source) -> list[Preview]:
        return [self._run(hook, source) for hook in self.hooks]

    def _lay(self, world: Overlay, manifests: Sequence[Json]) -> set[Key]:
        """Apply manifests, and name the objects that change."""
        # Where no hook writes a kind's status, the cluster's defaults would pass for an edit.
        bindings = (each for h in self.hooks for each in h.bindings(h.settings(self.raw_settings)))
        kinds = {each.kind for each in bindings if "status" in (each.writes or ())}
        return {key_of(m) for m in manifests if world.lay(m, counts_edits=m["kind"] in kinds)}

    def _follow(self, world: Overlay, first: Sequence[Preview]) -> list[list[Preview]]:
        """Give each hook's runs. Those that settle write into `world`, in every namespace."""
        return [self._settled(world, each) if each.hook.settles else [each] for each in first]

    def _settled(self, world: Overlay, first: Preview) -> list[Preview]:
        everywhere, known = self._replace(namespaces=()), [] if self.namespaces else [first]
        return Simulation(clock.stamp(self.now), world).until_quiet(
            lambda: known.pop() if known else everywhere._run(first.hook, world)
        )

    def _outcome(
        self,
        before: list[Preview],
        shown: list[Preview],
        source: Source,
        followed: list[list[Preview]],
    ) -> Outcome:
        previews: list[Preview] = []
        effects: list[Effect] = []
        for start, each, runs in zip(before, shown, followed, strict=True):
            hook, busy = each.hook, {case.subject for case in each.cases if case.busy}
            if each.view.results is not None:
                states = start.snapshots, runs[-1].snapshots, hook.settings(self.raw_settings)
                effects += hook.effects(Comparison(*states, self.now, each.findings, busy))
            previews.append(_with_restless(each, runs[-1]) if hook.settles else each)
        later = _writes(run for runs in followed for run in runs[1:])
        outcome = Outcome(previews, source, effects, later)
        return outcome.narrowed(partial(preview.is_in, self.namespaces))


def _delete(world: Overlay, keys: set[Key], made: Sequence[LaterWrite]) -> None:
    """Delete objects, and as Kubernetes would, what they own.

    What a hook has made for a manifest has no owner reference, since a manifest has no UID.
    """
    owned: dict[Key, list[Key]] = defaultdict(list)
    for _, subject, write in made:
        if operations.created(write.operation):
            owned[Key.of(subject)].append(Key.of(write.target))
    for manifest in world.known():
        key, owners = key_of(manifest), dig(manifest, "metadata", "ownerReferences")
        for owner in owners if isinstance(owners, list) else ():
            group, kind, name = (str(dig(owner, part)) for part in ("apiVersion", "kind", "name"))
            owned[Key(group_of(group), kind, key.namespace, name)].append(key)
    doomed = list(keys)
    while doomed:
        world.remove(key := doomed.pop())
        doomed += owned.pop(key, ())


def _writes(runs: Iterable[Preview]) -> list[LaterWrite]:
    cases = ((run.hook.name, case) for run in runs for case in run.cases)
    return [LaterWrite(hook, case.subject, write) for hook, case in cases for write in case.writes]


def _revised(run: Preview, findings_of: Callable[[Key, Decision], Iterable[Finding]]) -> Preview:
    cases = [c._replace(findings=tuple(findings_of(Key.of(c.subject), c))) for c in run.cases]
    return run._replace(cases=cases)


def _with_findings(run: Preview, last: Preview) -> Preview:
    if last is run:
        return run
    found = {Key.of(case.subject): case.findings for case in last.cases}
    return _revised(run, lambda key, case: found.get(key, case.findings))


def _news(run: Preview, before: Preview, changed: set[Key]) -> Preview:
    # Both runs have the new settings, so what those cause is in both.
    always = run.hook.marked("settings")
    known = {(Key.of(ref), each) for ref, each in before.findings if each.reason not in always}
    return _revised(
        run, lambda key, case: (f for f in case.findings if key in changed or (key, f) not in known)
    )


def _with_restless(run: Preview, last: Preview) -> Preview:
    restless = {Key.of(case.subject) for case in last.cases if case.writes}
    return _revised(run, lambda key, case: (*case.findings, *[_NEVER_SETTLES] * (key in restless)))
