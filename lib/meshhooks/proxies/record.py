"""What is remembered of a workload's rolls, and how it is written."""

from datetime import datetime
from typing import Literal, NamedTuple

from meshhooks import Case, Finding, Json, Quota, StepBuilder, clock, merge_patch, records
from meshhooks.proxies.model import RECORD_ANNOTATION, Workload

_LONGEST_STEP_SECONDS = 3600  # of a clock that is set back


class Record(NamedTuple):
    """The record of a workload's rolls.

    It is in the workload's own metadata, which a GitOps tool that reverts the template leaves
    alone.
    """

    staleFor: str = ""
    staleSince: str = ""
    rolledTo: str = ""
    rolledAt: str = ""
    rolledFrom: str = ""  # the proxy that it had before
    overtaken: bool = False  # its target has since been another, so the attempt is not spent
    # Empty while under way. Only format 2 has halts here.
    outcome: Literal["", "done", "timedOut", "halted"] = ""
    # These stay only until its Namespace has taken over the soak.
    doneAt: str = ""
    available: int = 0
    revision: str = ""  # of its template
    restarts: int = 0  # of its proxies, which do not count
    cause: str = ""  # of a halt

    @classmethod
    def of(cls, workload: Workload) -> "Record":
        return records.read(cls, records.loads(workload.record)) if workload.record else _BLANK

    def handed_over(self) -> "Record":
        """Give it less what its Namespace now remembers."""
        return self._replace(
            outcome="done", doneAt="", available=0, revision="", restarts=0, cause=""
        )

    def as_patch(self) -> Json:
        text = records.dumps(records.stored(self))
        return {"metadata": {"annotations": {RECORD_ANNOTATION: text}}}


_BLANK = Record()


class Update(NamedTuple):
    """A change of a workload's record, with the Events that it remembers."""

    workload: Workload
    record: Record
    events: tuple[tuple[Finding, str], ...]  # each with its dedupe key

    def open_step(self, case: Case, quota: Quota | None = None) -> StepBuilder:
        """Open a step with the Events. From a stale snapshot it could wipe out a newer record."""
        step = case.step(quota=quota)
        path = ("metadata", "annotations", RECORD_ANNOTATION)
        step.require(self.workload.ref, {path: self.workload.record})
        for finding, dedupe_key in self.events:
            step.record_event(finding, dedupe_key)
        return step

    def save(self, case: Case) -> None:
        """Write the record, if it has changed."""
        if self.record != Record.of(self.workload):
            patch = merge_patch(self.workload.ref, self.record.as_patch())
            self.open_step(case).write(patch)


def age(stamp: str, now: datetime) -> float:
    """Return the seconds since a stored time. None have passed if the clock was set back."""
    return max(clock.seconds_since(stamp, now), 0)


def repaired(stamp: str, now: datetime) -> str:
    """Start a wait again if its time is damaged, so that it neither ends nor lasts for ever."""
    is_sound = -_LONGEST_STEP_SECONDS <= clock.seconds_since(stamp, now) < float("inf")
    return stamp if is_sound or not stamp else clock.stamp(now)
