"""What is remembered of a workload's rolls, and how it is written."""

from datetime import datetime
from typing import Literal, NamedTuple

from meshhooks import Case, merge_patch
from meshhooks.provisional import Finding, Json, Quota, StepBuilder, clock, records
from meshhooks.proxies.model import RECORD_ANNOTATION, Workload

_SKEW_SECONDS = 60  # between the clocks of two nodes


class Record(NamedTuple):
    """The record of a workload's rolls.

    It is in the workload's own metadata, which a GitOps tool that reverts the template leaves
    alone.
    """

    staleFor: str = ""
    staleSince: str = ""
    rolledTo: str = ""
    rolledAt: str = ""
    outcome: Literal["", "done", "timedOut", "halted"] = ""  # empty while under way
    doneAt: str = ""  # only until its wave has soaked
    available: int = 0  # how many pods must stay available in the soak
    restarts: int = 0  # of its proxies, before the soak
    cause: str = ""  # of a halt

    @classmethod
    def of(cls, workload: Workload) -> "Record":
        return records.read(cls, records.loads(workload.record)) if workload.record else _BLANK

    def after_the_soak(self) -> "Record":
        return self._replace(doneAt="", available=0, restarts=0)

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
    """Return the seconds since a stored time. One in the future is damage, and so is long past."""
    seconds = clock.seconds_since(stamp, now)
    return float("inf") if seconds < -_SKEW_SECONDS else max(seconds, 0)
