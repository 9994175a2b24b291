"""One namespace's refusals, silence or slowness cost the others nothing, and lose no progress."""

import threading
import time
from collections import Counter

import pytest

from meshhooks import Quota, Ref, delete, merge_patch
from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.engine import emit, preflight
from meshhooks.engine.cache import RunCache
from meshhooks.protocol.stops import Method, Stop
from tests.unit.chores import config_map, creating, deleting, many, run_of
from tests.unit.scripted import Scripted, take


def in_namespace(name, answer):
    return Scripted(admit=lambda target: answer if target.namespace == name else 0)


def namespaces(run):
    return Counter(write.target.namespace for case in run.cases for write in case.writes)


def tried_at(seconds, answer, objects=None):
    """The moments, of those given, at which a create in the namespace `a` gets a dry run."""
    cache, tried = RunCache(), []
    for moment in seconds:
        cluster = in_namespace("a", answer)
        run = run_of(creating, objects or many("a", 1), cluster=cluster, cache=cache, at=moment)
        assert run.operations == []
        tried += [moment] if cluster.dry_runs else []
    return tried


def test_the_cap_counts_only_what_passed():
    def refuse_the_first_ten(target):
        return "no" if target.name < "a-010" else 0

    cluster = Scripted(admit=refuse_the_first_ten)
    run = run_of(deleting, many("a", 15), {"maxActsPerRun": 3}, cluster=cluster)
    assert run.deleted == ["a-010", "a-011", "a-012"]
    assert len(cluster.dry_runs) == 13


def test_a_quota_counts_only_what_passed_and_goes_by_rank():
    def decide(case):
        rank = -int(case.subject.name[2:])
        case.step(quota=Quota("turns", 1, rank)).write(delete(case.subject))

    cluster = Scripted(admit=lambda target: "no" if target.name == "a-002" else 0)
    run = run_of(decide, many("a", 3), cluster=cluster)
    assert run.states == ["deferred", "allowed", "refused"]
    assert run.reasons == ["WriteRefused"]


def test_namespaces_take_turns_within_a_run():
    things = [*many("a", 5), *many("b", 5), *many("c", 1)]
    run = run_of(deleting, things, {"maxActsPerRun": 5}, cluster=Scripted())
    assert namespaces(run) == {"a": 2, "b": 2, "c": 1}


def test_a_namespace_whose_own_object_gets_no_answer_holds_up_no_other():
    def decide(case):
        namespace = Ref("v1", "Namespace", "", case.subject.namespace)
        case.subject = namespace
        case.step(needs_dry_run=True).write(merge_patch(namespace, {}))

    things = [config_map(name, "x") for name in "abcdefgh"]
    silent = Scripted(admit=lambda target: 99 if target.name == "a" else 0)
    assert run_of(decide, things, cluster=silent).states == ["unreachable"] + ["allowed"] * 7


def test_namespaces_take_turns_from_run_to_run():
    things, cache, order = [*many("a", 2), *many("b", 2), *many("c", 2)], RunCache(), []
    for second in range(6):
        own = {"maxActsPerRun": 1}
        run = run_of(deleting, things, own, cluster=Scripted(), cache=cache, at=second)
        things, order = run.after(), order + list(namespaces(run))
    assert "".join(order) == "abcabc"


def test_what_was_refused_goes_last_and_stays_reported_while_it_waits():
    old, new, cache = config_map("a", "old"), config_map("a", "z"), RunCache()
    run_of(deleting, [old], cluster=in_namespace("a", "not today"), cache=cache)
    run = run_of(deleting, [old, new], {"maxActsPerRun": 1}, cluster=Scripted(), cache=cache, at=60)
    assert run.deleted == ["z"]
    assert run.message("WriteRefused") == "The API server refused ConfigMap a/old: not today"
    assert run_of(deleting, [old], cluster=Scripted(), cache=cache, at=61).deleted == ["old"]


@pytest.mark.parametrize("answer", ["no", UnavailableError(503, "busy")])
def test_a_failure_backs_off_to_half_a_minute(answer):
    assert tried_at(range(100), answer) == [0, 1, 3, 7, 15, 31, 61, 91]


def test_a_clock_that_is_set_back_puts_no_retry_off():
    assert tried_at([7200, 0], "no") == [7200, 0]


def test_the_wait_that_the_server_asks_for_is_kept():
    throttled = UnavailableError(429, "too many requests")
    throttled.retry_after = 20
    assert tried_at(range(45), throttled) == [0, 20, 40]


def test_a_throttled_namespace_is_asked_only_a_few_times():
    cluster = in_namespace("a", UnavailableError(429, "too many requests"))
    run = run_of(creating, many("a", 50), cluster=cluster)
    assert len(cluster.dry_runs) == 5
    assert set(run.states) == {"unreachable"}


def test_an_act_that_is_sent_to_no_effect_gives_way():
    things, cache, own = many("a", 2), RunCache(), {"maxActsPerRun": 1}
    runs = [run_of(deleting, things, own, cluster=Scripted(), cache=cache, at=n) for n in range(3)]
    assert [run.deleted for run in runs] == [["a-000"], ["a-000"], ["a-001"]]
    assert "to no effect" in runs[2].message("WriteRefused")


def test_after_a_few_dry_runs_like_writes_are_trusted():
    cluster = Scripted()
    run = run_of(creating, [*many("a", 50), *many("b", 2)], cluster=cluster)
    assert namespaces(run) == {"a": 50, "b": 2}
    assert Counter(ref.namespace for ref in cluster.dry_runs) == {"a": 5, "b": 2}


def test_after_one_refusal_like_writes_all_get_a_dry_run():
    cluster = Scripted(admit=lambda target: "no" if target.name in ("a-000", "a-019") else 0)
    assert namespaces(run_of(creating, many("a", 20), cluster=cluster)) == {"a": 18}


def test_a_write_that_did_not_appear_is_repeated_only_after_a_dry_run():
    things, cache = many("a", 8), RunCache()
    cluster = Scripted(admit=lambda target: "no" if target.name == "a-007" else 0)
    assert len(run_of(creating, things, cluster=cluster, cache=cache).operations) == 8
    assert run_of(creating, things, cluster=cluster, cache=cache, at=1).states[-1] == "refused"


def test_a_webhook_that_times_out_gets_no_write_and_few_dry_runs():
    cluster = in_namespace("a", 30)
    run = run_of(creating, [*many("a", 50), *many("b", 8)], cluster=cluster)
    assert namespaces(run) == {"b": 8}
    assert Counter(ref.namespace for ref in cluster.dry_runs)["a"] == 5
    assert {finding[:2] for finding in run.findings} == {("warning", "WorkHeld")}
    assert "no answer" in run.cases[49].findings[0].message


def test_slow_failures_are_retried_seldom_however_many_there_are():
    moments = tried_at(range(0, 80, 2), 30, many("a", 50))
    assert moments == [0, 14, 40, 66]


def test_a_webhook_that_accepts_after_five_seconds_is_waited_for_the_second_time():
    things, cache = many("a", 4), RunCache()

    def created_at(seconds, objects):
        run = run_of(creating, objects, cluster=in_namespace("a", 5), cache=cache, at=seconds)
        return [operation["object"]["metadata"]["name"] for operation in run.operations]

    assert created_at(0, things) == []
    assert created_at(14, things) == ["a-000", "a-001"]
    assert created_at(29, [*things[2:], config_map("b", "b-000")]) == ["b-000"]
    assert created_at(30, things[2:]) == ["a-002", "a-003"]


def test_a_large_change_behind_a_webhook_goes_in_parts():
    things, cache, parts = [*many("a", 100), *many("b", 3)], RunCache(), []
    for second in range(3):
        cluster = in_namespace("a", 0.2)
        run = run_of(
            deleting, things, {"maxActsPerRun": 200}, cluster=cluster, cache=cache, at=second
        )
        things, parts = run.after(), [*parts, len(run.deleted)]
        assert len(cluster.dry_runs) == len(run.deleted)
    assert parts[0] in (43, 44)
    assert things == []


def test_slow_writes_share_one_allowance_and_go_last():
    things = [*many("a", 2), *many("b", 2), *many("c", 2)]
    run = run_of(
        creating, things, cluster=Scripted(admit=lambda ref: 0 if ref.namespace == "c" else 3)
    )
    sent = [each["object"]["metadata"]["name"] for each in emit.operations(run.cases)]
    assert sent == ["c-000", "c-001", "a-000", "b-000"]
    assert "in parts" in run.message("WorkHeld")


def test_what_passed_before_the_deadline_is_kept(monkeypatch):
    def admit(target):
        if target.name == "a-002":
            monkeypatch.setattr(preflight, "monotonic", lambda: float("inf"))
        return 0

    run = run_of(deleting, many("a", 5), {"concurrency": 1}, cluster=Scripted(admit=admit))
    assert run.states == ["allowed"] * 3 + ["deferred"] * 2
    assert "deadline" in run.message("WorkHeld")


@pytest.mark.parametrize(("seconds", "state"), [(1, "deferred"), (2, "unreachable")])
def test_a_call_that_the_deadline_cuts_short_is_not_held_against_the_server(
    seconds, state, monkeypatch
):
    def admit(_):
        take(seconds)
        monkeypatch.setattr(preflight, "monotonic", lambda: float("inf"))
        return UnavailableError(0, "no answer")

    assert run_of(deleting, many("a", 1), cluster=Scripted(admit=admit)).states == [state]


def test_the_time_to_connect_is_not_taken_for_a_webhooks_delay():
    assert set(run_of(creating, many("far-away", 50), cluster=Scripted()).states) == {"allowed"}


def stopping(case):
    case.step().stop([Stop("sidecar", "1", (Method("exec", ("quit",)),))])


def test_the_stops_of_a_burst_all_go_at_once():
    together = threading.Barrier(8, timeout=5)

    def meet(_):
        together.wait()
        return ""

    assert run_of(stopping, many("a", 8), cluster=Scripted(stop=meet)).states == ["allowed"] * 8


def test_the_steps_leave_a_share_of_the_deadline_for_their_records():
    left = []

    class Noting(Scripted):
        def stop(self, pod, live, stops, deadline):
            left.append(deadline - time.monotonic())
            return ()

    run_of(stopping, many("a", 1), {"deadlineSeconds": 10}, cluster=Noting())
    assert left[0] < 8


def test_a_roll_whose_first_read_fails_takes_no_place_in_a_quota():
    class Failing(Scripted):
        def get(self, ref):
            if ref.namespace == "a":
                raise ApiError(403, "no")
            return super().get(ref)

    def decide(case):
        case.step(quota=Quota("turns", 1, 0)).write(delete(case.subject))

    assert run_of(decide, [*many("a", 1), *many("b", 1)], cluster=Failing()).deleted == ["b-000"]


def test_work_that_only_waits_its_turn_is_no_warning():
    run = run_of(deleting, many("a", 2), {"maxActsPerRun": 1}, cluster=Scripted())
    assert [finding[:2] for finding in run.findings] == [("info", "WorkHeld")]
