"""Whether and when one workload is rolled. `waves` then says whether it is its turn.

A record keeps it to one attempt for each target.
"""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

from meshhooks import Case, Finding, Json, Quota, Result, clock, merge_patch
from meshhooks.proxies import disruption, windows
from meshhooks.proxies.diagnosis import Diagnosis
from meshhooks.proxies.disruption import Budget
from meshhooks.proxies.images import proxy_of
from meshhooks.proxies.injection import Mesh
from meshhooks.proxies.model import (
    OPT_LABEL,
    RECORD_ANNOTATION,
    STAMP_ANNOTATION,
    Pod,
    Wave,
    Workload,
)
from meshhooks.proxies.reasons import Reason
from meshhooks.proxies.record import Record, Update, age, repaired
from meshhooks.proxies.settings import Settings

PASSING_WAITS = (Reason.WorkloadNotReady, Reason.DisruptionBudget)  # they hold a wave for a while

_NEVER_ROLLS = {
    "OnDelete": "its strategy is OnDelete",
    "Partition": "its rolling update has a partition",
}


class Wait(NamedTuple):
    reason: Reason
    what: str  # ends the words "waits for"


class Start(NamedTuple):
    """A roll that was proposed."""

    target: str
    otherwise: Update  # what to store if it does not go
    ahead: str  # what it may have to wait for

    def report(self, case: Case, results: Sequence[Result]) -> None:
        """Count a rollout that begins, or else keep the workload's place in the queue."""
        [result] = results
        is_queued = result.limit == "quota"
        evidence = f"it waits for {self.ahead}" if is_queued else ""
        if not case.check("there is room for a rollout", not is_queued, evidence=evidence):
            case.wait(Reason.RolloutQueued(f"The roll to {self.target} waits for {self.ahead}."))
        if result.failed:
            case.note = result.state
        if result.state == "allowed":
            if result.step.quota:
                case.count("proxy_rollouts")
        elif result.state != "stale":
            self.otherwise.save(case)


class Surroundings(NamedTuple):
    """What a workload's namespace says of it."""

    mesh: Mesh
    wave: Wave
    opt: str
    budgets: Sequence[Budget]
    failed: Collection[str]  # the proxies that have failed a soak there
    lends_to: str  # the Rollout that uses its template


class Rollout:
    def __init__(
        self,
        case: Case,
        workload: Workload,
        diagnosed: Sequence[tuple[Pod, Diagnosis]],
        around: Surroundings,
        settings: Settings,
    ):
        self.case, self.workload, self.wave, self.settings = case, workload, around.wave, settings
        self.pods, self._diagnoses = [pod for pod, _ in diagnosed], [each for _, each in diagnosed]
        self._around, self._label = around, workload.opt or around.opt
        self.opted_in = self._label == "true" and not workload.deleting
        self.record = Record.of(workload)
        self._events: tuple[tuple[Finding, str], ...] = ()
        self.target = ""  # set if it is to be rolled, now or later
        self.wait: Wait | None = None  # why not now
        self.why_not = ""  # why it is not to be rolled, though a roll would help
        self.is_soaking = False
        self.is_blocked = False  # its restart could evict no pod, and so says nothing of the proxy

    @property
    def under_way(self) -> bool:
        ended = self.record.outcome in ("done", "halted")
        return self.opted_in and bool(self.record.rolledTo) and not ended

    @property
    def has_a_place(self) -> bool:
        """A rollout that timed out keeps its place, so that a bad proxy goes no further.

        One that waits for the earlier waves to have its next target must leave them room.
        """
        gives_way = self.wait is not None and self.wait.reason is Reason.EarlierWave
        return self.under_way and not self.is_blocked and not gives_way

    @property
    def is_followed(self) -> bool:
        """Whether its own record has a soak, or will have, that its Namespace may lack."""
        return self.under_way or bool(self.record.doneAt) or self.record.outcome == "halted"

    @property
    def is_ready(self) -> bool:
        """Argo's status runs ahead of its pods, so those must bear it out."""
        if self.workload.kind != "Rollout":
            return self.workload.ready
        ready = sum(1 for pod in self.pods if not pod.unready)
        return self.workload.ready and ready >= self.workload.replicas

    @property
    def needs_repair(self) -> bool:
        """Whether the last proxy may have broken it, so that it will not be ready by itself."""
        has_failed = self.record.outcome == "halted" or bool(
            self.stale_proxies & {*self._around.failed}
        )
        return self.under_way or (has_failed and not self.is_ready)

    @property
    def goes_back(self) -> bool:
        """Whether a roll would mend it with the proxy that it had, which needs no soak."""
        return self.needs_repair and proxy_of(self.target) == self.record.rolledFrom

    @cached_property
    def stale_proxies(self) -> set[str]:
        return {proxy_of(each.has) for each in self._diagnoses if each.has}

    @cached_property
    def _gets(self) -> set[str]:
        return set(map(proxy_of, {each.gets for each in self._diagnoses if each.gets}))

    @property
    def offered(self) -> set[str]:
        """The proxies that its new pods would get. A roll for the mode or the registry is one."""
        attempt = "" if self.record.overtaken else self.record.rolledTo
        return self._gets | {proxy_of(each) for each in (self.target, attempt) if each}

    def was_rolled_to(self, proxy: str) -> bool:
        return bool(self.record.rolledTo) and proxy_of(self.record.rolledTo) == proxy

    def has_to_do_with(self, proxy: str) -> bool:
        return proxy in self.offered or (self.is_followed and self.was_rolled_to(proxy))

    def pods_on(self, proxy: str) -> list[Pod]:
        """List the pods that have a proxy, and need no roll."""
        plain = proxy.partition(" ")[0]
        gets = "" if plain == "ambient" else plain
        pairs = zip(self.pods, self._diagnoses, strict=True)
        return [pod for pod, each in pairs if not each.target and proxy_of(each.gets) == gets]

    def hand_over(self, proxy: str) -> None:
        """Leave the soak of its last roll to its Namespace."""
        if self.was_rolled_to(proxy) and not self.under_way:
            self.record = self.record.handed_over()

    def _opt(self) -> str:
        if not self._label:
            return f"neither it nor its namespace has {OPT_LABEL}"
        return f"{'it' if self.workload.opt else 'its namespace'} has {OPT_LABEL}={self._label}"

    @property
    def _readiness(self) -> str:
        return "all its pods are ready" if self.is_ready else "not all its pods are ready"

    def follow(self) -> None:
        """See how its last roll is doing, and whether it needs one."""
        if self.opted_in and self.workload.record:
            self._mend_record()
        if self.under_way:
            self._follow_rollout()
        curable = [diagnosis for diagnosis in self._diagnoses if diagnosis.target]
        if curable:
            target = _target(curable)
            if self._allowed(curable, target):
                self.target = target
                self._check_due(curable)
        elif self.record.staleFor or self.record.overtaken:
            # It came right with no rollout of ours.
            kept = self.record._replace(staleFor="", staleSince="")
            self.record = kept if self.is_followed else Record()

    def _mend_record(self) -> None:
        record, now = self.record, self.case.now
        last = proxy_of(record.rolledTo).partition(" ")[0]
        is_overtaken = bool(last and self._gets) and last not in self._gets
        self.record = record._replace(
            staleSince=repaired(record.staleSince, now),
            rolledAt=repaired(record.rolledAt, now),
            overtaken=record.overtaken or (is_overtaken and self.settings["maxRollouts"] > 0),
        )

    def hold(self, wait: Wait) -> None:
        """Put the roll off."""
        self.wait = wait
        self.case.wait(wait.reason(f"The roll to {self.target} waits for {wait.what}."))

    def start(self, quota: Quota, ahead: str) -> None:
        """Propose the roll. One that is under way already has its place."""
        case, ref, now = self.case, self.workload.ref, clock.stamp(self.case.now)
        update = Update(self.workload, self.record, self._events)
        had = self.record.rolledFrom if self.needs_repair else min(self.stale_proxies, default="")
        record = Record(rolledTo=self.target, rolledAt=now, rolledFrom=had)
        patch = {**record.as_patch(), "spec": self._restart(now)}
        step = update.open_step(case, None if self.has_a_place else quota)
        for source, facts in self._around.mesh.preconditions(self.pods).items():
            step.require(source, facts)
        step.destroy(ref, merge_patch(ref, patch), "ProxyStale")
        step.record_event(Reason.RefreshingProxy(f"Rolling to {self.target}."), now)
        case.verdict = f"roll it to {self.target}"
        case.reporter = Start(self.target, update, ahead).report

    def save(self) -> None:
        """Write what has changed in the record of a workload that is not rolled now."""
        Update(self.workload, self.record, self._events).save(self.case)

    def _restart(self, now: str) -> Json:
        if self.workload.kind == "Rollout":  # a new template would set off its canary steps
            return {"restartAt": now}
        return {"template": {"metadata": {"annotations": {STAMP_ANNOTATION: now}}}}

    def _follow_rollout(self) -> None:
        case, record = self.case, self.record
        if case.check(
            "its last rollout has finished",
            self.is_ready,
            evidence=f"begun {record.rolledAt}; {self._readiness}",
        ):
            self.record = record._replace(outcome="done")
            if self.settings["soakSeconds"]:
                self.record = self.record._replace(
                    doneAt=clock.stamp(case.now),
                    available=self.workload.replicas,
                    revision=self.workload.revision,
                )
            message = f"The rollout to {record.rolledTo} is done."
            self._events += ((Reason.ProxyRefreshed(message), record.rolledAt),)
        elif age(record.rolledAt, case.now) < self.settings["rolloutTimeoutSeconds"]:
            message = f"It has been rolling to {record.rolledTo} since {record.rolledAt}."
            case.wait(Reason.RolloutUnderWay(message))
        else:
            self.is_blocked = self._has_evicted_none()
            finding = case.add(Reason.RolloutTimedOut(self._why_it_is_late()))
            case.verdict = "its rollout timed out"
            if not record.outcome:
                self.record = record._replace(outcome="timedOut")
                self._events += ((finding, record.rolledAt),)

    def _has_evicted_none(self) -> bool:
        workload = self.workload
        is_whole = workload.kind == "Rollout" and workload.available >= workload.replicas
        return is_whole and all(each.target for each in self._diagnoses)

    def _why_it_is_late(self) -> str:
        start = f"The rollout to {self.record.rolledTo} has not finished"
        if self.is_blocked:
            return (
                f"{start}: Argo has evicted no pod. See whether a PodDisruptionBudget forbids it."
            )
        return (
            f"{start}, and holds up the others. "
            f"Make the workload ready, or label it {OPT_LABEL}=false."
        )

    def _allowed(self, curable: list[Diagnosis], target: str) -> bool:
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
        self.why_not = self._hindrance(curable)
        if not case.check(
            "a roll is safe", not self.why_not, otherwise="left alone", evidence=self.why_not
        ):
            case.add(Reason.NotRolled(f"It is not rolled, because {self.why_not}."))
            return False
        if case.check(
            "this target is new to it",
            self.record.rolledTo != target or self.record.overtaken,
            evidence=f"{target}; last rolled to {self.record.rolledTo or 'nothing'}",
        ):
            return True
        if not self.under_way:
            self.why_not = "it has had its one attempt"
            case.verdict = f"left alone: {self.why_not}"
            case.add(Reason.RollDidNotHelp(self._why_it_did_not_help()))
        return False

    def _why_it_did_not_help(self) -> str:
        workload, start = self.workload, f"It was already rolled to {self.record.rolledTo}"
        retry = f"then remove the annotation {RECORD_ANNOTATION} to retry"
        if workload.stamp is None or workload.stamp >= self.record.rolledAt:
            return f"{start}. Compare a new pod with the injector, {retry}."
        owner = f"its owner, the {workload.owner}," if workload.owner else "whatever manages it"
        return (
            f"{start}, but {owner} reverted the restart, as it would kubectl's. Restart it "
            f"through that, or delete its pods one by one; or mend that, and {retry}."
        )

    def _hindrance(self, curable: list[Diagnosis]) -> str:
        workload = self.workload
        if workload.paused or workload.strategy in _NEVER_ROLLS:
            return (
                f"{_NEVER_ROLLS.get(workload.strategy, 'it is paused')}; replace its pods by hand"
            )
        if lends_to := self._around.lends_to:
            return f"a new template would set off the Rollout {lends_to}; replace its pods by hand"
        if disruption.pods_down(workload) >= max(workload.replicas, 1) and workload.opt != "true":
            return (
                "a roll would take it down; "
                f"label the workload itself {OPT_LABEL}=true to accept that"
            )
        unclear = any(
            not each.target and each.state not in ("current", "outside", "mode")
            for each in self._diagnoses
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
        budget = None if excused else self._budget_in_the_way()
        stale_for = age(self.record.staleSince, case.now)
        for statement, holds, evidence, wait in (
            (
                "it has been stale long enough",
                stale_for >= settings["minStaleSeconds"],
                f"{stale_for:.0f} s of {settings['minStaleSeconds']} s",
                Wait(Reason.TooEarly, "minStaleSeconds"),
            ),
            (
                "a maintenance window is open",
                windows.is_open(settings["windows"], settings["timeZone"], case.now),
                f"by the clock of {settings['timeZone']}" if settings["windows"] else "none is set",
                Wait(Reason.OutsideWindow, "one of proxies.windows"),
            ),
            (
                "the target's istiod is ready",
                curable[0].istiod_ready,
                self.target,
                Wait(Reason.IstiodNotReady, "its istiod Deployment"),
            ),
            (
                "it is ready, or a roll may mend it",
                self.is_ready or excused,
                self._readiness,
                Wait(Reason.WorkloadNotReady, "all its pods to be ready"),
            ),
            (
                "its budgets can spare the pods",
                not budget,
                f"{budget.name} allows {budget.allowed}" if budget else "",
                Wait(Reason.DisruptionBudget, f"the PodDisruptionBudget {budget and budget.name}"),
            ),
        ):
            if not case.check(statement, holds, evidence=evidence):
                self.hold(wait)
                return

    def _budget_in_the_way(self) -> Budget | None:
        """Its own label accepts the disruption, which only Argo's evictions cannot override."""
        if self.workload.opt == "true" and self.workload.kind != "Rollout":
            return None
        return disruption.in_the_way(self.workload, self.pods, self._around.budgets)


def _target(curable: list[Diagnosis]) -> str:
    """A roll for the registry or the mode alone is an attempt of its own."""
    target, changes = curable[0].target, {diagnosis.change for diagnosis in curable}
    return target if "" in changes else f"{target} {min(changes)}"
