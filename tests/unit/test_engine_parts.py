"""The parts of a run, each on its own: the builders, the preflight, the budget and the backlog."""

import time
from datetime import timedelta

import pytest

from meshhooks import Case, Finding, Hook, Plan, Quota, Result, clock, create, delete, merge_patch
from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.engine import flow, limits, pause, preflight
from meshhooks.engine.cache import RunCache
from meshhooks.engine.execute import Policy, execute
from meshhooks.engine.limits import Budget, Lane
from meshhooks.engine.retries import Backlog, Past, step_key
from meshhooks.errors import OutOfTimeError
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.stops import Attempt, Method, Stop
from meshhooks.sdk.steps import Step, Write
from tests.builders import manifest
from tests.unit.chores import config_map, ref_of
from tests.unit.scripted import Scripted, refusing, take

NOW = clock.now("2026-03-02T10:00:00Z")
THING = config_map("a", "thing")
REF = ref_of(THING)
PATCH = merge_patch(REF, {"data": {"a": "b"}})
STOP = Stop("sidecar", "1", (Method("exec", ("quit",)),))
DONE = Finding("info", "Done", "It is done.")
WRITING = Step(writes=(Write(PATCH),))
DELETING = Step(writes=(Write(delete(REF), REF),))


@pytest.fixture
def case():
    return Case(REF, NOW)


def test_only_a_no_sets_the_verdict(case):
    assert case.check("One?", 1, otherwise="first") is True
    assert case.check("Two?", 0) is False
    assert case.verdict == "nothing to do"
    case.check("Three?", None, otherwise="third")
    assert case.verdict == "third"
    assert case.checks == [("One?", True, ""), ("Two?", False, ""), ("Three?", False, "")]


def test_findings_add_up_and_none_is_repeated(case):
    for reason in ("One", "Two", "One"):
        case.find("info", reason, "")
    assert [finding.reason for finding in case.findings] == ["One", "Two"]


def test_a_case_that_waits_is_pending(case):
    case.wait(Finding("info", "Soon", "More will follow."))
    assert case.pending is True
    assert case.verdict == "waiting"


def test_no_step_replaces_another(case):
    case.step().write(PATCH)
    case.step().stop([STOP])
    case.write(PATCH)
    case.destroy(REF, delete(REF), "Test")
    assert [len(step.writes) for step in case.freeze().steps] == [1, 0, 2]


def test_a_fault_takes_back_all_of_a_cases_work(case):
    with case:
        case.step().stop([STOP])
        case.destroy(REF, delete(REF), "Test")
        case.pending, case.reporter = True, print
        raise KeyError("odd")
    decision = case.freeze()
    assert decision.steps == ()
    assert decision.reporter is None
    assert decision.pending is False
    assert decision.verdict == "left alone: it could not be understood"


def test_an_interrupt_is_no_fault_of_a_case(case):
    with pytest.raises(SystemExit), case:
        raise SystemExit


def test_each_delete_is_an_act_and_a_pods_due_stops_are_one():
    assert WRITING.disruptions == 0
    assert Step(writes=DELETING.writes * 2).disruptions == 2
    assert Step(stops=(STOP, STOP)).disruptions == 1
    assert Step(stops=(STOP._replace(waits=True),)).disruptions == 0


def checked(step, cluster, *, deadline=float("inf")):
    cluster.default_to([THING])
    return preflight.check(cluster, REF, step, preflight.Limits(5, deadline), dry_run=True)


@pytest.fixture
def stopping(case):
    builder = case.step()
    builder.stop([STOP])
    return builder.step


@pytest.mark.parametrize(
    ("attempts", "state"), [((), "stale"), ((Attempt("sidecar", STOP.methods[0]),), "allowed")]
)
def test_stops_get_the_live_pod_and_are_stale_if_none_was_made(attempts, state, stopping):
    calls = []

    class Noting(Scripted):
        def stop(self, *call):
            calls.append(call)
            return attempts

    result = checked(stopping, Noting(), deadline=7)
    assert calls == [(REF, THING, (STOP,), 7)]
    assert result.state == state
    assert result.attempts == attempts
    assert result.verified is True


def test_a_step_whose_read_fails_is_not_verified(stopping):
    class Unreadable(Scripted):
        def get(self, ref):
            raise ApiError(403, "no")

    assert checked(stopping, Unreadable()).verified is False


def test_a_stop_with_no_time_left_is_deferred(stopping):
    result = checked(stopping, Scripted(stop=OutOfTimeError()))
    assert result.state == "deferred"
    assert result.limit == "deadline"


def test_a_refused_event_does_not_spare_the_delete_after_it_a_dry_run(case):
    builder = case.step()
    builder.record_event(DONE)
    builder.write(delete(REF))
    cluster = Scripted(admit=refusing("no", "Event", "ConfigMap"))
    assert checked(builder.step, cluster).state == "refused"


@pytest.mark.parametrize(
    ("current", "stored", "state"),
    [
        ({"a": 1}, {"spec": {"a": 1}}, "unchanged"),
        ({"a": 1}, {"spec": {"a": 2}}, "allowed"),
        (None, {"data": {}}, "allowed"),
    ],
)
def test_a_step_is_unchanged_only_if_the_server_would_store_its_current_spec(
    current, stored, state
):
    assert checked(WRITING._replace(current_spec=current), Scripted(stores=stored)).state == state


@pytest.mark.parametrize("answer", [0, "no", UnavailableError(503, "busy")])
def test_a_result_has_the_time_of_its_own_calls(answer):
    def admit(_):
        take(1)
        return answer

    take(100)
    assert checked(WRITING, Scripted(admit=admit)).seconds == pytest.approx(1)


def test_a_lane_takes_its_delay_from_the_fastest_step_that_passed():
    lane = Lane()
    for state, seconds in [("allowed", 1.5), ("allowed", 1.05), ("refused", 0), ("allowed", 1.9)]:
        lane.learn(Result(WRITING, state, seconds=seconds))
    assert lane.seconds == pytest.approx(1)


@pytest.mark.parametrize(
    ("result", "clean", "blocked"),
    [
        (Result(WRITING, "allowed", seconds=1.9), True, False),
        (Result(WRITING, "allowed", seconds=2), True, True),
        (Result(WRITING, "allowed", refused_events=((REF, "no"),)), False, False),
        (Result(WRITING, "refused"), False, False),
        (Result(WRITING, "unreachable"), False, True),
    ],
)
def test_a_lane_learns_whether_to_trust_and_whether_to_try_like_steps(result, clean, blocked):
    lane = Lane()
    lane.learn(result)
    assert lane.answered is True
    assert lane.clean is clean
    assert bool(lane.obstacle) is blocked


def test_the_cap_holds_acts_and_no_other_write():
    left = Budget(1, writes=100)
    assert left.objection("a", DELETING, 0) == ""
    left.spend("a", DELETING, 0)
    assert left.objection("b", DELETING, 0) == "cap"
    assert left.objection("b", WRITING, 0) == ""


def test_a_quota_holds_what_is_past_its_room_in_a_copy_too():
    step, left = WRITING._replace(quota=Quota("turns", 2, 0)), Budget(0, writes=100)
    left.spend("a", step, 0)
    twin = left.copy()
    twin.spend("a", step, 0)
    assert twin.objection("a", step, 0) == "quota"
    assert left.objection("a", step, 0) == ""


@pytest.mark.parametrize(("seconds", "elsewhere"), [(1, ""), (limits.SLOW_SECONDS, "webhook")])
def test_each_namespace_has_six_seconds_but_slow_steps_share_them(seconds, elsewhere):
    left = Budget(0, writes=100)
    for _ in range(int(6 / seconds)):
        assert left.objection("a", WRITING, seconds) == ""
        left.spend("a", WRITING, seconds)
    assert left.objection("a", WRITING, seconds) == "webhook"
    assert left.objection("b", WRITING, seconds) == elsewhere
    assert left.objection("a", WRITING, 0) == ""


def next_backlog(backlog, cache, seconds=0):
    backlog.save()
    cache.save()
    return Backlog(cache, NOW + timedelta(seconds=seconds))


def past_after(past, result, **how):
    """What the next run knows of a step that was held."""
    cache = RunCache()
    backlog = Backlog(cache, NOW)
    backlog.note_held(backlog.task(0, REF, DELETING)._replace(past=past), result, **how)
    return next_backlog(backlog, cache).task(0, REF, DELETING).past


@pytest.mark.parametrize(("verified", "sent"), [(True, 0), (False, 2)])
def test_what_was_sent_is_forgotten_once_it_is_seen_not_to_have_happened(verified, sent):
    result = Result(DELETING, "refused", verified=verified)
    assert past_after(Past(sent=2), result, slow=False).sent == sent


@pytest.mark.parametrize(("tried", "failures"), [(True, 3), (False, 2)])
def test_only_a_step_that_was_tried_has_failed_once_more(tried, failures):
    past = past_after(Past(failures=2), Result(DELETING, "refused"), slow=False, tried=tried)
    assert past.failures == failures


@pytest.mark.parametrize(
    ("slow", "seconds", "asked", "wait"),
    [(False, 0, 0, 1), (True, 5, 0, 15), (False, 0, 60, 60), (False, 0, 86400, 300)],
)
def test_the_first_wait_after_a_failure(slow, seconds, asked, wait):
    result = Result(DELETING, "unreachable", seconds=seconds, retry_after=asked)
    assert past_after(Past(), result, slow=slow).retry_at == NOW.timestamp() + wait


@pytest.mark.parametrize(
    ("seconds", "state", "idle", "due"),
    [
        (24, "unreachable", True, False),
        (25, "unreachable", False, True),
        (0, "deferred", False, False),
        (0, "deferred", True, True),
    ],
)
def test_slow_retries_wait_unless_they_make_progress_in_an_idle_run(seconds, state, idle, due):
    cache = RunCache()
    backlog = Backlog(cache, NOW)
    task = backlog.task(0, REF, WRITING)._replace(past=Past(state=state, slow=True))
    backlog.note_retries([task])
    assert next_backlog(backlog, cache, seconds).is_due(task, idle=idle) is due


def test_the_backlog_forgets_what_is_no_longer_wanted():
    cache = RunCache()
    backlog = Backlog(cache, NOW)
    backlog.note_sent(backlog.task(0, REF, DELETING))
    next_backlog(backlog, cache).save()
    cache.save()
    assert cache.get("steps") == cache.get("lastDisruptions") == {}


def key_at(seconds, value="same", finding=DONE, stop=STOP):
    now = NOW + timedelta(seconds=seconds)
    builder = Case(REF, now).step()
    builder.write(merge_patch(REF, {"data": {"at": clock.stamp(now), "value": value}}))
    builder.record_event(finding, dedupe_key=seconds)
    builder.stop([stop])
    return step_key(REF, builder.step, now)


def test_a_step_is_known_by_its_content_and_not_its_time():
    assert key_at(1) == key_at(0)
    assert key_at(0, value="other") != key_at(0)
    assert key_at(0, finding=DONE._replace(message="other")) != key_at(0)
    assert key_at(0, stop=STOP._replace(container="other")) != key_at(0)


def executed(steps, cluster, cache=None, *, at=0, disruptions=100):
    """Execute steps of one object, one at a time, and return their results."""
    cache, now = cache or RunCache(), NOW + timedelta(seconds=at)
    decision = Case(REF, now).freeze()._replace(steps=tuple(steps))
    backlog, policy = (
        Backlog(cache, now),
        Policy((), disruptions, 1000, 1, 5, time.monotonic() + 600),
    )
    cluster.default_to([THING])
    [results] = execute([decision], policy, backlog, lambda: cluster)
    backlog.save()
    cache.save()
    return results


def states(results):
    return [result.state for result in results]


def creates(count):
    secrets = [manifest("v1", "Secret", "a", str(number)) for number in range(count)]
    return [Step(writes=(Write(create(secret)),)) for secret in secrets]


def test_steps_behind_a_slow_one_wait_untried():
    cluster = Scripted(admit=lambda _: 2.1)
    results = executed(creates(6), cluster)
    assert len(cluster.dry_runs) == 5
    assert states(results) == ["allowed"] * 3 + ["deferred"] * 3
    assert {result.limit for result in results[3:]} == {"webhook"}


def test_steps_behind_one_with_no_answer_share_its_cause_and_its_back_off():
    cache, cluster = RunCache(), Scripted(admit=lambda _: UnavailableError(503, "busy"))
    *_, last = executed(creates(6), cluster, cache)
    assert last.state == "unreachable"
    assert last.cause == "a write like it in this namespace failed: busy"
    assert last.verified is False
    assert Backlog(cache, NOW).task(0, REF, last.step).past.failures == 0
    assert executed([last.step], cluster, cache)[0].cause == last.cause
    assert len(cluster.dry_runs) == 5


def test_a_step_that_asks_for_a_dry_run_gets_one_in_a_trusted_lane():
    *first, last = creates(7)
    cluster = Scripted()
    executed([*first, last._replace(needs_dry_run=True)], cluster)
    assert [ref.name for ref in cluster.dry_runs] == ["0", "1", "2", "3", "4", "6"]


def test_no_like_write_is_trusted_while_a_refused_one_waits():
    cache, steps, cluster = RunCache(), creates(8), Scripted()
    executed(steps[:1], Scripted(admit=lambda _: "no"), cache)
    assert states(executed(steps, cluster, cache)) == ["refused"] + ["allowed"] * 7
    assert len(cluster.dry_runs) == 7


@pytest.mark.parametrize(("step", "third"), [(DELETING, "refused"), (WRITING, "allowed")])
def test_only_a_disruptive_action_is_not_sent_a_third_time(step, third):
    cache = RunCache()
    results = [executed([step], Scripted(), cache)[0] for _ in range(3)]
    assert states(results) == ["allowed", "allowed", third]


def test_a_disruptive_action_that_was_sent_twice_and_is_gone_is_only_stale():
    cache = RunCache()
    executed([DELETING], Scripted(), cache)
    executed([DELETING], Scripted(), cache)
    assert states(executed([DELETING], Scripted(admit=lambda _: None), cache)) == ["stale"]


def test_a_refusal_is_forgotten_once_the_step_is_only_stale():
    cache = RunCache()
    executed([WRITING], Scripted(admit=lambda _: "no"), cache)
    assert states(executed([WRITING], Scripted(admit=lambda _: None), cache, at=1)) == ["stale"]
    assert cache.get("steps") == {}


def test_a_refusal_stays_reported_if_its_retry_runs_out_of_time():
    cache = RunCache()
    executed([WRITING], Scripted(admit=lambda _: "no"), cache)
    late = Scripted(admit=lambda _: OutOfTimeError())
    assert states(executed([WRITING], late, cache, at=1)) == ["refused"]


def test_a_slow_failure_is_retried_once_with_more_patience():
    cache, cluster = RunCache(), Scripted(admit=lambda _: 6)
    assert states(executed([WRITING], cluster, cache)) == ["unreachable"]
    assert states(executed([WRITING], cluster, cache, at=14)) == ["unreachable"]
    assert len(cluster.dry_runs) == 1
    assert states(executed([WRITING], cluster, cache, at=16)) == ["allowed"]


def test_stops_that_were_made_are_never_reported_as_held(stopping):
    slow = Scripted(admit=lambda _: 4)
    steps = [stopping._replace(writes=step.writes) for step in creates(3)]
    assert states(executed(steps, slow)) == ["allowed"] * 3
    assert len(slow.stopped) == 3


def test_calls_end_before_the_run_stops_waiting_for_them(stopping):
    deadlines = []

    class Noting(Scripted):
        def stop(self, pod, live, stops, deadline):
            deadlines.append(deadline)
            return ()

    decision = Case(REF, NOW).freeze()._replace(steps=(stopping,))
    policy = Policy((), 1, 1000, 1, 5, time.monotonic() + 600)
    execute([decision], policy, Backlog(RunCache(), NOW), lambda: Noting([THING]))
    assert deadlines == [policy.deadline - 0.3]


def test_a_step_that_the_deadline_left_unchecked_does_not_go():
    decision = Case(REF, NOW).freeze()._replace(steps=(DELETING,))
    policy = Policy((), 1, 1000, 1, 5, deadline=time.monotonic() - 1)
    results = execute([decision], policy, Backlog(RunCache(), NOW), Scripted)
    assert results == [(limits.deferred(DELETING, "deadline"),)]


def run_of(plan, *, pauses=(), preview=False):
    switches = [THING["metadata"] | {"hooks": [name]} for name in pauses]
    hook = Hook("chores", lambda _: [], lambda *_: plan)
    own = Hook("any", list, print).settings({}) | {"maxActsPerRun": 1}
    return flow.run(hook, Snapshots({pause.SNAPSHOT: switches}), own, NOW, preview=preview)


def test_gauges_add_up_over_the_plan_and_its_cases():
    plan = Plan(NOW)
    for counter in (plan, plan.about(REF)):
        counter.count("things", kind="a")
        counter.count("things", 10, kind="a")
    assert run_of(plan).gauges == {("things", (("kind", "a"),)): 22, ("paused", ()): 0}


@pytest.mark.parametrize(("preview", "writes"), [(False, [1, 0]), (True, [1, 1, 0])])
def test_only_a_preview_has_no_cap_and_reports_on_quiet_objects(preview, writes):
    plan = Plan(NOW)
    plan.about(REF).write(delete(REF))
    plan.about(REF).write(delete(REF))
    plan.about(REF)
    assert [len(report.writes) for report in run_of(plan, preview=preview).reports] == writes


@pytest.mark.parametrize(("name", "paused"), [("chores", 1), ("all", 1), ("other", 0)])
def test_a_switch_pauses_the_hooks_that_it_names(name, paused):
    assert run_of(Plan(NOW), pauses=[name]).gauges["paused", ()] == paused


def test_a_pause_holds_a_reporters_writes_and_ends_the_wait():
    plan = Plan(NOW)
    plan.about(REF).reporter = lambda case, _: case.write(PATCH)
    plan.about(REF).wait(Finding("info", "Soon", "More will follow."))
    reporting, waiting, switch = run_of(plan, pauses=["all"]).reports
    assert reporting.writes == []
    assert reporting.verdict == "left alone: the hook is paused"
    assert waiting.pending is False
    assert waiting.checks == (("the hook is free to act", False, "the hook is paused"),)
    assert switch.verdict == "pauses this hook"


def test_a_lane_that_waits_for_its_sample_holds_up_no_other_lane():
    cluster = Scripted(admit=refusing("no", "Secret"))
    executed([*creates(6), WRITING], cluster)
    assert [ref.name for ref in cluster.dry_runs] == ["0", "1", "2", "3", "4", "thing", "5"]
