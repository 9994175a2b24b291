"""Whether and when one workload is rolled. `waves` then says whether it is its turn.

A record keeps it to one attempt for each target.
"""

from collections.abc import Sequence
from typing import NamedTuple

from meshhooks import Case, merge_patch
from meshhooks.provisional import QUEUED, Finding, Json, Quota, Result, clock
from meshhooks.proxies import soak, windows
from meshhooks.proxies.diagnosis import Diagnosis
from meshhooks.proxies.model import OPT_LABEL, RECORD_ANNOTATION, STAMP_ANNOTATION, Wave, Workload
from meshhooks.proxies.record import Record, Update, age
from meshhooks.proxies.settings import Settings

_NEVER_ROLLS = {
    "OnDelete": "its strategy is OnDelete",
    "Partition": "its rolling update has a partition",
}


class Wait(NamedTuple):
    reason: str
    what: str  # ends the words "waits for"


class Start(NamedTuple):
    """A roll that was proposed."""

    target: str
    otherwise: Update  # what to store if it does not go
    ahead: str  # what it may have to wait for

    def report(self, case: Case, results: Sequence[Result]) -> None:
        """Count a rollout that begins, or else keep the workload's place in the queue."""
        [result] = results
        if not case.check(
            "there is room for a rollout",
            result.cause != QUEUED,
            evidence=f"it waits for {self.ahead}" if result.cause == QUEUED else "",
        ):
            case.wait("RolloutQueued", f"The roll to {self.target} waits for {self.ahead}.")
        if result.failed:
            case.note = result.state
        if result.state == "allowed":
            if result.step.quota:
                case.count("proxy_rollouts")
        elif result.state != "stale":
            self.otherwise.save(case)


class Rollout:
    def __init__(
        self, case: Case, workload: Workload, namespace_opt: str, wave: Wave, settings: Settings
    ):
        self.case, self.workload, self.wave, self.settings = case, workload, wave, settings
        self._label = workload.opt or namespace_opt
        self.opted_in = self._label == "true" and not workload.deleting
        self.record = Record.of(workload)
        self._events: tuple[tuple[Finding, str], ...] = ()
        self.target = ""  # set if it is to be rolled, now or later
        self.wait: Wait | None = None  # why not now
        self.why_not = ""  # why it is not to be rolled, though a roll would help

    @property
    def under_way(self) -> bool:
        """A rollout that timed out keeps its place, so that a bad proxy goes no further."""
        ended = self.record.outcome in ("done", "halted")
        return self.opted_in and bool(self.record.rolledTo) and not ended

    @property
    def soaking(self) -> bool:
        return self.opted_in and self.record.outcome == "done" and bool(self.record.doneAt)

    @property
    def halted(self) -> bool:
        return self.opted_in and self.record.outcome == "halted"

    @property
    def needs_repair(self) -> bool:
        """Whether our last roll may have broken it, so that a new target should not wait."""
        return self.under_way or (self.halted and not self.workload.ready)

    def _opt(self) -> str:
        if not self._label:
            return f"neither it nor its namespace has {OPT_LABEL}"
        return f"{'it' if self.workload.opt else 'its namespace'} has {OPT_LABEL}={self._label}"

    @property
    def _readiness(self) -> str:
        return "all its pods are ready" if self.workload.ready else "not all its pods are ready"

    def follow(self, restarts: int) -> None:
        """See how its last roll is doing. `restarts` counts those of all its proxies."""
        if self.under_way:
            self._follow_rollout(restarts)
        elif self.soaking and self.settings["soakSeconds"]:
            self.record = soak.observe(self.record, self.workload, restarts)
            if not self.case.check(
                "it has stayed well in the soak",
                not self.halted,
                evidence=f"{restarts} proxy restarts in all; {self._readiness}",
            ):
                self._events += ((soak.failure(self.record), self.record.rolledAt),)
        if self.halted:
            self.case.find(*soak.failure(self.record))
            self.case.verdict = "it failed in the soak"

    def consider(self, diagnoses: list[Diagnosis]) -> None:
        """`diagnoses` has one for each pod."""
        curable = [diagnosis for diagnosis in diagnoses if diagnosis.target]
        if not curable:
            if self.record.staleFor:
                # It came right with no rollout of ours, so an earlier target deserves a new
                # attempt.
                goes_on = self.under_way or self.soaking or self.halted
                kept = self.record._replace(staleFor="", staleSince="")
                self.record = kept if goes_on else Record()
            return
        target = _target(curable)
        if self._allowed(diagnoses, curable, target):
            self.target = target
            self._check_due(curable)

    def hold(self, wait: Wait) -> None:
        """Put the roll off."""
        self.wait = wait
        self.case.wait(wait.reason, f"The roll to {self.target} waits for {wait.what}.")

    def start(self, quota: Quota, ahead: str) -> None:
        """Propose the roll. One that is under way already has its place."""
        case, ref, now = self.case, self.workload.ref, clock.stamp(self.case.now)
        update = Update(self.workload, self.record, self._events)
        record = Record(rolledTo=self.target, rolledAt=now)
        patch = {**record.as_patch(), "spec": self._restart(now)}
        step = update.open_step(case, None if self.under_way else quota)
        step.destroy(ref, merge_patch(ref, patch), "ProxyStale")
        step.record_event(Finding("info", "RefreshingProxy", f"Rolling to {self.target}."), now)
        case.verdict = f"roll it to {self.target}"
        case.reporter = Start(self.target, update, ahead).report

    def save(self) -> None:
        """Write what has changed in the record of a workload that is not rolled now."""
        Update(self.workload, self.record, self._events).save(self.case)

    def _restart(self, now: str) -> Json:
        if self.workload.kind == "Rollout":  # a new template would set off its canary steps
            return {"restartAt": now}
        stamp = {STAMP_ANNOTATION: f"{self.target} at {now}"}
        return {"template": {"metadata": {"annotations": stamp}}}

    def _follow_rollout(self, restarts: int) -> None:
        case, record = self.case, self.record
        if case.check(
            "its last rollout has finished",
            self.workload.ready,
            evidence=f"begun {record.rolledAt}; {self._readiness}",
        ):
            self.record = record._replace(outcome="done")
            if self.settings["soakSeconds"]:
                self.record = soak.begin(self.record, self.workload, restarts, case.now)
            message = f"The rollout to {record.rolledTo} is done."
            self._events += ((Finding("info", "ProxyRefreshed", message), record.rolledAt),)
        elif age(record.rolledAt, case.now) < self.settings["rolloutTimeoutSeconds"]:
            message = f"It has been rolling to {record.rolledTo} since {record.rolledAt}."
            case.wait("RolloutUnderWay", message)
        else:
            message = (
                f"The rollout to {record.rolledTo} has not finished, and holds up the others. "
                f"Make the workload ready, or label it {OPT_LABEL}=false."
            )
            finding = case.find("warning", "RolloutTimedOut", message)
            case.verdict = "its rollout timed out"
            if not record.outcome:
                self.record = record._replace(outcome="timedOut")
                self._events += ((finding, record.rolledAt),)

    def _allowed(self, diagnoses: list[Diagnosis], curable: list[Diagnosis], target: str) -> bool:
        case = self.case
        if not case.check(
            "it opts in",
            self.opted_in,
            otherwise=f"reported only: label it {OPT_LABEL}=true",
            evidence=self._opt,
        ):
            self.why_not = f"it does not opt in; label it {OPT_LABEL}=true"
            return False
        if not case.check(
            "rolls are allowed",
            self.settings["maxRollouts"],
            otherwise="reported only",
            evidence=f"proxies.maxRollouts is {self.settings['maxRollouts']}",
        ):
            self.why_not = "proxies.maxRollouts is 0"
            return False
        self.why_not = self._hindrance(diagnoses, curable)
        if not case.check(
            "a roll is safe", not self.why_not, otherwise="left alone", evidence=self.why_not
        ):
            case.find("warning", "NotRolled", f"It is not rolled, because {self.why_not}.")
            return False
        if case.check(
            "this target is new to it",
            self.record.rolledTo != target,
            evidence=f"{target}; last rolled to {self.record.rolledTo or 'nothing'}",
        ):
            return True
        if not self.under_way:
            self.why_not = "it has had its one attempt"
            case.verdict = f"left alone: {self.why_not}"
            message = (
                f"It was already rolled to {target}. Compare a new pod with the injector, "
                f"then remove the annotation {RECORD_ANNOTATION} to retry."
            )
            case.find("warning", "RollDidNotHelp", message)
        return False

    def _hindrance(self, diagnoses: list[Diagnosis], curable: list[Diagnosis]) -> str:
        workload = self.workload
        if workload.paused or workload.strategy in _NEVER_ROLLS:
            return (
                f"{_NEVER_ROLLS.get(workload.strategy, 'it is paused')}; replace its pods by hand"
            )
        replaces_in_place = workload.kind in ("StatefulSet", "Rollout")
        goes_down = workload.strategy == "Recreate" or (
            replaces_in_place and workload.replicas == 1
        )
        if goes_down and workload.opt != "true":
            return (
                "a roll would take it down; "
                f"label the workload itself {OPT_LABEL}=true to accept that"
            )
        unclear = any(
            not each.target and each.state not in ("current", "outside", "mode")
            for each in diagnoses
        )
        if unclear or len({diagnosis.target for diagnosis in curable}) > 1:
            return "it is not clear that every pod would get the same proxy; see its other findings"
        return ""

    def _check_due(self, curable: list[Diagnosis]) -> None:
        case, settings = self.case, self.settings
        if self.record.staleFor != self.target:
            self.record = self.record._replace(
                staleFor=self.target, staleSince=clock.stamp(case.now)
            )
        excused = self.needs_repair or any(diagnosis.is_down for diagnosis in curable)
        stale_for = age(self.record.staleSince, case.now)
        for statement, holds, evidence, wait in (
            (
                "it has been stale long enough",
                stale_for >= settings["minStaleSeconds"],
                f"{stale_for:.0f} s of {settings['minStaleSeconds']} s",
                Wait("TooEarly", "minStaleSeconds"),
            ),
            (
                "a maintenance window is open",
                windows.is_open(settings["windows"], settings["timeZone"], case.now),
                f"by the clock of {settings['timeZone']}" if settings["windows"] else "none is set",
                Wait("OutsideWindow", "one of proxies.windows"),
            ),
            (
                "the target's istiod is ready",
                curable[0].istiod_ready,
                self.target,
                Wait("IstiodNotReady", "its istiod Deployment"),
            ),
            (
                "it is ready, or a roll may mend it",
                self.workload.ready or excused,
                self._readiness,
                Wait("WorkloadNotReady", "all its pods to be ready"),
            ),
        ):
            if not case.check(statement, holds, evidence=evidence):
                self.hold(wait)
                return


def _target(curable: list[Diagnosis]) -> str:
    """A roll for the registry or the mode alone is an attempt of its own."""
    target, changes = curable[0].target, {diagnosis.change for diagnosis in curable}
    return target if "" in changes else f"{target} {min(changes)}"
