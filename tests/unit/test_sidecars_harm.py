"""No stop may make a Job run its work again, or change what the Job decides."""

import json

import pytest

from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.engine import lookups
from meshhooks.engine.cache import RunCache
from meshhooks.sidecars import HOOK
from tests.builders import NOW, manifest, stored
from tests.unit.harness import Run, edit, later
from tests.unit.scripted import Scripted
from tests.unit.world import RUNNING, container, ended, pod

SQL = container("cloud-sql-proxy")
SHIPPER = {"meshhooks.dev/sidecars": "logs=sigterm"}


def job(*rules, name="job"):
    policy = {"podFailurePolicy": {"rules": list(rules)}} if rules else {}
    return stored(manifest("batch/v1", "Job", "jobs", name, spec=policy))


def rule(action, operator, *codes, name=None):
    only = {"containerName": name} if name else {}
    return {"action": action, "onExitCodes": {"operator": operator, "values": list(codes), **only}}


def failed_pod(owner, sidecar=SQL):
    return stored(pod(container("work", ended(1)), sidecar), owner=owner)


class Failing(Scripted):
    """Answers each read of a Job with `error`."""

    def __init__(self, error):
        super().__init__()
        self.error = error

    def get(self, ref):
        found = super().get(ref)
        if ref.kind == "Job":
            raise self.error
        return found


def jobs_read(cluster):
    return [ref.name for ref in cluster.reads if ref.kind == "Job"]


@pytest.mark.parametrize(
    ("rules", "signalled"),
    [
        ([], True),
        ([rule("Ignore", "In", 137, 143)], False),
        ([rule("FailJob", "In", 143)], False),
        ([rule("FailJob", "NotIn", 1, 2)], False),
        ([rule("Ignore", "In", 143, name="cloud-sql-proxy")], False),
        ([rule("Ignore", "In", 143), rule("FailJob", "In", 1)], False),
        ([rule("Ignore", "In", 143, name="work")], True),
        ([rule("Ignore", "In", 137)], True),
        ([rule("Count", "In", 143)], True),
        ([rule("FailJob", "In", 1), rule("Ignore", "In", 143)], True),
        ([rule("FailJob", "NotIn", 42)], True),
        ([{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]}], True),
    ],
)
def test_failed_work_gets_a_non_zero_stop_only_where_the_job_decides_the_same(rules, signalled):
    owner = job(*rules)
    run = Run(HOOK, [owner, failed_pod(owner)], cluster=Scripted())
    assert bool(run.stops) == signalled
    assert ("podFailurePolicy from" in run.message("SidecarUnstoppable")) != signalled


def test_a_policy_leaves_the_methods_that_exit_zero():
    owner = job(rule("Ignore", "In", 143))
    sidecar = container("cloud-sql-proxy", args=["--quitquitquit"])
    [stop] = Run(HOOK, [owner, failed_pod(owner, sidecar)], cluster=Scripted()).stops
    assert [method.type for method in stop.methods] == ["http", "exec"]


def test_a_job_that_may_not_be_read_gets_no_such_stop_until_it_may():
    owner, cache = job(), RunCache()
    objects = [owner, failed_pod(owner)]
    denied = Run(HOOK, objects, cluster=Failing(ApiError(403, "cannot get jobs")), cache=cache)
    assert denied.stops == []
    assert "cannot get jobs" in denied.message("SidecarUnstoppable")
    assert Run(HOOK, objects, now=later(29), cluster=Scripted(), cache=cache).stops == []
    assert Run(HOOK, objects, now=later(30), cluster=Scripted(), cache=cache).stops


def test_a_job_that_is_gone_gets_no_such_stop():
    run = Run(HOOK, [failed_pod(job())], cluster=Scripted())
    assert run.stops == []
    assert "it was not found" in run.message("SidecarUnstoppable")


def test_no_answer_about_the_job_is_a_wait_and_is_asked_again_at_once():
    owner, cache = job(), RunCache()
    objects = [owner, failed_pod(owner)]
    waiting = Run(HOOK, objects, cluster=Failing(UnavailableError(503, "not now")), cache=cache)
    assert (waiting.reasons, waiting.stops, waiting.events) == (["JobUnread"], [], [])
    assert Run(HOOK, objects, cluster=Scripted(), cache=cache).stops


def test_a_job_is_read_once_and_only_when_an_exit_code_is_in_doubt():
    doubtful, plain, cache = job(rule("Ignore", "In", 143)), job(name="plain"), RunCache()
    with_istio = edit(failed_pod(plain, container("istio-proxy")), {"metadata": {"name": "other"}})
    objects = [doubtful, plain, failed_pod(doubtful), with_istio]
    first, second = Scripted(), Scripted()
    Run(HOOK, objects, cluster=first, cache=cache)
    again = Run(HOOK, objects, now=later(9000), cluster=second, cache=cache)
    assert jobs_read(first) == ["job"]
    assert jobs_read(second) == []
    assert "SidecarUnstoppable" in again.reasons

    Run(HOOK, [], cluster=Scripted(), cache=cache)
    assert cache.get(lookups.SNAPSHOT) == []


def test_a_preview_that_lacks_the_job_says_so():
    run = Run(HOOK, [failed_pod(job())])
    assert run.stops
    assert "no podFailurePolicy was weighed" in run.cases[0].verdict


def test_a_recording_keeps_the_policy(meshhooks, tmp_path):
    owner = job(rule("Ignore", "In", 143))
    (tmp_path / "dump.json").write_text(json.dumps([owner, failed_pod(owner)]))
    options = "--hook", "stop_sidecars", "--into", tmp_path, "--now", NOW
    meshhooks("record", "case", tmp_path / "dump.json", *options)
    _, out, _ = meshhooks("replay", tmp_path / "stop_sidecars")
    assert "from Count to Ignore" in out


def shipping(owner, name, work, logs=RUNNING, **spec):
    containers = container("work", work), container("logs", logs)
    return stored(pod(*containers, name=name, annotations=SHIPPER, **spec), owner=owner)


def after_a_stop_that_exits(code, owner, work_code=0):
    """The first pod of a Job, as the kubelet reports it once it has been signalled."""
    first = shipping(owner, "first", ended(work_code))
    _, asked = Run(HOOK, [owner, first], cluster=Scripted()).after()
    phase = "Failed" if code or work_code else "Succeeded"
    status = shipping(owner, "first", ended(work_code), ended(code), phase=phase)["status"]
    return edit(asked, {"status": status})


@pytest.mark.parametrize("recorded", [False, True])
def test_the_next_pod_is_spared_what_failed_the_first(recorded):
    owner = job()
    first = after_a_stop_that_exits(143, owner)
    if recorded:
        [first] = Run(HOOK, [first]).after()
    run = Run(HOOK, [first, shipping(owner, "second", ended())])
    assert run.stops == []
    assert "exit 143 as it did in the pod first" in run.message("SidecarUnstoppable")
    assert "WillNotStop" in Run(HOOK, [first, shipping(owner, "second", RUNNING)]).reasons


def test_a_lesson_is_applied_to_a_pod_that_is_like_a_quiet_one_of_another_job():
    owner = job()
    first = after_a_stop_that_exits(143, owner)
    quiet, doomed = shipping(job(name="other"), "a", RUNNING), shipping(owner, "b", RUNNING)
    run = Run(HOOK, [first, quiet, doomed], cache=RunCache())
    assert {case.subject.name for case in run.cases} == {"first", "b"}
    assert "WillNotStop" in run.reasons


def test_the_failed_pod_stays_in_view_and_is_told_once():
    told = Run(HOOK, [after_a_stop_that_exits(143, job())])
    assert told.events == ["SidecarFailed"]
    later_run = Run(HOOK, told.after())
    assert (later_run.reasons, later_run.operations) == (["SidecarFailed"], [])


def test_a_lesson_holds_for_one_job_in_one_namespace():
    owner = job()
    first = after_a_stop_that_exits(143, owner)
    assert Run(HOOK, [first, shipping(job(name="other"), "second", ended())]).stops
    assert Run(HOOK, [first, shipping(owner, "second", ended(), namespace="theirs")]).stops


def test_a_clean_exit_teaches_nothing():
    owner = job()
    assert Run(HOOK, [after_a_stop_that_exits(0, owner), shipping(owner, "second", ended())]).stops


@pytest.mark.parametrize(("rules", "signalled"), [([], True), ([rule("Ignore", "In", 143)], False)])
def test_a_code_learnt_after_failed_work_is_weighed_against_the_policy(rules, signalled):
    owner = job(*rules)
    [first] = Run(HOOK, [after_a_stop_that_exits(143, owner, work_code=1)]).after()
    run = Run(HOOK, [owner, first, shipping(owner, "second", ended(1))])
    assert bool(run.stops) == signalled


def test_a_foreseen_exit_after_failed_work_leaves_the_watch():
    owner = job()
    _, asked = Run(HOOK, [owner, failed_pod(owner)], cluster=Scripted()).after()
    done = pod(
        container("work", ended(1)), container("cloud-sql-proxy", ended(143)), phase="Failed"
    )
    run = Run(HOOK, [edit(asked, {"status": done["status"]})])
    assert run.events == ["SidecarStopped"]
    assert Run(HOOK, run.after()).cases == []


@pytest.mark.parametrize(("ended_at", "stopped_again"), [(0, False), (-5, True)])
def test_a_sidecar_that_our_stop_restarted_is_not_stopped_that_way_again(ended_at, stopped_again):
    first = shipping(job(), "first", ended(), restartPolicy="OnFailure")
    [asked] = Run(HOOK, [first], cluster=Scripted()).after()
    last = {"terminated": {"exitCode": 143, "finishedAt": later(ended_at)}}
    asked["status"]["containerStatuses"][0]["lastState"] = last
    run = Run(HOOK, [asked], now=later(600))
    assert bool(run.stops) == stopped_again
    assert ("which restarts it" in run.message("SidecarFailed")) != stopped_again


@pytest.mark.parametrize(
    "exits", ['"x"', '{"SIGTERM by exec": "143"}', '{"SIGTERM by exec": null}']
)
def test_a_damaged_lesson_holds_nothing_up(exits):
    record = {"meshhooks.dev/stop-attempts": f'{{"logs": {{"exits": {exits}}}}}'}
    damaged = edit(shipping(job(), "first", ended()), {"metadata": {"annotations": record}})
    assert Run(HOOK, [damaged]).stops
