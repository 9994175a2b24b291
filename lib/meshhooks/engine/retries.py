"""What earlier runs learned of each step, and so in which order and when steps are tried."""

import json
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from meshhooks.engine.cache import RunCache
from meshhooks.protocol.objects import Ref
from meshhooks.sdk import clock, records
from meshhooks.sdk.steps import Limit, Result, State, Step

_FIRST_RETRY_SECONDS = 1
_FIRST_SLOW_RETRY_SECONDS = 10
_LONGEST_RETRY_SECONDS = 30
_LONGEST_RETRY_AFTER_SECONDS = 300
# Slow retries share one clock, or many of them in a row would leave no run to the others.
_SECONDS_BETWEEN_SLOW_RETRIES = 25


class Past(NamedTuple):
    """What is known of a step that is wanted again."""

    sent: int = 0  # runs in a row that gave it to the runtime
    state: State = "allowed"
    cause: str = ""
    failures: int = 0
    retry_at: float = 0.0
    slow: bool = False
    limit: Limit = ""

    @property
    def is_retry(self) -> bool:
        return self.state != "allowed"


class Task(NamedTuple):
    """A step on its way through `execute`."""

    position: int
    subject: Ref
    step: Step
    key: str
    past: Past

    @property
    def namespace(self) -> str:
        return self.subject.tenant

    @property
    def rank(self) -> int:
        return self.step.quota.rank if self.step.quota else 0


class Backlog:
    """The run cache's entries on steps. It keeps only those that this run wanted again."""

    def __init__(self, cache: RunCache, now: datetime):
        self._cache, self._now = cache, now
        self._before = cache.get("steps") or {}
        self._after: dict[str, Past] = {}
        self._last_disruptions: dict[str, float] = cache.get("lastDisruptions") or {}
        self._last_writes: dict[str, float] = cache.get("lastWrites") or {}
        self._namespaces: set[str] = set()
        self._slow_retry_at: float = cache.get("slowRetryAt") or 0.0

    def task(self, position: int, subject: Ref, step: Step) -> Task:
        """Pair a step with its past."""
        key = step_key(subject, step, self._now)
        past = records.read(Past, self._before[key]) if key in self._before else Past()
        self._after[key] = past
        self._namespaces.add(subject.tenant)
        return Task(position, subject, step, key, past)

    def in_turns(self, tasks: Sequence[Task]) -> list[Task]:
        """Order tasks so that namespaces take turns, first the one that has waited longest."""
        queued = sorted(tasks, key=lambda task: (task.past.failures, task.rank))
        taken: Counter[str] = Counter()
        turn = {}
        for task in queued:
            taken[task.namespace] += 1
            last = self._last_disruptions if task.step.disruptions else self._last_writes
            turn[task.position] = taken[task.namespace], last.get(task.namespace, 0)
        return sorted(queued, key=lambda task: turn[task.position])

    def is_due(self, task: Task, *, idle: bool) -> bool:
        """Say whether a retry may go. `idle` means that the run has had no other work."""
        past = task.past
        if self._is_to_come(past.retry_at):
            return False
        waits = past.slow and self._is_to_come(self._slow_retry_at)
        return not waits or (idle and past.state == "deferred")

    def _is_to_come(self, moment: float) -> bool:
        """One that is further off than any wait shows that the clock was set back."""
        return 0 < moment - self._now.timestamp() <= 2 * _LONGEST_RETRY_AFTER_SECONDS

    def note_retries(self, tasks: Sequence[Task]) -> None:
        """Start the wait for the next slow retries, if there are any among these."""
        if any(task.past.slow for task in tasks):
            self._cache.put("slowRetryAt", self._now.timestamp() + _SECONDS_BETWEEN_SLOW_RETRIES)

    def note_sent(self, task: Task) -> None:
        """Remember that a step was allowed."""
        self._after[task.key] = Past(sent=task.past.sent + 1)
        last = self._last_disruptions if task.step.disruptions else self._last_writes
        last[task.namespace] = self._now.timestamp()

    def note_held(self, task: Task, result: Result, *, slow: bool, tried: bool = True) -> None:
        """Remember why a step was held, and set its next try."""
        failures, retry_at = task.past.failures, 0.0
        if result.failed:
            first = _FIRST_SLOW_RETRY_SECONDS if slow else _FIRST_RETRY_SECONDS
            wait = clock.back_off(failures + 1, first, _LONGEST_RETRY_SECONDS)
            asked = min(result.retry_after, _LONGEST_RETRY_AFTER_SECONDS)
            retry_at = self._now.timestamp() + result.seconds + max(wait, asked)
            failures += 1 if tried else 0
        # Preconditions that still hold show that what was sent before has not happened.
        sent = 0 if result.verified else task.past.sent
        self._after[task.key] = Past(
            sent, result.state, result.cause, failures, retry_at, slow, result.limit
        )

    def note_answered(self, task: Task) -> None:
        """Forget a step's failures, since the cluster now has nothing against it."""
        self._after[task.key] = Past(sent=task.past.sent)

    def save(self) -> None:
        """Leave the entries for the next run."""
        known = {key: records.stored(past) for key, past in self._after.items() if past != Past()}
        self._cache.put("steps", known)
        for key, last in (
            ("lastDisruptions", self._last_disruptions),
            ("lastWrites", self._last_writes),
        ):
            self._cache.put(key, {ns: at for ns, at in last.items() if ns in self._namespaces})


def step_key(subject: Ref, step: Step, now: datetime) -> str:
    """Name a step by its content, less the time, so that the next run knows it again."""
    writes = [
        [event.get("reason"), event.get("message")] if (event := write.event) else write.operation
        for write in step.writes
    ]
    containers = [stop.container for stop in step.due_stops]
    text = json.dumps([subject, writes, containers])
    return records.digest(text.replace(clock.stamp(now), ""), length=16)
