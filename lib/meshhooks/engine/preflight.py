"""One step against the cluster: its preconditions, then its dry runs, then its stops."""

import json
from collections.abc import Sequence
from time import monotonic, perf_counter
from typing import Any, NamedTuple, Protocol

from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.engine.limits import deferred
from meshhooks.errors import OutOfTimeError
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.operations import Operation
from meshhooks.protocol.stops import Attempt, Stop
from meshhooks.sdk.steps import SLOW_SECONDS, Result, State, Step

OUT_OF_DATE = "the snapshot is out of date"

_LEAST_SECONDS = 0.1
# etcd takes 1.5 MiB in one request, its key included. A dry run never gets as far as etcd.
_MAX_STORED_BYTES = 1536 * 1024 - 4096


class Cluster(Protocol):
    """All that the engine asks of a cluster. Each call may raise an `ApiError`."""

    def get(self, ref: Ref) -> Json | None:
        """Return the live object, or None if it is gone."""

    def prepare(self, ref: Ref) -> None:
        """Do what must precede a call about this object, so that a dry run can be timed alone."""

    def dry_run(self, operation: Operation, seconds: float) -> Json | None:
        """Return what the server would store, or None if the operation is out of date."""

    def stop(
        self, pod: Ref, live: Json, stops: Sequence[Stop], deadline: float
    ) -> tuple[Attempt, ...]:
        """Ask the containers that still run to end."""


class Limits(NamedTuple):
    patience: float  # the longest wait for one dry run
    deadline: float  # of all calls, by `time.monotonic`


def check(cluster: Cluster, subject: Ref, step: Step, limits: Limits, *, dry_run: bool) -> Result:
    """Find out whether a step may go, and make its stops if so. No error leaves this step."""
    began = perf_counter()
    verified = False
    try:
        refs = dict.fromkeys(precondition.ref for precondition in step.preconditions)
        live = {ref: cluster.get(ref) for ref in refs}
        if not all(each.holds(live[each.ref]) for each in step.preconditions):
            return Result(step, "stale", OUT_OF_DATE)
        verified = True
        result = _dry_runs(cluster, step, limits) if dry_run else Result(step, "allowed")
        if result.state == "allowed" and step.due_stops:
            attempts = cluster.stop(subject, live[subject] or {}, step.due_stops, limits.deadline)
            result = result._replace(attempts=attempts)
            if not attempts:
                result = Result(step, "stale", OUT_OF_DATE)
        return result._replace(verified=verified)
    except Exception as error:
        seconds = perf_counter() - began
        return _failure(subject, step, error, seconds, limits)._replace(verified=verified)


def _dry_runs(cluster: Cluster, step: Step, limits: Limits) -> Result:
    for write in step.writes:
        cluster.prepare(write.target)
    began = perf_counter()
    refused_events = []
    for write in step.writes:
        seconds = min(limits.patience, limits.deadline - monotonic())
        if seconds < _LEAST_SECONDS:
            raise OutOfTimeError
        try:
            stored = cluster.dry_run(write.operation, seconds)
        except UnavailableError:
            raise
        except ApiError as error:
            if not write.event:
                cause = _refusal(write.target, error)
                return Result(step, "refused", cause, seconds=perf_counter() - began)
            # Its name may be new at every run, and a cause must not be.
            refused_events.append((write.target, f"The API server refused its Event: {error}"))
            continue
        if stored is None and not write.event:  # an Event that exists was sent before a kill
            return Result(step, "stale", OUT_OF_DATE)
        for path, cause in step.must_store if stored and not write.event else ():
            if not has_field(stored, path):
                state: State = "refused" if cause else "unchanged"
                return Result(step, state, cause, seconds=perf_counter() - began)
        if stored and step.current_spec is not None and stored.get("spec") == step.current_spec:
            return Result(step, "unchanged")
        if stored and not write.destroys and _size(stored) > _MAX_STORED_BYTES:
            cause = f"{write.target} would be over the 1.5 MiB that etcd stores. Make it smaller."
            return Result(step, "refused", cause)
    seconds = perf_counter() - began
    return Result(step, "allowed", refused_events=tuple(refused_events), seconds=seconds)


def has_field(value: Any, path: Sequence[str | int]) -> bool:
    """Say whether an object has something at this path."""
    try:
        for key in path:
            value = value[key]
    except (LookupError, TypeError):
        return False
    return True


def _size(stored: Json) -> int:
    """The API server drops `managedFields` where an object is too large with them."""
    kept = {**stored, "metadata": {**stored.get("metadata", {}), "managedFields": []}}
    return len(json.dumps(kept, separators=(",", ":"), ensure_ascii=False).encode(errors="replace"))


def _failure(subject: Ref, step: Step, error: Exception, seconds: float, limits: Limits) -> Result:
    if isinstance(error, OutOfTimeError):
        return deferred(step, "deadline")
    if isinstance(error, UnavailableError):
        # A call that the deadline cut short says nothing about the server.
        if seconds < SLOW_SECONDS and monotonic() >= limits.deadline:
            return deferred(step, "deadline")
        wait = error.retry_after
        return Result(step, "unreachable", str(error), seconds=seconds, retry_after=wait)
    if isinstance(error, ApiError):
        return Result(step, "refused", _refusal(subject, error), seconds=seconds)
    return Result(step, "unreachable", f"its check ended in {error!r}", seconds=seconds)


def _refusal(target: Ref, error: ApiError) -> str:
    return f"The API server refused {target}: {error}"
