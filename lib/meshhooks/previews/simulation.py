"""A simulated cluster: it holds objects, runs hooks on them and applies their operations.

It is no API server. It fills in no defaults, and of other controllers it has only the garbage
collector.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Protocol, TypeVar
from uuid import NAMESPACE_URL, uuid5

from meshhooks.cluster.api import ApiError
from meshhooks.engine import emit
from meshhooks.previews import patches
from meshhooks.previews.overlay import Overlay
from meshhooks.previews.patches import RefusedError
from meshhooks.previews.sources import Files, Key, key_of
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.operations import Operation
from meshhooks.protocol.stops import Attempt, Stop
from meshhooks.sdk import clock
from meshhooks.sdk.case import Decision

MAX_RUNS = 20


class HasCases(Protocol):
    @property
    def cases(self) -> list[Decision]: ...


AnyRun = TypeVar("AnyRun", bound=HasCases)


class Simulation:
    """The objects, and what can go wrong with a write to them."""

    def __init__(self, now: str, world: Overlay | None = None):
        self.now = now
        self.world = world or Overlay(Files([]))
        # Admission: the words with which a write and its dry run are refused, or nothing.
        self.refuses: Callable[[Operation], str] = lambda _: ""
        # Whether a write fails in the runtime, though its dry run passed.
        self.loses: Callable[[Operation], bool] = lambda _: False
        self.after_write: Callable[[Operation], None] = lambda _: None
        self.after_stop: Callable[[Json], None] = lambda _: None  # is given the live pod
        self.failed: list[tuple[Operation, str]] = []  # each write that failed, and why
        self._lagging: dict[str, list[Json]] = {}
        self._namesakes: Counter[Key] = Counter()
        self._deleted: set[str] = set()  # the UIDs whose dependents the collector may take

    def objects(self, *kinds: str) -> list[Json]:
        """List the objects of these kinds, or else all but the Events."""
        if kinds:
            return [each for each in self.world.known() if each["kind"] in kinds]
        return [each for each in self.world.known() if each["kind"] != "Event"]

    def fresh(self, manifest: Json) -> Json | None:
        """Return the object of this kind and name, as it is now."""
        return self.world.find(key_of(manifest))

    def apply(self, manifest: Json) -> None:
        """Create an object, or replace it whole. It keeps its UID and its status."""
        before = self.fresh(manifest)
        if before is None:
            self.world.put(self._born(manifest))
            return
        kept = {
            key: value
            for key, value in before["metadata"].items()
            if key in ("uid", "creationTimestamp", "generation")
        }
        status = {"status": before["status"]} if "status" in before else {}
        after = {**status, **manifest, "metadata": {**manifest["metadata"], **kept}}
        self.world.put(_with_generation(before, after))

    def delete(self, manifest: Json, *, orphan: bool = False) -> None:
        """Delete an object, once it has no finalizer.

        What it owns stays until `collect_garbage`, or as an orphan.
        """
        if (live := self.fresh(manifest)) and live["metadata"].get("finalizers"):
            self.world.put(
                {**live, "metadata": {**live["metadata"], "deletionTimestamp": self.now}}
            )
            return
        uid = self._remove(key_of(manifest))
        if orphan:
            self._remove_references({uid})

    def collect_garbage(self) -> None:
        """Delete what has only owners that were deleted, and take those from the rest."""
        while doomed := [each for each in self.objects() if self._is_garbage(each)]:
            for each in doomed:
                self._remove(key_of(each))
        self._remove_references(self._deleted)

    def advance(self, seconds: float) -> None:
        """Move the clock."""
        self.now = clock.stamp(clock.now(self.now) + timedelta(seconds=seconds))

    def lag(self, *kinds: str) -> None:
        """Keep the snapshots of these kinds as they are now, until `catch_up`."""
        for kind in kinds:
            self._lagging.setdefault(kind, self.objects(kind))

    def catch_up(self) -> None:
        """End every lag."""
        self._lagging = {}

    def watched(self) -> Overlay:
        """Return the objects as the runtime's watches have them."""
        seen = self.world.fork()
        for kind, stale in self._lagging.items():
            for each in self.objects(kind):
                seen.remove(key_of(each))
            for each in stale:
                seen.put(each)
        return seen

    def write(self, operation: Operation) -> None:
        """Carry out a line of the patch file. As in the runtime, a failure stops nothing."""
        try:
            after = self._result(operation)
            if self.loses(operation):
                raise RefusedError("it was lost")
        except (ApiError, RefusedError) as error:
            self.failed.append((operation, str(error)))
            return
        key = Key.of(operations.target(operation))
        if operations.deleted(operation) or _is_finalized(after):
            self._remove(key)
        elif after:
            self.world.put(after if self.world.find(key) else self._born(after))
        self.after_write(operation)

    def until_quiet(self, decide: Callable[[], AnyRun], pause: float = 0) -> list[AnyRun]:
        """Decide and write, again and again. The last run has no write, unless there is no end."""
        runs = [decide()]
        while (due := writes_of(runs[-1])) and len(runs) <= MAX_RUNS:
            for operation in due:
                self.write(operation)
            self.advance(pause)
            runs.append(decide())
        return runs

    # These four are what the engine asks of a cluster before it writes.

    def get(self, ref: Ref) -> Json | None:
        """Return the live object, or None if it is gone."""
        return self.world.find(Key.of(ref))

    def prepare(self, ref: Ref) -> None:
        """No connection needs to be made."""

    def dry_run(self, operation: Operation, seconds: float) -> Json | None:
        """Return what would be stored, or None if the operation is out of date."""
        exists = self.get(operations.target(operation)) is not None
        if exists == bool(operations.created(operation)):
            return None
        try:
            return self._result(operation) or {}
        except RefusedError:
            return None

    def stop(
        self, pod: Ref, live: Json, stops: Sequence[Stop], deadline: float
    ) -> tuple[Attempt, ...]:
        """Every sidecar accepts the request. None ends, since no kubelet runs."""
        self.after_stop(live)
        return tuple(Attempt(each.container, each.methods[0]) for each in stops)

    def _result(self, operation: Operation) -> Json | None:
        if words := self.refuses(operation):
            raise ApiError(403, words)
        before = self.get(operations.target(operation))
        if manifest := operations.created(operation):
            return before or manifest
        if before is None or operations.deleted(operation):
            return None
        return _with_generation(before, patches.patched(before, operation))

    def _born(self, manifest: Json) -> Json:
        key = key_of(manifest)
        uid = uuid5(NAMESPACE_URL, f"{key}{self._namesakes[key] or ''}")
        fresh = {"uid": str(uid), "creationTimestamp": self.now, "generation": 1}
        return {**manifest, "metadata": fresh | manifest["metadata"]}

    def _remove(self, key: Key) -> str:
        gone = self.world.find(key)
        uid = str(gone["metadata"].get("uid", "")) if gone else ""
        self.world.remove(key)
        self._namesakes[key] += 1
        self._deleted.add(uid)
        return uid

    def _remove_references(self, uids: set[str]) -> None:
        for each in self.objects():
            owners = each["metadata"].get("ownerReferences", [])
            others = [owner for owner in owners if owner.get("uid") not in uids]
            if others != owners:
                meta = {**each["metadata"], "ownerReferences": others}
                self.world.put({**each, "metadata": meta})

    def _is_garbage(self, manifest: Json) -> bool:
        owners = manifest["metadata"].get("ownerReferences")
        return bool(owners) and all(owner.get("uid") in self._deleted for owner in owners)


def writes_of(run: HasCases) -> list[Operation]:
    """List a run's patch file."""
    return emit.operations(run.cases)


def holding(objects: Iterable[Json]) -> Overlay:
    """Make a world of exactly these objects, which get no UID."""
    world = Overlay(Files([]))
    for manifest in objects:
        world.put(manifest)
    return world


def _is_finalized(manifest: Json | None) -> bool:
    meta = manifest["metadata"] if manifest else {}
    return bool(meta.get("deletionTimestamp")) and meta.get("finalizers") == []


def _with_generation(before: Json, after: Json) -> Json:
    generation = before["metadata"].get("generation")
    if after.get("spec") == before.get("spec") or not isinstance(generation, int):
        return after
    return {**after, "metadata": {**after["metadata"], "generation": generation + 1}}
