"""Which resources are stuck, and which one pod of their operator to delete."""

from datetime import datetime
from functools import partial
from typing import NamedTuple

from meshhooks.engine import clock, expressions
from meshhooks.engine.plan import Case, Finding, Outcome, Plan
from meshhooks.protocol import operations
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref, group_of
from meshhooks.punch.history import ANNOTATION, History
from meshhooks.punch.rules import rules

_LONGEST_BACK_OFF_SECONDS = 6 * 3600
_MIN_AGE_SECONDS = 300


class _Operator(NamedTuple):
    """One pod of an operator."""

    uid: str
    namespace: str
    name: str
    serves: str | None
    phase: str
    created: str
    deleting: bool
    owned: bool
    sail: bool

    @property
    def ref(self) -> Ref:
        return Ref("v1", "Pod", self.namespace, self.name, self.uid)


class _Watched(NamedTuple):
    """A resource, as one rule sees it."""

    rule: Json
    record: Json
    pods: list[_Operator]


def decide(snapshots: Snapshots, settings: Json, now: datetime) -> Plan:
    # Several rules may watch one resource, which still has one history.
    resources: dict[Ref, list[_Watched]] = {}
    for name, rule in rules(settings).items():
        pods = [_Operator(**record) for record in snapshots[f"{name}/pods"]]
        for record in snapshots[f"{name}/resources"]:
            ref = Ref.of(rule["apiVersion"], rule["kind"], record)
            resources.setdefault(ref, []).append(_Watched(rule, record, pods))

    judge = _Judge(Plan(now), settings)
    for ref, views in resources.items():
        if snapshots.in_scope(ref):
            with judge.plan.about(ref) as case:
                judge.examine(case, views)
    return judge.plan


class _Judge:
    def __init__(self, plan: Plan, settings: Json):
        self.plan, self.settings = plan, settings
        self.punched: dict[Ref, Case] = {}  # every pod of an operator that loses one in this run

    def examine(self, case: Case, views: list[_Watched]) -> None:
        record = views[0].record
        history = History.read(record["history"])
        if not case.check("Is it staying?", not record["deleting"], otherwise="left alone: it is being deleted"):
            return
        try:
            tended = [view for view in views if not _holds(view, "ignore")]
            stuck = next((view for view in tended if _holds(view, "stuck")), None)
            pods = _serving(stuck) if stuck else []
        except expressions.ExpressionError as error:
            case.verdict = "left alone: a rule failed on it"
            case.find("warning", "ConditionFailed", f"{error}. Fix it in punch.rules.")
            return
        if not case.check("Does its operator tend it?", tended, otherwise="left alone: its operator ignores it"):
            return
        case.related = tuple(pod.ref for pod in pods)
        if case.check("Is it stuck?", stuck, otherwise="it is not stuck") and stuck:
            self._stuck(case, stuck, pods, history)
        elif history != History():
            self._recovering(case, history)

    def _recovering(self, case: Case, history: History) -> None:
        # A restarted operator clears the error for a moment, so only time shows a recovery.
        if not history.unstuckSince:
            case.write(history._replace(unstuckSince=clock.stamp(case.now)).stored_on(case.subject))
        elif clock.seconds_since(history.unstuckSince, case.now) >= self.settings["recoverySeconds"]:
            case.write(History().stored_on(case.subject))

    def _stuck(self, case: Case, view: _Watched, pods: list[_Operator], history: History) -> None:
        subject = case.subject
        labels = {"kind": subject.kind, "namespace": subject.namespace, "name": subject.name}
        self.plan.count("punch_stuck", **labels)
        pause = clock.back_off(history.restarts, self.settings["backOffSeconds"], _LONGEST_BACK_OFF_SECONDS)
        due = history.restarts < 1 or not -60 < clock.seconds_since(history.last, case.now) < pause
        if history.restarts + due >= 2:
            self.plan.count("punch_ineffective", **labels)
            message = "It is stuck again after a restart of its operator. Fix the error in its status."
            case.find("warning", "PunchIneffective", message)

        victim = _victim(case, view, pods)
        if victim and not case.check("Is its back-off over?", due, otherwise="waiting"):
            case.find("info", "BackingOff", f"The next restart comes {pause:.0f} s after {history.last}.")
        elif victim:
            self._punch(case, view, victim, pods, History(max(history.restarts, 0) + 1, clock.stamp(case.now)))
            return
        if history.unstuckSince:
            case.write(history._replace(unstuckSince="").stored_on(subject))

    def _punch(self, case: Case, view: _Watched, victim: _Operator, pods: list[_Operator], history: History) -> None:
        case.verdict = f"stuck: restart {victim.ref}"
        case.find("info", "OperatorStuck", f"Its operator will not retry, so {victim.ref} is deleted.")
        # One restart serves every resource of that operator, and all their records go with it.
        leader = self.punched.get(victim.ref, case)
        leader.assume(case.subject, {("metadata", "annotations", ANNOTATION): view.record["history"]})
        leader.write(history.stored_on(case.subject))
        if leader is case:
            case.destroy(victim.ref, operations.delete(victim.ref), "OperatorStuck")
            self.punched |= {pod.ref: case for pod in pods}
        case.settle = partial(_announce, case, leader, history)


def _holds(view: _Watched, condition: str) -> bool:
    return condition in view.rule and expressions.holds(view.rule[condition], view.record["parts"])


def _serving(view: _Watched) -> list[_Operator]:
    if not (pairing := view.rule.get("pairing")):
        return view.pods
    value = expressions.evaluate(pairing["resource"], view.record["parts"])
    own = [pod for pod in view.pods if pod.serves == ("" if value is None else str(value))]
    return own or [pod for pod in view.pods if pod.serves == "" and pairing.get("emptyServesAll")]


def _victim(case: Case, view: _Watched, pods: list[_Operator]) -> _Operator | None:
    sail = group_of(case.subject.api_version) == "sailoperator.io" or any(pod.sail for pod in pods)
    if not case.check("Could a restart help?", not sail, otherwise="left alone: Sail retries by itself"):
        case.find("warning", "SailNotRestarted", "The Sail operator retries by itself. Fix the error in the status.")
        return None
    if not case.check("Has it an operator pod?", pods, otherwise="left alone: its operator was not found"):
        where = f"{view.rule['podNamespace']} with the labels {view.rule['podLabels']}"
        case.find("warning", "OperatorNotFound", f"It is stuck, and no pod in {where} serves it. Check punch.rules.")
        return None
    owned = [pod for pod in pods if pod.owned]
    if not case.check("Would a deleted pod be replaced?", owned, otherwise="left alone: the pod has no owner"):
        case.find("warning", "OperatorOwnerless", "It is stuck, but nothing would replace its operator's pod.")
        return None
    min_age = view.rule.get("minAgeSeconds", _MIN_AGE_SECONDS)
    eligible = [
        pod
        for pod in owned
        if pod.phase == "Running" and not pod.deleting and pod.created
        if clock.seconds_since(pod.created, case.now) > min_age
    ]
    if not case.check(f"Is one Running, and more than {min_age} s old?", eligible, otherwise="waiting"):
        case.find("info", "OperatorNotSettled", f"It is stuck, but no operator pod has run for {min_age} s yet.")
        return None
    return min(eligible, key=lambda pod: (pod.created, pod.name))  # the oldest is the likeliest leader


def _announce(case: Case, leader: Case, history: History, _: Outcome) -> None:
    for write in leader.writes:  # none are left if the brakes held the restart
        if write.destroys:
            message = f"Deleted {write.destroys}, which was stuck on this resource (restart {history.restarts})."
            case.announce(Finding("info", "OperatorRestarted", message), history.last)
            for finding in case.findings:
                if finding.reason == "PunchIneffective" and history.restarts == 2:
                    case.announce(finding, history.last)
