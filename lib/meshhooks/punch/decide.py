"""Which resources are stuck, and which one pod of their operator to delete."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from meshhooks import (
    Case,
    CommonReason,
    Json,
    Operation,
    Plan,
    Reasons,
    Ref,
    Snapshots,
    clock,
    delete,
    expressions,
    merge_patch,
    records,
)
from meshhooks.punch.watch import HISTORY_ANNOTATION, Rule, Settings, rules

_LONGEST_BACK_OFF_SECONDS = 6 * 3600
_MIN_AGE_SECONDS = 300


class Reason(Reasons):
    BackingOff = "info", "The resource is stuck, and the next restart waits for its time."
    OperatorNotFound = (
        "warning",
        "The resource is stuck, and no pod serves it.",
        "Check the rule's `podNamespace` and `podLabels`.",
    )
    OperatorNotSettled = "info", "The operator's pod is too young to be restarted."
    OperatorOwnerless = (
        "warning",
        "Nothing would replace the operator's pod, so it is not deleted.",
        "Run the operator from a Deployment.",
    )
    OperatorRestarted = "info", "The operator's pod was deleted. This is only an Event."
    OperatorStuck = "info", "The resource is stuck, so its operator is restarted."
    PunchIneffective = (
        "warning",
        "The resource is stuck again after a restart.",
        "Fix the error in its status.",
    )
    SailNotRestarted = (
        "warning",
        "The Sail operator retries by itself, so a restart would not help.",
        "Fix the error in the status.",
    )


_INEFFECTIVE = Reason.PunchIneffective(
    "It is stuck again after a restart of its operator. Fix the error in its status.",
)


class History(NamedTuple):
    """The restarts that a resource has cost, kept on the resource itself."""

    restarts: int = 0
    last: str = ""
    unstuckSince: str = ""

    def stored_on(self, resource: Ref) -> Operation:
        annotations = {HISTORY_ANNOTATION: records.dumps(records.stored(self))}
        return merge_patch(resource, {"metadata": {"annotations": annotations}})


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

    rule: Rule
    record: Json
    pods: list[_Operator]


class _Restart(NamedTuple):
    """One stuck resource's wish for a restart."""

    case: Case
    pod: _Operator
    operator: list[_Operator]  # all the pods that serve the resource
    stored: str  # its history as the snapshot shows it
    history: History  # as it is after the restart


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    # Several rules may watch one resource, which still has one history.
    resources: dict[Ref, list[_Watched]] = {}
    for name, rule in rules(settings).items():
        pods = [_Operator(**record) for record in snapshots[f"{name}/pods"]]
        for record in snapshots[f"{name}/resources"]:
            ref = Ref.of(rule["apiVersion"], rule["kind"], record)
            resources.setdefault(ref, []).append(_Watched(rule, record, pods))

    plan, restarts = Plan(now), []
    for ref, views in resources.items():
        if snapshots.in_scope(ref):
            with plan.about(ref) as case:
                if restart := _examine(case, views, settings):
                    restarts.append(restart)
    for shared in _by_operator(restarts):
        _restart(shared)
    return plan


def _examine(case: Case, views: list[_Watched], settings: Settings) -> _Restart | None:
    record = views[0].record
    history = records.read(History, records.loads(record["history"]))
    if not case.check(
        "it is not being deleted",
        not record["deleting"],
        otherwise="left alone: it is being deleted",
    ):
        return None
    try:
        managed = [view for view in views if not _holds(view, "ignore")]
        stuck = next((view for view in managed if _holds(view, "stuck")), None)
        pods = _serving(stuck) if stuck else []
    except expressions.ExpressionError as error:
        case.verdict = "left alone: a rule failed on it"
        case.add(CommonReason.ConditionFailed(f"{error}. Fix it in punch.rules."))
        return None
    if not case.check(
        "its operator tends it",
        managed,
        otherwise="left alone: its operator ignores it",
        evidence="" if managed else f"`{views[0].rule['ignore']}` holds",
    ):
        return None
    case.related = tuple(pod.ref for pod in pods)
    case.check(
        "it is stuck",
        stuck,
        otherwise="it is not stuck",
        evidence=f"by `{(stuck or managed[0]).rule['stuck']}`",
    )
    if stuck:
        return _when_stuck(case, stuck, pods, history, settings)
    if history != History():
        _when_recovering(case, history, settings)
    return None


def _when_recovering(case: Case, history: History, settings: Settings) -> None:
    # A restarted operator clears the error for a moment, so only time shows a recovery.
    if not history.unstuckSince:
        case.write(history._replace(unstuckSince=clock.stamp(case.now)).stored_on(case.subject))
    elif clock.seconds_since(history.unstuckSince, case.now) >= settings["recoverySeconds"]:
        case.write(History().stored_on(case.subject))


def _when_stuck(
    case: Case, view: _Watched, pods: list[_Operator], history: History, settings: Settings
) -> _Restart | None:
    subject = case.subject
    labels = {"kind": subject.kind, "namespace": subject.namespace, "name": subject.name}
    case.count("punch_stuck", **labels)
    pause = clock.back_off(history.restarts, settings["backOffSeconds"], _LONGEST_BACK_OFF_SECONDS)
    due = history.restarts < 1 or not -60 < clock.seconds_since(history.last, case.now) < pause
    if history.restarts >= 2 or (history.restarts == 1 and due):
        case.count("punch_ineffective", **labels)
        case.add(_INEFFECTIVE)

    pod = _pod_to_delete(case, view, pods)
    if pod and case.check(
        "its back-off is over",
        due,
        otherwise="waiting",
        evidence=f"{pause:.0f} s from {history.last}" if history.restarts else "no restart yet",
    ):
        case.verdict = f"stuck: restart {pod.ref}"
        case.add(Reason.OperatorStuck(f"Its operator will not retry, so {pod.ref} is deleted."))
        after = History(max(history.restarts, 0) + 1, clock.stamp(case.now))
        return _Restart(case, pod, pods, view.record["history"], after)
    if pod:
        message = f"The next restart comes {pause:.0f} s after {history.last}."
        case.add(Reason.BackingOff(message))
    if history.unstuckSince:
        case.write(history._replace(unstuckSince="").stored_on(subject))
    return None


def _by_operator(restarts: Sequence[_Restart]) -> list[list[_Restart]]:
    """Group the wishes that one restart serves. An operator loses one pod in a run."""
    groups: list[list[_Restart]] = []
    group_of_pod: dict[Ref, list[_Restart]] = {}
    for restart in restarts:
        if restart.pod.ref not in group_of_pod:
            groups.append([])
            group_of_pod |= {pod.ref: groups[-1] for pod in restart.operator}
        group_of_pod[restart.pod.ref].append(restart)
    return groups


def _restart(shared: Sequence[_Restart]) -> None:
    """Add one step with every resource's record, the delete, and then the Events."""
    step, pod = shared[0].case.step(), shared[0].pod.ref
    for each in shared:
        step.require(
            each.case.subject, {("metadata", "annotations", HISTORY_ANNOTATION): each.stored}
        )
        step.write(each.history.stored_on(each.case.subject))
    step.destroy(pod, delete(pod), "OperatorStuck")
    for each in shared:
        resource, count = each.case.subject, each.history.restarts
        message = f"Deleted {pod}, which was stuck on this resource (restart {count})."
        step.record_event(Reason.OperatorRestarted(message), each.history.last, resource)
        if count == 2:
            step.record_event(_INEFFECTIVE, each.history.last, resource)
    for each in shared[1:]:
        each.case.pending = True  # so that `apply` keeps it in scope


def _holds(view: _Watched, condition: Literal["stuck", "ignore"]) -> bool:
    return condition in view.rule and expressions.holds(view.rule[condition], view.record["parts"])


def _serving(view: _Watched) -> list[_Operator]:
    if not (pairing := view.rule.get("pairing")):
        return view.pods
    value = expressions.evaluate(pairing["resource"], view.record["parts"])
    paired = [pod for pod in view.pods if pod.serves == ("" if value is None else str(value))]
    return paired or [
        pod for pod in view.pods if pod.serves == "" and pairing.get("emptyServesAll")
    ]


def _pod_to_delete(case: Case, view: _Watched, pods: list[_Operator]) -> _Operator | None:
    sail = case.subject.group == "sailoperator.io" or any(pod.sail for pod in pods)
    if not case.check(
        "a restart could help",
        not sail,
        "left alone: Sail retries by itself",
        evidence="the operator is Sail" if sail else "",
    ):
        message = "The Sail operator retries by itself. Fix the error in the status."
        case.add(Reason.SailNotRestarted(message))
        return None
    if not case.check(
        "it has an operator pod",
        pods,
        "left alone: its operator was not found",
        evidence=", ".join(pod.name for pod in pods),
    ):
        where = f"{view.rule['podNamespace']} with the labels {view.rule['podLabels']}"
        message = f"It is stuck, and no pod in {where} serves it. Check punch.rules."
        case.add(Reason.OperatorNotFound(message))
        return None
    owned = [pod for pod in pods if pod.owned]
    if not case.check(
        "a deleted pod would be replaced",
        owned,
        otherwise="left alone: the pod has no owner",
        evidence=f"{len(owned)} of {len(pods)} have an owner",
    ):
        message = "It is stuck, but nothing would replace its operator's pod."
        case.add(Reason.OperatorOwnerless(message))
        return None
    min_age = view.rule.get("minAgeSeconds", _MIN_AGE_SECONDS)
    eligible = [
        pod
        for pod in owned
        if pod.phase == "Running" and not pod.deleting and pod.created
        if clock.seconds_since(pod.created, case.now) > min_age
    ]
    if not case.check(
        f"one is Running, and more than {min_age} s old",
        eligible,
        "waiting",
        evidence=", ".join(f"{pod.name} is {pod.phase}, made {pod.created}" for pod in owned),
    ):
        message = f"It is stuck, but no operator pod has run for {min_age} s yet."
        case.add(Reason.OperatorNotSettled(message))
        return None
    # The oldest is the likeliest leader.
    return min(eligible, key=lambda pod: (pod.created, pod.name))
