"""Whether and when one workload is rolled.

A record keeps it to one attempt for each target.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from meshhooks.engine import clock, records
from meshhooks.engine.decision import QUEUED, Finding, Quota, Result
from meshhooks.engine.plan import Case, StepBuilder
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json
from meshhooks.proxies import windows
from meshhooks.proxies.diagnosis import Diagnosis
from meshhooks.proxies.model import OPT_LABEL, RECORD_ANNOTATION, STAMP_ANNOTATION, Workload
from meshhooks.proxies.settings import Settings

_NEVER_ROLLS = {
    "OnDelete": "its strategy is OnDelete",
    "Partition": "its rolling update has a partition",
}


class Record(NamedTuple):
    """The record of a workload's rolls.

    It is in the workload's own metadata, which a GitOps tool that reverts the template leaves
    alone.
    """

    staleFor: str = ""
    staleSince: str = ""
    rolledTo: str = ""
    rolledAt: str = ""
    outcome: Literal["", "done", "timedOut"] = ""  # empty while under way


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
        if self.record != _stored(self.workload):
            patch = operations.merge_patch(self.workload.ref, _patch(self.record))
            self.open_step(case).write(patch)


class Start(NamedTuple):
    """A roll that was proposed."""

    target: str
    otherwise: Update  # what to store if it does not go
    ahead: str  # what it may have to wait for

    def report(self, case: Case, results: Sequence[Result]) -> None:
        """Count a rollout that begins, or else keep the workload's place in the queue."""
        [result] = results
        if not case.check("Is there room for a rollout?", result.cause != QUEUED):
            case.wait("RolloutQueued", f"The roll to {self.target} waits for {self.ahead}.")
        if result.state == "allowed":
            if result.step.quota:
                case.count("proxy_rollouts")
        elif result.state != "stale":
            self.otherwise.save(case)


class Rollout:
    def __init__(self, case: Case, workload: Workload, namespace_opt: str, settings: Settings):
        self.case, self.workload, self.settings = case, workload, settings
        self.opted_in = (workload.opt or namespace_opt) == "true" and not workload.deleting
        self.record = _stored(workload)
        self._events: tuple[tuple[Finding, str], ...] = ()
        self.target = ""  # set once it may be rolled

    @property
    def under_way(self) -> bool:
        """A rollout that timed out keeps its place, so that a bad proxy goes no further."""
        return self.opted_in and bool(self.record.rolledTo) and self.record.outcome != "done"

    def follow(self) -> None:
        case, record = self.case, self.record
        if not self.under_way:
            return
        if case.check("Has its last rollout finished?", self.workload.ready):
            self.record = record._replace(outcome="done")
            finding = Finding(
                "info", "ProxyRefreshed", f"The rollout to {record.rolledTo} is done."
            )
            self._events += ((finding, record.rolledAt),)
        elif (
            clock.seconds_since(record.rolledAt, case.now) < self.settings["rolloutTimeoutSeconds"]
        ):
            case.wait(
                "RolloutUnderWay",
                f"It has been rolling to {record.rolledTo} since {record.rolledAt}.",
            )
        else:
            message = (
                f"The rollout to {record.rolledTo} has not finished, and holds up the others. "
                "Make the workload "
                f"ready, or label it {OPT_LABEL}=false."
            )
            finding, case.verdict = (
                case.find("warning", "RolloutTimedOut", message),
                "its rollout timed out",
            )
            if not record.outcome:
                self.record = record._replace(outcome="timedOut")
                self._events += ((finding, record.rolledAt),)

    def consider(self, diagnoses: list[Diagnosis]) -> None:
        """`diagnoses` has one for each pod."""
        curable = [diagnosis for diagnosis in diagnoses if diagnosis.target]
        if not curable:
            if self.record.staleFor:
                # It came right with no rollout of ours, so an earlier target deserves a new
                # attempt.
                self.record = (
                    self.record._replace(staleFor="", staleSince="") if self.under_way else Record()
                )
            return
        if self._allowed(diagnoses, curable) and self._due(curable):
            self.target = curable[0].target

    def start(self, quota: Quota, ahead: str) -> None:
        """Propose the roll. One that is under way already has its place."""
        case, ref, now = self.case, self.workload.ref, clock.stamp(self.case.now)
        update = Update(self.workload, self.record, self._events)
        stamp = {"metadata": {"annotations": {STAMP_ANNOTATION: f"{self.target} at {now}"}}}
        patch = {**_patch(Record(rolledTo=self.target, rolledAt=now)), "spec": {"template": stamp}}
        step = update.open_step(case, None if self.under_way else quota)
        step.destroy(ref, operations.merge_patch(ref, patch), "ProxyStale")
        step.record_event(Finding("info", "RefreshingProxy", f"Rolling to {self.target}."), now)
        case.verdict = f"roll it to {self.target}"
        case.reporter = Start(self.target, update, ahead).report

    def save(self) -> None:
        """Write what has changed in the record of a workload that is not rolled now."""
        Update(self.workload, self.record, self._events).save(self.case)

    def _allowed(self, diagnoses: list[Diagnosis], curable: list[Diagnosis]) -> bool:
        case = self.case
        if not case.check(
            "Does it opt in?", self.opted_in, otherwise=f"reported only: label it {OPT_LABEL}=true"
        ):
            return False
        if not case.check(
            "May anything be rolled?", self.settings["maxRollouts"], otherwise="reported only"
        ):
            return False
        hindrance = self._hindrance(diagnoses, curable)
        if not case.check("Is a roll safe?", not hindrance, otherwise="left alone"):
            case.find("warning", "NotRolled", f"It is not rolled, because {hindrance}.")
            return False
        if not case.check("Is this target new to it?", self.record.rolledTo != curable[0].target):
            if not self.under_way:
                case.verdict = "left alone: it has had its one attempt"
                fix = (
                    "Compare a new pod with the injector, "
                    f"then remove the annotation {RECORD_ANNOTATION} to retry."
                )
                case.find(
                    "warning",
                    "RollDidNotHelp",
                    f"It was already rolled to {self.record.rolledTo}. {fix}",
                )
            return False
        return True

    def _hindrance(self, diagnoses: list[Diagnosis], curable: list[Diagnosis]) -> str:
        workload = self.workload
        if workload.paused or workload.strategy in _NEVER_ROLLS:
            return (
                f"{_NEVER_ROLLS.get(workload.strategy, 'it is paused')}; replace its pods by hand"
            )
        goes_down = workload.strategy == "Recreate" or (
            workload.kind == "StatefulSet" and workload.replicas == 1
        )
        if goes_down and workload.opt != "true":
            return (
                "a roll would take it down; "
                f"label the workload itself {OPT_LABEL}=true to accept that"
            )
        unclear = any(
            not each.target and each.state not in ("current", "outside") for each in diagnoses
        )
        if unclear or len({diagnosis.target for diagnosis in curable}) > 1:
            return "it is not clear that every pod would get the same proxy; see its other findings"
        return ""

    def _due(self, curable: list[Diagnosis]) -> bool:
        case, settings, target = self.case, self.settings, curable[0].target
        if self.record.staleFor != target:
            self.record = self.record._replace(staleFor=target, staleSince=clock.stamp(case.now))
        age = clock.seconds_since(self.record.staleSince, case.now)
        # A pod stuck on `auto` is never ready, nor is a workload that our last target broke.
        excused = self.under_way or any(diagnosis.state == "auto" for diagnosis in curable)
        in_window = windows.is_open(settings["windows"], settings["timeZone"], case.now)
        for question, answer, reason, waits_for in (
            (
                "Has it been stale long enough?",
                age >= settings["minStaleSeconds"],
                "TooEarly",
                "minStaleSeconds",
            ),
            ("Is a maintenance window open?", in_window, "OutsideWindow", "one of proxies.windows"),
            (
                "Is the target's istiod ready?",
                curable[0].istiod_ready,
                "IstiodNotReady",
                "its istiod Deployment",
            ),
            (
                "Is it ready itself?",
                self.workload.ready or excused,
                "WorkloadNotReady",
                "all its pods to be ready",
            ),
        ):
            if not case.check(question, answer):
                case.wait(reason, f"The roll to {target} waits for {waits_for}.")
                return False
        return True


def _stored(workload: Workload) -> Record:
    return records.read(Record, records.loads(workload.record))


def _patch(record: Record) -> Json:
    return {"metadata": {"annotations": {RECORD_ANNOTATION: records.dumps(records.stored(record))}}}
