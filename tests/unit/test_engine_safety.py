"""The checks between a decision and an act. Each test fails if its check is removed."""

import pytest

from meshhooks import Finding, Quota, Ref, create, delete, merge_patch
from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.engine.cache import RunCache
from meshhooks.protocol.stops import Method, Stop
from tests.builders import manifest
from tests.unit.chores import config_map, deleting, ref_of, run_of
from tests.unit.harness import edit, later
from tests.unit.scripted import Scripted, refusing

THING = config_map("a", "thing")
DONE = Finding("info", "Done", "It is done.")
STOP = Stop("sidecar", "1", (Method("exec", ("quit",)),))


def by_destroy(case):
    case.destroy(case.subject, delete(case.subject), "Test")


def by_write(case):
    case.write(delete(case.subject))


def by_a_step(case):
    case.step().write(delete(case.subject))


def with_a_record(case):
    step = case.step()
    step.write(merge_patch(case.subject, {"data": {"told": "yes"}}))
    step.destroy(case.subject, delete(case.subject), "Test")
    step.record_event(DONE)


each_way_to_delete = pytest.mark.parametrize("decide", [by_destroy, by_write, by_a_step])


@each_way_to_delete
def test_a_delete_goes_after_a_live_read_and_a_dry_run(decide):
    cluster = Scripted()
    run = run_of(decide, [THING], cluster=cluster)
    assert [operation["name"] for operation in run.operations] == ["thing"]
    assert cluster.reads == [ref_of(THING)]
    assert [ref.name for ref in cluster.dry_runs] == ["thing"]


@each_way_to_delete
@pytest.mark.parametrize(
    "live",
    [
        [],
        [edit(THING, {"metadata": {"uid": "a namesake's"}})],
        [edit(THING, {"metadata": {"deletionTimestamp": later(0)}})],
    ],
    ids=["gone", "namesake", "being deleted"],
)
def test_only_the_very_object_of_the_snapshot_is_deleted(decide, live):
    run = run_of(decide, [THING], cluster=Scripted(live))
    assert run.operations == []
    assert run.states == ["stale"]


@each_way_to_delete
def test_every_delete_counts_towards_the_cap(decide):
    things = [config_map("a", name) for name in "xyz"]
    run = run_of(decide, things, {"maxActsPerRun": 2}, cluster=Scripted())
    assert run.states == ["allowed", "allowed", "deferred"]
    assert "maxActsPerRun" in run.message("WorkHeld")


def test_a_delete_of_another_object_is_checked_by_that_objects_uid():
    other = config_map("a", "other")
    live = [THING, edit(other, {"metadata": {"uid": "a namesake's"}})]
    run = run_of(lambda case: case.write(delete(ref_of(other))), [THING], cluster=Scripted(live))
    assert run.states == ["stale"]


def test_every_act_gets_a_dry_run_however_many_like_it_passed():
    things = [config_map("a", f"thing-{number:02}") for number in range(12)]
    cluster = Scripted(admit=lambda target: "no" if target.name == "thing-11" else 0)
    run = run_of(deleting, things, cluster=cluster)
    assert run.states == ["allowed"] * 11 + ["refused"]


@pytest.mark.parametrize(
    ("answer", "state"),
    [("no", "refused"), (None, "stale"), (UnavailableError(503, "busy"), "unreachable")],
)
@pytest.mark.parametrize("position", [0, 1])
def test_an_act_its_record_and_its_event_go_together_or_not_at_all(answer, state, position):
    answers = iter([0] * position + [answer])
    run = run_of(with_a_record, [THING], cluster=Scripted(admit=lambda _: next(answers)))
    assert run.operations == []
    assert run.states == [state]


def test_a_refused_event_is_left_out_and_reported():
    run = run_of(with_a_record, [THING], cluster=Scripted(admit=refusing("over quota", "Event")))
    assert run.deleted == ["thing"]
    assert run.events == []
    assert run.reasons == ["EventRefused"]
    assert "over quota" in run.message("EventRefused")


def test_an_event_that_exists_holds_up_nothing():
    cluster = Scripted(admit=lambda target: None if target.kind == "Event" else 0)
    run = run_of(with_a_record, [THING], cluster=cluster)
    assert run.deleted == ["thing"]
    assert run.findings == []


@pytest.mark.parametrize(
    ("seen", "live", "state"),
    [
        ("1", "1", "allowed"),
        ("", None, "allowed"),
        ("1", "2", "stale"),
        ("1", None, "stale"),
        ("", "1", "stale"),
    ],
)
def test_a_step_needs_every_fact_that_it_requires(seen, live, state):
    def decide(case):
        step = case.step()
        step.require(case.subject)
        step.require(case.subject, {("kind",): "ConfigMap", ("data", "turn"): seen})
        step.write(merge_patch(case.subject, {"data": {"turn": "3"}}))

    cluster = Scripted([edit(THING, {"data": {"turn": live}})])
    assert run_of(decide, [THING], cluster=cluster).states == [state]


def test_preconditions_are_checked_where_the_dry_run_is_skipped():
    def decide(case):
        step = case.step()
        step.require(case.subject)
        step.write(merge_patch(case.subject, {"data": {"a": "b"}}))

    things = [config_map("a", f"thing-{number}") for number in range(7)]
    cluster = Scripted(things[:6])
    assert run_of(decide, things, cluster=cluster).states == ["allowed"] * 6 + ["stale"]
    assert len(cluster.dry_runs) == 5


@pytest.mark.parametrize(
    ("error", "state"),
    [
        (ApiError(403, "forbidden"), "refused"),
        (UnavailableError(0, "no answer"), "unreachable"),
        (KeyError("a fault of ours"), "unreachable"),
    ],
)
def test_a_read_that_fails_holds_its_step_and_no_other(error, state):
    class Failing(Scripted):
        def get(self, ref):
            if ref.namespace == "a":
                raise error
            return super().get(ref)

    run = run_of(deleting, [THING, config_map("b", "other")], cluster=Failing())
    assert run.states == [state, "allowed"]
    assert error.args[0] in run.findings[0].message


def stopping(case):
    case.step().stop([STOP])


def test_no_container_of_a_namesake_is_stopped():
    cluster = Scripted([edit(THING, {"metadata": {"uid": "a namesake's"}})])
    assert run_of(stopping, [THING], cluster=cluster).states == ["stale"]
    assert cluster.stopped == []


def test_no_container_is_stopped_beyond_the_cap():
    cluster = Scripted()
    run_of(stopping, [THING, config_map("a", "z")], {"maxActsPerRun": 1}, cluster=cluster)
    assert cluster.stopped == [("thing", "sidecar")]


def test_a_stop_that_waits_is_not_made_and_takes_nothing_of_the_cap():
    def decide(case):
        case.step().stop([STOP._replace(waits=case.subject.name == "thing")])

    cluster = Scripted()
    run_of(decide, [THING, config_map("a", "z")], {"maxActsPerRun": 1}, cluster=cluster)
    assert cluster.stopped == [("z", "sidecar")]


def test_no_container_is_stopped_in_a_step_whose_write_is_refused():
    def decide(case):
        step = case.step()
        step.write(merge_patch(case.subject, {"data": {"a": "b"}}))
        step.stop([STOP])

    cluster = Scripted(admit=lambda _: "no")
    assert run_of(decide, [THING], cluster=cluster).states == ["refused"]
    assert cluster.stopped == []


@pytest.mark.parametrize("decide", [deleting, stopping])
def test_a_paused_hook_asks_nothing_and_sends_nothing(decide):
    labels = {"meshhooks.dev/pause": "true"}
    switch = manifest("v1", "ConfigMap", "meshhooks", "pause", labels=labels, data={"all": "true"})
    cluster = Scripted()
    run = run_of(decide, [THING, switch], cluster=cluster)
    assert not run.busy
    assert cluster.reads == []
    assert run.reasons == ["Paused"]
    assert run.cases[0].verdict == "left alone: the hook is paused"


def test_what_is_out_of_scope_is_not_touched():
    cluster = Scripted()
    things = [THING, config_map("b", "other")]
    run = run_of(deleting, things, cluster=cluster, scope=lambda ref: ref.namespace == "b")
    assert run.deleted == ["other"]
    assert len(cluster.reads) == 1


def test_a_reporter_cannot_act():
    def decide(case):
        case.reporter = lambda case, _: by_destroy(case)

    assert run_of(decide, [THING], cluster=Scripted()).operations == []


def test_a_fault_in_a_reporter_costs_only_its_own_writes():
    def report(case, _):
        case.write(merge_patch(case.subject, {"data": {"a": "b"}}))
        raise KeyError("odd")

    def decide(case):
        by_destroy(case)
        case.reporter = report

    run = run_of(decide, [THING], cluster=Scripted())
    assert [operation["operation"] for operation in run.operations] == ["DeleteInBackground"]
    assert "KeyError: 'odd'" in run.cases[0].traceback


def test_a_cases_own_writes_go_with_the_next_act_or_else_the_last():
    def decide(case):
        for name in ("before", "x", "between", "y", "after"):
            if len(name) == 1:
                case.write(delete(Ref("v1", "ConfigMap", "a", name)))
            else:
                case.write(create(config_map("a", name)))

    steps = run_of(decide, [THING]).steps
    assert [[write.target.name for write in step.writes] for step in steps] == [
        ["before", "x"],
        ["between", "y", "after"],
    ]


def one_at_a_time(case):
    step = case.step(quota=Quota("turns", room=1, rank=0))
    step.destroy(case.subject, delete(case.subject), "Test")


def test_a_stale_step_keeps_its_place_in_a_quota():
    other = config_map("b", "other")
    run = run_of(one_at_a_time, [THING, other], cluster=Scripted([other]))
    assert run.states == ["stale", "deferred"]


def test_what_was_sent_keeps_its_place_ahead_of_a_newcomer_while_the_snapshot_lags():
    sent, cache = config_map("b", "sent"), RunCache()
    run_of(one_at_a_time, [sent], cluster=Scripted(), cache=cache)
    for seconds in (1, 2):
        cluster = Scripted([THING])
        run = run_of(one_at_a_time, [THING, sent], cluster=cluster, cache=cache, at=seconds)
        assert run.states == ["deferred", "stale"]


def test_what_was_sent_keeps_its_place_while_it_cannot_be_read():
    class Unreadable(Scripted):
        def get(self, ref):
            if ref.name == "sent":
                raise UnavailableError(0, "no answer")
            return super().get(ref)

    sent, cache = config_map("b", "sent"), RunCache()
    run_of(one_at_a_time, [sent], cluster=Scripted(), cache=cache)
    for seconds in (1, 1):
        run = run_of(one_at_a_time, [THING, sent], cluster=Unreadable(), cache=cache, at=seconds)
        assert run.states == ["deferred", "unreachable"]


@pytest.mark.parametrize("kind", ["Delete", "DeleteInBackground", "JQPatch"])
def test_an_operation_that_is_written_by_hand_is_refused(kind):
    run = run_of(lambda case: case.write({**delete(case.subject), "operation": kind}), [THING])
    assert run.operations == []
    assert "make each operation with create" in run.message("Unreadable")
