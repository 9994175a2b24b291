"""One run from snapshots to reports. The runtime, the command and the tests all take this path."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from meshhooks.engine import lookups, pause
from meshhooks.engine.cache import RunCache
from meshhooks.protocol.bindings import Watch
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Ref
from meshhooks.protocol.output import Series
from meshhooks.sdk.case import Case, Decision
from meshhooks.sdk.findings import CommonReason, Finding
from meshhooks.sdk.hook import Hook
from meshhooks.sdk.settings import HookSettings
from meshhooks.sdk.steps import Result

if TYPE_CHECKING:
    from meshhooks.engine.preflight import Cluster
    from meshhooks.engine.pruning import Pruning


_SHARE_FOR_REPORTS = 0.2  # of the deadline


class Run(NamedTuple):
    reports: list[Decision]
    gauges: dict[Series, float]


def run(
    hook: Hook,
    snapshots: Snapshots,
    settings: HookSettings,
    now: datetime,
    *,
    cache: RunCache | None = None,
    connect: "Callable[[], Cluster] | None" = None,
    read: lookups.Reader | None = None,
    preview: bool = False,
    pruning: "Pruning | None" = None,
    skipped: Sequence[Watch] = (),
) -> Run:
    """Decide, execute and report. A `preview` has no cap, and reports on quiet objects too."""
    cache = cache or RunCache()
    snapshots = snapshots.for_a_run(
        preview=preview, keeps_notes=bool(connect), sees_pruning=bool(connect or pruning)
    )
    plan, _, spent = lookups.decide(hook, snapshots, settings, now, cache, read)
    for describe in plan.for_previews if preview else ():
        describe()
    wanted = (case for case in plan.cases if preview or not case.is_quiet)
    decisions = [case.freeze() for case in wanted if snapshots.in_scope(case.subject)]
    switches = pause.switches(hook.name, snapshots)
    in_view = (each for each in switches if each.binds_all or snapshots.in_scope(each.ref))
    decisions += [_about_switch(hook, switch, now) for switch in in_view]
    decisions += [_about_skipped(hook, watch, now) for watch in skipped]

    if any(decision.steps or decision.reporter for decision in decisions):
        outcomes = _carry_out(
            hook,
            decisions,
            settings,
            now,
            cache,
            connect,
            pruning=pruning,
            switches=switches,
            disruptions=float("inf") if preview else settings["maxActsPerRun"],
            seconds=settings["deadlineSeconds"] - spent,
        )
    else:  # most runs, which so do without the imports
        outcomes = [(decision, (), ()) for decision in decisions]
        cache.put("steps", {})
        cache.put("pace", None)
    cache.put("notes", {each.subject.uid: each.note for each, _, _ in outcomes if each.note})

    gauges = dict(plan.gauges)
    gauges["paused", ()] = 1 if any(switch.binds_all for switch in switches) else 0
    reports = []
    for follow_up, first, second in outcomes:
        paused = bool(switches) and any(switch.binds(follow_up.subject) for switch in switches)
        reports.append(_report(follow_up, first, second, now, paused=paused))
        for series, amount in follow_up.gauges:
            gauges[series] = gauges.get(series, 0) + amount
    return Run(reports, gauges)


def _carry_out(
    hook: Hook,
    decisions: Sequence[Decision],
    settings: HookSettings,
    now: datetime,
    cache: RunCache,
    connect: "Callable[[], Cluster] | None",
    *,
    pruning: "Pruning | None",
    switches: Sequence[pause.Switch],
    disruptions: float,
    seconds: float,
) -> list[tuple[Decision, tuple[Result, ...], tuple[Result, ...]]]:
    """Return each decision's follow-up, the results of its steps, and those of its records."""
    from meshhooks.engine import rights
    from meshhooks.engine.execute import Policy, execute
    from meshhooks.engine.limits import Pace
    from meshhooks.engine.retries import Backlog

    backlog, pace = Backlog(cache, now), Pace(cache, now)
    bindings = hook.bindings(settings)
    deadline = time.monotonic() + seconds
    policy = Policy(
        switches=switches,
        disruptions=disruptions,
        writes=pace.writes if connect else float("inf"),
        concurrency=settings["concurrency"],
        call_seconds=settings["callTimeoutSeconds"],
        deadline=deadline - seconds * _SHARE_FOR_REPORTS,
        declared=bindings if rights.declares(bindings) else (),
        pruning=pruning,
    )
    results = execute(decisions, policy, backlog, connect)

    # What a reporter writes is a record of the results, so it may not disrupt.
    follow_ups = [_follow_up(*pair, now) for pair in zip(decisions, results, strict=True)]
    for_reports = policy._replace(disruptions=0, writes=policy.writes / 4, deadline=deadline)
    recorded = execute(follow_ups, for_reports, backlog, connect)
    backlog.save()
    pace.save([result for each in (*results, *recorded) for result in each])
    return list(zip(follow_ups, results, recorded, strict=True))


def skip_finding(hook: Hook, watch: Watch) -> Finding:
    """Word the warning that a hook runs without a skippable watch."""
    message = (
        f"{hook.name} may not read {watch.kind} objects, so it runs without what needs them. "
        f"Grant list and watch on {watch.qualified} {watch.where}."
    )
    return CommonReason.KindForbidden(message)


def _about_skipped(hook: Hook, watch: Watch, now: datetime) -> Decision:
    case = Case(Ref(watch.api_version, watch.kind, "", "*"), now)
    case.verdict = "not watched"
    case.add(skip_finding(hook, watch))
    return case.freeze()


def _about_switch(hook: Hook, switch: pause.Switch, now: datetime) -> Decision:
    case = Case(switch.ref, now)
    where = "" if switch.binds_all else " in this namespace"
    case.verdict = f"pauses this hook{where}"
    message = f"{hook.name} does nothing{where} until this ConfigMap is changed or deleted."
    case.add(CommonReason.Paused(message))
    return case.freeze()


def _follow_up(decision: Decision, results: Sequence[Result], now: datetime) -> Decision:
    """Let the hook say what follows from the results. The steps that it adds replace the first."""
    if not results and not decision.reporter:
        return decision
    with Case.following(decision, now) as case:
        _find_what_is_held(case, results)
        if decision.reporter:
            decision.reporter(case, results)
    return case.freeze()


def _report(
    decision: Decision,
    first: tuple[Result, ...],
    second: tuple[Result, ...],
    now: datetime,
    *,
    paused: bool,
) -> Decision:
    final = decision
    if second or paused:
        case = Case.following(decision, now)
        _find_what_is_held(case, second)
        if paused and (first or second or case.pending):
            why = "the hook is paused"
            case.check("the hook is free to act", False, f"left alone: {why}", evidence=why)
            case.pending = False
        final = case.freeze()
    return final._replace(results=first + second)


def _find_what_is_held(case: Case, results: Sequence[Result]) -> None:
    for result in results:
        for _, cause in result.refused_events:
            case.add(CommonReason.EventRefused(cause))
        if result.state == "refused":
            case.add(CommonReason.WriteRefused(result.cause))
        elif result.held:
            message = f"Its work is held, and will be tried again: {result.cause}."
            finding = CommonReason.WorkHeld(message)
            case.add(finding if result.failed else finding._replace(severity="info"))
