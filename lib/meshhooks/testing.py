"""For the tests of a hook: objects in, decisions out, through its real selectors and filters."""

import sys
from collections.abc import Iterable
from os import PathLike
from typing import NamedTuple

from meshhooks.engine import flow
from meshhooks.engine.cache import RunCache
from meshhooks.engine.settings import checked
from meshhooks.previews import manifests, preview
from meshhooks.previews.hooks import HOOKS
from meshhooks.previews.simulation import MAX_RUNS, AnyRun, Simulation, writes_of
from meshhooks.previews.sources import Files
from meshhooks.protocol import operations
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json
from meshhooks.protocol.operations import Operation
from meshhooks.sdk import clock
from meshhooks.sdk.findings import Finding
from meshhooks.sdk.hook import Hook

__all__ = ["Cluster", "Run", "plan", "settle"]

Objects = Iterable[Json] | str | PathLike[str]


class Run:
    """What one run of a hook decided."""

    def __init__(self, run: flow.Run):
        self.cases, self.gauges = run
        self.operations: list[Operation] = writes_of(self)
        self.findings: list[Finding] = [each for case in self.cases for each in case.findings]
        self.reasons = [finding.reason for finding in self.findings]

    def message(self, reason: str) -> str:
        """Join the messages of the findings with this reason."""
        return " ".join(each.message for each in self.findings if each.reason == reason)

    def created(self, kind: str) -> list[Json]:
        """List the objects of this kind that it creates."""
        manifests = map(operations.created, self.operations)
        return [each for each in manifests if each and each["kind"] == kind]

    @property
    def deleted(self) -> list[str]:
        """The names of the objects that it deletes."""
        return [ref.name for ref in map(operations.deleted, self.operations) if ref]

    def gauge(self, name: str, /, **labels: str) -> float:
        """Sum the series of a gauge that have these labels."""
        return sum(
            value
            for (each, has), value in self.gauges.items()
            if each == name and labels.items() <= set(has)
        )


class Cluster(Simulation):
    """A simulated cluster, on which hooks run as under the runtime: with live checks and limits."""

    def __init__(self, objects: Objects = (), *, now: str):
        super().__init__(now)
        self._caches: dict[str, RunCache] = {}
        for manifest in _read(objects):
            self.apply(manifest)

    def run(self, hook: Hook, settings: Json | None = None, kill_after: int | None = None) -> Run:
        """Run a hook once, and apply its operations: all, or so many before the runtime dies."""
        run = self._decide(hook, _checked(hook, settings))
        for operation in run.operations[:kill_after]:
            self.write(operation)
        if kill_after is not None:
            self.restart()
        return run

    def settle(self, hook: Hook, settings: Json | None = None, pause: float = 0) -> list[Run]:
        """Run a hook every `pause` seconds, until it writes nothing. Return all the runs."""
        raw_settings = _checked(hook, settings)
        return _ended(hook, self.until_quiet(lambda: self._decide(hook, raw_settings), pause))

    def restart(self) -> None:
        """Restart the runtime, which loses its run cache and lists every kind anew."""
        self._caches = {}
        self.catch_up()

    def _decide(self, hook: Hook, raw_settings: Json) -> Run:
        cache = self._caches.setdefault(hook.name, RunCache())
        view = preview.look(hook, self.watched(), raw_settings)
        snapshots = _snapshots(hook, raw_settings, view, cache.get("notes"))
        run = flow.run(
            hook,
            snapshots,
            hook.settings(raw_settings),
            clock.now(self.now),
            cache=cache,
            connect=lambda: self,
            read=self.get,
        )
        cache.save()
        return _without_exceptions(hook, run)


class Settled(NamedTuple):
    """Where a hook has come to rest."""

    objects: list[Json]  # as they are then, less the Events
    operations: list[Json]  # of all runs, in order
    findings: list[Json]  # of the last run, as in `plan`
    events: list[Json]


def plan(hook: Hook, objects: Objects, *, now: str, settings: Json | None = None) -> Json:
    """Return one run's operations, stops and findings, for these objects or this file or folder."""
    raw_settings = _checked(hook, settings)
    return preview.as_json(preview.of([hook], Files(_read(objects)), raw_settings, clock.now(now)))


def settle(hook: Hook, objects: Objects, *, now: str, settings: Json | None = None) -> Settled:
    """Run a hook and apply its operations, again and again, until it writes nothing more.

    It fails the test on an exception, an unknown binding, a refused write, or writes with no end.
    No other controller runs: a deleted pod is not replaced, and no sidecar ends.
    """
    raw_settings, cluster = _checked(hook, settings), Cluster(objects, now=now)
    hook_settings = hook.settings(raw_settings)

    def decide() -> preview.Preview:
        for operation, cause in cluster.failed:
            raise AssertionError(f"the API server would refuse {operation}: {cause}")
        view = preview.look(hook, cluster.world, raw_settings)
        snapshots = _snapshots(hook, raw_settings, view)
        run = flow.run(hook, snapshots, hook_settings, clock.now(now), read=view.read, preview=True)
        for case in _without_exceptions(hook, run).cases:
            for result in case.results:
                if result.state == "refused":
                    raise AssertionError(result.cause)
        return preview.Preview(hook, view, run.reports, hook_settings["dryRun"])

    runs = _ended(hook, cluster.until_quiet(decide))
    sent = [dict(operation) for run in runs for operation in writes_of(run)]
    findings = preview.as_json(runs[-1:])["findings"]
    return Settled(cluster.objects(), sent, findings, cluster.objects("Event"))


def _snapshots(
    hook: Hook, raw_settings: Json, view: preview.View, notes: dict[str, str] | None = None
) -> Snapshots:
    hook_settings = hook.settings(raw_settings)
    names = [
        binding.name for binding in (*hook.bindings(hook_settings), *hook.previewed(hook_settings))
    ]

    class Strict(Snapshots):
        def __getitem__(self, name: str) -> list[Json]:
            if name not in names:
                raise AssertionError(f"there is no binding {name!r}: use one of {names}")
            return self.get(name)

    return Strict(view.results or {}, notes=notes)


def _without_exceptions(hook: Hook, run: flow.Run) -> Run:
    for report in run.reports:
        if report.traceback:
            raise AssertionError(f"{hook.name} failed on {report.subject}:\n{report.traceback}")
    return Run(run)


def _ended(hook: Hook, runs: list[AnyRun]) -> list[AnyRun]:
    if left := writes_of(runs[-1]):
        raise AssertionError(f"{hook.name} still writes after {MAX_RUNS} runs: {left[-1]}")
    return runs


def _checked(hook: Hook, settings: Json | None) -> Json:
    return checked(settings or {}, "settings", [*HOOKS.values(), hook])


def _read(objects: Objects) -> Iterable[Json]:
    if not isinstance(objects, str | PathLike):
        return objects
    found = manifests.read([str(objects)], "default")
    for notice in found.notices:
        print(f"warning: {notice.message}", file=sys.stderr)
    return found.objects
