"""For the tests of a hook: objects in, decisions out, through its real selectors and filters."""

import sys
from collections.abc import Iterable
from os import PathLike
from typing import NamedTuple
from uuid import NAMESPACE_URL, uuid5

from meshhooks.engine import clock, flow
from meshhooks.engine.hook import Hook
from meshhooks.engine.settings import checked
from meshhooks.previews import manifests, preview
from meshhooks.previews.overlay import Overlay
from meshhooks.previews.patches import RefusedError
from meshhooks.previews.sources import Files, key_of
from meshhooks.protocol import operations
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json

__all__ = ["plan", "settle"]

Objects = Iterable[Json] | str | PathLike[str]

_MAX_RUNS = 20


class Settled(NamedTuple):
    """Where a hook has come to rest."""

    objects: list[Json]  # as they are then, less the Events
    operations: list[Json]  # of all runs, in order
    findings: list[Json]  # of the last run, as in `plan`
    events: list[Json]


def plan(hook: Hook, objects: Objects, *, now: str, settings: Json | None = None) -> Json:
    """Return one run's operations, stops and findings, for these objects or this file or folder."""
    given = _given(hook, settings)
    return preview.as_json(preview.of([hook], Files(_read(objects)), given, clock.now(now)))


def settle(hook: Hook, objects: Objects, *, now: str, settings: Json | None = None) -> Settled:
    """Run a hook and apply its operations, again and again, until it writes nothing more.

    It fails the test on an exception, an unknown binding, a refused write, or writes with no end.
    No other controller runs: a deleted pod is not replaced, and no sidecar ends.
    """
    given, world = _given(hook, settings), Overlay(Files([]))
    for manifest in _read(objects):
        world.lay(_with_uid(manifest))
    sent: list[Json] = []
    for _ in range(_MAX_RUNS):
        run = _run(hook, world, given, now)
        writes = [write.operation for case in run.cases for write in case.writes]
        if not writes:
            events = [each for each in world.known() if each["kind"] == "Event"]
            others = [each for each in world.known() if each["kind"] != "Event"]
            return Settled(others, sent, preview.as_json([run])["findings"], events)
        for operation in writes:
            sent.append(dict(operation))
            manifest = operations.created(operation) or {}
            try:
                world.write(operations.create(_with_uid(manifest)) if manifest else operation)
            except RefusedError as error:
                raise AssertionError(f"the API server would refuse {operation}: {error}") from None
    raise AssertionError(f"{hook.name} still writes after {_MAX_RUNS} runs: {sent[-1]}")


class _Strict(Snapshots):
    def __getitem__(self, name: str) -> list[Json]:
        # The engine reads its own snapshots whether they are there or not.
        if name not in self and name not in flow.OWN_SNAPSHOTS:
            raise AssertionError(f"there is no binding {name!r}: use one of {list(self.results)}")
        return super().__getitem__(name)


def _run(hook: Hook, world: Overlay, given: Json, now: str) -> preview.Preview:
    view, own = preview.look(hook, world, given), hook.settings(given)
    # The built-in hooks read the bindings that their settings leave out as empty.
    snapshots = (Snapshots if hook.is_built_in else _Strict)(view.results or {})
    reports = flow.run(hook, snapshots, own, clock.now(now), read=view.read, preview=True).reports
    for report in reports:
        if report.traceback:
            raise AssertionError(f"{hook.name} failed on {report.subject}:\n{report.traceback}")
        for result in report.results:
            if result.state == "refused":
                raise AssertionError(result.cause)
    return preview.Preview(hook, view, reports, own["dryRun"])


def _given(hook: Hook, settings: Json | None) -> Json:
    schemas = None if hook.is_built_in else {hook.name: hook.schema}
    return checked(settings or {}, "settings", schemas=schemas)


def _read(objects: Objects) -> Iterable[Json]:
    if not isinstance(objects, str | PathLike):
        return objects
    found = manifests.read([str(objects)], "default")
    for notice in found.notices:
        print(f"warning: {notice.message}", file=sys.stderr)
    return found.objects


def _with_uid(manifest: Json) -> Json:
    uid = str(uuid5(NAMESPACE_URL, str(key_of(manifest))))
    return {**manifest, "metadata": {"uid": uid, **manifest["metadata"]}}
