"""What `plan` and `explain` say of Jobs and CronJobs, from their templates."""

import json

import pytest

from meshhooks.cli import rights
from meshhooks.engine.cache import RunCache
from meshhooks.sidecars import HOOK
from meshhooks.sidecars.pod import shape_of
from tests.builders import manifest, stored
from tests.unit.harness import Run, edit
from tests.unit.world import container, ended, pod

HANGS = {"name": "cloud-sql-proxy", "image": "cloud-sql-proxy:2"}
QUITS = {**HANGS, "args": ["--quitquitquit"]}


def job_spec(*sidecars, labels=None, annotations=None, **spec):
    containers = [{"name": "work", "image": "work:1"}, *sidecars]
    template = {
        "metadata": {"labels": labels, "annotations": annotations},
        "spec": {"restartPolicy": "Never", "containers": containers},
    }
    return {"template": template, **spec}


def job(*sidecars, **spec):
    return manifest("batch/v1", "Job", "jobs", "report", spec=job_spec(*sidecars, **spec))


def cron_job(*sidecars, **spec):
    template = {"spec": job_spec(*sidecars, **spec)}
    return manifest("batch/v1", "CronJob", "jobs", "nightly", spec={"jobTemplate": template})


def forecast(*objects, **own):
    return Run(HOOK, objects, own, forecast=True)


@pytest.mark.parametrize("kind", [job, cron_job])
def test_a_template_that_is_sure_to_hang_is_warned_of(kind):
    run = forecast(kind(HANGS))
    assert run.reasons == ["WillNotStop"]
    assert "--quitquitquit" in run.message("WillNotStop")
    assert not run.busy


@pytest.mark.parametrize("kind", [job, cron_job])
@pytest.mark.parametrize(
    ("sidecars", "spec"),
    [
        ([], {}),
        ([QUITS], {}),
        ([{"name": "second", "image": "work:2"}], {}),
        ([HANGS], {"labels": {"meshhooks.dev/stop-sidecars": "false"}}),
        ([], {"manualSelector": True}),
    ],
)
def test_any_other_template_is_not(kind, sidecars, spec):
    run = forecast(kind(*sidecars, **spec))
    assert run.findings == []
    assert run.cases[0].verdict != "nothing to do"


def test_a_typo_in_the_annotation_shows_before_there_is_a_pod():
    slipped = job(QUITS, annotations={"meshhooks.dev/sidecars": "log=sigterm"})
    assert forecast(slipped).reasons == ["BadAssignment"]


def test_the_pods_of_a_manual_selector_must_be_brought_in():
    manual = job(QUITS, manualSelector=True, labels={"run": "a"})
    assert "sidecars.watchAllPods" in forecast(manual).message("WillNotStop")
    assert forecast(manual, watchAllPods=True).findings == []
    assert forecast(manual, choose=[{"selector": {"matchLabels": {"run": "a"}}}]).findings == []


def test_the_settings_of_namespaces_and_methods_count():
    assert forecast(job(HANGS), namespaces={"exclude": ["jobs"]}).cases == []
    assert forecast(job(QUITS), methods=["signal"]).reasons == ["WillNotStop"]


def test_a_finished_job_has_no_future():
    done = edit(job(HANGS), {"status": {"conditions": [{"type": "Failed", "status": "True"}]}})
    assert forecast(done).findings == []


def test_a_job_with_a_pod_is_warned_of_once():
    owner = stored(job(HANGS))
    running = stored(pod(container("work"), container("cloud-sql-proxy")), owner=owner)
    run = forecast(owner, running)
    assert [case.subject.kind for case in run.cases if case.findings] == ["Pod"]


@pytest.mark.parametrize("target", ["job/report", "cronjob/nightly", "cj/nightly"])
def test_explain_leads_to_the_pods(target, meshhooks, tmp_path):
    parent = stored(cron_job(QUITS))
    owner = stored(job(QUITS), owner=parent)
    stuck = stored(pod(container("work", ended()), container("istio-proxy")), owner=owner)
    (tmp_path / "dump.json").write_text(json.dumps([parent, owner, stuck, pod(name="other")]))

    status, out, _ = meshhooks("explain", target, tmp_path / "dump.json", "-n", "jobs")
    assert status == 0
    assert "It goes with Pod jobs/job-x" in out
    assert "stop istio-proxy" in out
    assert "jobs/other" not in out


def test_the_runtime_watches_no_job():
    on_jobs = {str(right) for right in rights.needed(HOOK, {}) if right.group == "batch"}
    assert on_jobs == {"get jobs.batch"}


def running(name, args=("--quitquitquit",), **more):
    sidecar = container("cloud-sql-proxy", args=list(args))
    return pod(container("work"), sidecar, name=name, **{"labels": {"job-name": name}, **more})


@pytest.mark.parametrize(
    "unlike",
    [
        {"args": []},
        {"restartPolicy": "Always"},
        {"annotations": {"meshhooks.dev/sidecars": "nobody=sigterm"}},
        {"labels": {"job-name": "c", "meshhooks.dev/stopping": "true"}},
    ],
)
def test_a_quiet_pod_speaks_only_for_those_that_are_like_it(unlike):
    pods = [running("a"), running("b"), running("c", **unlike), running("d", **unlike)]
    run = Run(HOOK, pods, cache=RunCache())
    assert [case.subject.name for case in run.cases] == ["c", "d"]


def test_pods_that_differ_in_their_names_and_jobs_have_one_shape():
    pods = [
        stored(running(name), owner=stored(edit(job(), {"metadata": {"name": name}})))
        for name in "ab"
    ]
    first, second = Run(HOOK, pods).results["job-pods"]
    assert first["job"] != second["job"]
    assert shape_of(first) == shape_of(second)
