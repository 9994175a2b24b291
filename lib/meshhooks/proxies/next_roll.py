"""Whether and when a workload is rolled next. `waves` then says whether it is its turn.

Its record keeps it to one attempt for each target.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from meshhooks import Case, Json, Quota, Ref, Result, Snapshots, clock, merge_patch, selectors
from meshhooks.proxies.diagnosis import Diagnosis
from meshhooks.proxies.model import (
    ACCEPTED_ANNOTATION,
    AMBIENT,
    OPT_LABEL,
    RECORD_ANNOTATION,
    STAMP_ANNOTATION,
    Pod,
    Workload,
)
from meshhooks.proxies.reasons import Reason
from meshhooks.proxies.rollout import Record, Rollout, Wait, age
from meshhooks.proxies.settings import Settings, window_is_open

if TYPE_CHECKING:
    from meshhooks.proxies.ambient.gate import Gate

_NEVER_ROLLS = {
    "OnDelete": "its strategy is OnDelete",
    "Partition": "its rolling update has a partition",
}


class Budget(NamedTuple):
    """A PodDisruptionBudget."""

    name: str
    selector: selectors.Selector
    allowed: int


class Scheduler:
    def __init__(self, snapshots: Snapshots, pods: Mapping[Ref, Sequence[Pod]], settings: Settings):
        self._snapshots, self._pods, self._settings = snapshots, pods, settings
        self._budgets: dict[str, list[Budget]] = {}  # by namespace
        for each in snapshots["budgets"]:
            # The others select nothing, or have no status yet.
            if each["selector"] is not None and each["allowed"] is not None:
                budget = Budget(each["name"], selectors.parse(each["selector"]), each["allowed"])
                self._budgets.setdefault(each["namespace"], []).append(budget)
        self._borrowers = {  # the Argo Rollout that uses a Deployment's template
            ("Deployment", each["namespace"], each["templateOf"]): each["name"]
            for each in snapshots["rollouts"]
            if "templateOf" in each
        }

    def consider(self, rollout: Rollout) -> None:
        """Give it a target if it is to be rolled, and hold it if that is not due yet."""
        if not rollout.curable:
            return
        target = _target(rollout.curable)
        if not (_is_allowed(rollout) and self._is_safe(rollout) and _is_untried(rollout, target)):
            return
        if target != AMBIENT or self._may_move(rollout):
            rollout.target = target
            self._check_due(rollout)

    @cached_property
    def _gate(self) -> "Gate":
        from meshhooks.proxies.ambient.gate import Gate  # only a run with a move to judge pays

        return Gate(self._snapshots, self._pods, self._settings)

    def _may_move(self, rollout: Rollout) -> bool:
        case, workload = rollout.case, rollout.workload
        causes = self._gate.causes(workload)
        evidence = ", ".join(f"{each.source} ({each.kind.title})" for each in causes)
        statement = "nothing is found that its move would open or close"
        if case.check(statement, not causes, otherwise="left alone", evidence=evidence):
            path = ("metadata", "annotations", ACCEPTED_ANNOTATION)
            rollout.requires = self._gate.preconditions()
            rollout.requires[workload.ref] = {path: workload.accepted}
            return True
        first, command = causes[0], f"meshhooks ambient -n {workload.namespace}"
        rollout.why_not = f"the verdict on its move is `{first.kind.title}`; see `{command}`"
        about = ", ".join(filter(None, (str(first.source), first.field)))
        more = f" There are {len(causes) - 1} more causes." if len(causes) > 1 else ""
        message = f"It is not rolled: {rollout.why_not}. {about}: {first.message} {first.fix}{more}"
        case.add(Reason.AmbientMoveHeld(message))
        return False

    def _is_safe(self, rollout: Rollout) -> bool:
        case, why_not = rollout.case, self._hindrance(rollout)
        if not case.check("a roll is safe", not why_not, otherwise="left alone", evidence=why_not):
            rollout.why_not = why_not
            case.add(Reason.NotRolled(f"It is not rolled, because {why_not}."))
        return not why_not

    def _hindrance(self, rollout: Rollout) -> str:
        workload, by_hand = rollout.workload, "replace its pods by hand"
        if workload.paused or workload.strategy in _NEVER_ROLLS:
            return f"{_NEVER_ROLLS.get(workload.strategy, 'it is paused')}; {by_hand}"
        if borrower := self._borrowers.get((workload.kind, workload.namespace, workload.name)):
            return f"a new template would set off the Rollout {borrower}; {by_hand}"
        if _pods_down(workload) >= max(workload.replicas, 1) and workload.opt != "true":
            return (
                "a roll would take it down; "
                f"label the workload itself {OPT_LABEL}=true to accept that"
            )
        unclear = any(
            not each.target and each.state not in ("current", "outside", "mode")
            for each in rollout.diagnoses
        )
        # Where some pods are in ambient already, any roll may take the others' sidecars away.
        unclear |= rollout.curable[0].target != AMBIENT and any(p.enrolled for p in rollout.pods)
        if unclear or len({diagnosis.target for diagnosis in rollout.curable}) > 1:
            return "it is not clear that every pod would get the same proxy; see its other findings"
        return ""

    def _check_due(self, rollout: Rollout) -> None:
        case, settings = rollout.case, rollout.settings
        if rollout.record.staleFor != rollout.target:
            now = clock.stamp(case.now)
            rollout.record = rollout.record._replace(staleFor=rollout.target, staleSince=now)
        excused = rollout.needs_repair or any(diagnosis.is_down for diagnosis in rollout.curable)
        budget = None if excused else self._budget_in_the_way(rollout)
        stale_for = age(rollout.record.staleSince, case.now)
        if rollout.target == AMBIENT:
            lacks = self._gate.lacks
            if not case.check("ztunnel and the CNI agent are ready", not lacks, evidence=lacks):
                rollout.hold(Wait(Reason.AmbientNotReady, lacks))
                return
        for statement, holds, evidence, wait in (
            (
                "it has been stale long enough",
                stale_for >= settings["minStaleSeconds"],
                f"{stale_for:.0f} s of {settings['minStaleSeconds']} s",
                Wait(Reason.TooEarly, "minStaleSeconds"),
            ),
            (
                "a maintenance window is open",
                window_is_open(settings["windows"], settings["timeZone"], case.now),
                f"by the clock of {settings['timeZone']}" if settings["windows"] else "none is set",
                Wait(Reason.OutsideWindow, "one of proxies.windows"),
            ),
            (
                "the target's istiod is ready",
                rollout.curable[0].istiod_ready,
                rollout.target,
                Wait(Reason.IstiodNotReady, "its istiod Deployment"),
            ),
            (
                "it is ready, or a roll may mend it",
                rollout.is_ready or excused,
                rollout.readiness,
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
                rollout.hold(wait)
                return

    def _budget_in_the_way(self, rollout: Rollout) -> Budget | None:
        workload = rollout.workload
        # Its own label accepts the disruption, which only Argo's evictions cannot override.
        if workload.opt == "true" and workload.kind != "Rollout":
            return None
        # Argo keeps to a budget, and needs only one eviction.
        needed = 1 if workload.kind == "Rollout" else _pods_down(workload)
        for budget in self._budgets.get(workload.namespace, ()):
            selected = (selectors.matches(budget.selector, pod.labels) for pod in rollout.pods)
            if budget.allowed < needed and any(selected):
                return budget
        return None


def propose(rollout: Rollout, quota: Quota, ahead: str) -> None:
    """Propose a roll, which may have to wait for `ahead`. One that is under way has its place."""
    case, ref, now = rollout.case, rollout.workload.ref, clock.stamp(rollout.case.now)
    stale = min(rollout.stale_proxies, default="")
    had = rollout.record.rolledFrom if rollout.needs_repair else stale
    record = Record(rolledTo=rollout.target, rolledAt=now, rolledFrom=had)
    restart: Json = {"template": {"metadata": {"annotations": {STAMP_ANNOTATION: now}}}}
    if ref.kind == "Rollout":  # a new template would set off its canary steps
        restart = {"restartAt": now}
    step = rollout.open_step(case, None if rollout.has_a_place else quota)
    for source, facts in (rollout.mesh.preconditions(rollout.pods) | rollout.requires).items():
        step.require(source, facts)
    step.destroy(ref, merge_patch(ref, {**record.as_patch(), "spec": restart}), "ProxyStale")
    step.record_event(Reason.RefreshingProxy(f"Rolling to {rollout.target}."), now)
    case.verdict = f"roll it to {rollout.target}"
    case.reporter = partial(_report, rollout, ahead)


def _report(rollout: Rollout, ahead: str, case: Case, results: Sequence[Result]) -> None:
    """Count a rollout that begins, or else keep the workload's place in the queue."""
    [result] = results
    is_queued = result.limit == "quota"
    evidence = f"it waits for {ahead}" if is_queued else ""
    if not case.check("there is room for a rollout", not is_queued, evidence=evidence):
        case.wait(Reason.RolloutQueued(f"The roll to {rollout.target} waits for {ahead}."))
    if result.failed:
        case.note = result.state
    if result.state == "allowed":
        if result.step.quota:
            case.count("proxy_rollouts")
    elif result.state != "stale":
        rollout.save(case)


def _target(curable: list[Diagnosis]) -> str:
    """A roll for the registry or the mode alone is an attempt of its own."""
    target, changes = curable[0].target, {diagnosis.change for diagnosis in curable}
    return target if "" in changes else f"{target} {min(changes)}"


def _is_allowed(rollout: Rollout) -> bool:
    case, limit = rollout.case, rollout.settings["maxRollouts"]
    if not case.check(
        "it opts in",
        rollout.opted_in,
        otherwise=f"reported only: label it {OPT_LABEL}=true",
        evidence=partial(_opt_label, rollout),
    ):
        rollout.why_not = f"it does not opt in; label it {OPT_LABEL}=true"
        return False
    evidence = f"proxies.maxRollouts is {limit}"
    if not case.check("rolls are allowed", limit, otherwise="reported only", evidence=evidence):
        rollout.why_not = evidence
        return False
    return True


def _opt_label(rollout: Rollout) -> str:
    if not rollout.opt:
        return f"neither it nor its namespace has {OPT_LABEL}"
    return f"{'it' if rollout.workload.opt else 'its namespace'} has {OPT_LABEL}={rollout.opt}"


def _is_untried(rollout: Rollout, target: str) -> bool:
    case, record = rollout.case, rollout.record
    if case.check(
        "this target is new to it",
        record.rolledTo != target or record.overtaken,
        evidence=f"{target}; last rolled to {record.rolledTo or 'nothing'}",
    ):
        return True
    if not rollout.under_way:
        rollout.why_not = "it has had its one attempt"
        case.verdict = f"left alone: {rollout.why_not}"
        case.add(Reason.RollDidNotHelp(_why_it_did_not_help(rollout.workload, record)))
    return False


def _why_it_did_not_help(workload: Workload, record: Record) -> str:
    start = f"It was already rolled to {record.rolledTo}"
    retry = f"then remove the annotation {RECORD_ANNOTATION} to retry"
    if workload.stamp is None or workload.stamp >= record.rolledAt:
        return f"{start}. Compare a new pod with the injector, {retry}."
    owner = f"its owner, the {workload.owner}," if workload.owner else "whatever manages it"
    return (
        f"{start}, but {owner} reverted the restart, as it would kubectl's. Restart it "
        f"through that, or delete its pods one by one; or mend that, and {retry}."
    )


def _pods_down(workload: Workload) -> int:
    """Count what a roll takes down at once, by each controller's defaults and its rounding."""
    most, replicas = workload.maxUnavailable, workload.replicas
    if workload.strategy == "Recreate":
        return replicas
    if workload.kind in ("StatefulSet", "DaemonSet"):
        return math.ceil(_count(1 if most is None else most, replicas))
    down = math.floor(_count("25%" if most is None else most, replicas))
    # Argo evicts a pod before it replaces it, and so must a Deployment that may not surge.
    surges = workload.kind == "Deployment" and workload.maxSurge not in (0, "0%")
    return down if surges else max(down, 1)


def _count(amount: int | str, replicas: int) -> float:
    return int(amount[:-1]) * replicas / 100 if isinstance(amount, str) else amount
