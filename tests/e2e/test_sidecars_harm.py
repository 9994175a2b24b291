"""The two ways in which a stop could make a Job run its work again."""

from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually
from tests.e2e.workloads import cloud_sql, job, pods_of, status_of, still_runs, work_has_ended

# The real proxy, which exits 143 on SIGTERM, under an entry that does not know that.
UNKNOWN_PROXY = {**cloud_sql(), "name": "db"}
AS_SIGTERM = {"meshhooks.dev/sidecars": "db=sigterm"}


def failing_job(ns, name, **only):
    ignore = {"action": "Ignore", "onExitCodes": {"operator": "In", "values": [137, 143], **only}}
    made = job(ns, name, cloud_sql(), work="sleep 3; exit 1")
    made["spec"] |= {"backoffLimit": 0, "podFailurePolicy": {"rules": [ignore]}}
    return made


def has_failed(item):
    conditions = item["status"].get("conditions", ())
    return any(each["type"] == "Failed" and each["status"] == "True" for each in conditions)


def test_a_signal_that_a_failure_policy_would_see_is_not_sent(kube, ns, start):
    hooks = start("stop_sidecars")
    exposed = kube.create(failing_job(ns, "exposed"))
    control = kube.create(failing_job(ns, "control", containerName="work"))

    eventually(lambda: has_failed(kube.fresh(control)))
    [signalled] = pods_of(kube, control)
    assert status_of(signalled, "cloud-sql-proxy")["state"]["terminated"]["exitCode"] == 143

    [event] = eventually(lambda: kube.events(ns, "SidecarUnstoppable"))
    assert "podFailurePolicy from Count to Ignore" in event["message"]
    hooks.sweep()
    [spared] = pods_of(kube, exposed)
    assert still_runs(kube, spared, "cloud-sql-proxy")


def test_nor_is_one_where_the_job_may_not_be_read(kube, ns, start):
    hooks = start("stop_sidecars", without=["jobs"])
    made = kube.create(job(ns, "unread", cloud_sql(), work="sleep 3; exit 1"))

    [event] = eventually(lambda: kube.events(ns, "SidecarUnstoppable"))
    assert 'cannot get resource "jobs"' in event["message"]
    hooks.sweep()
    [spared] = pods_of(kube, made)
    assert still_runs(kube, spared, "cloud-sql-proxy")


def test_the_second_pod_is_spared_the_stop_that_failed_the_first(kube, ns, start):
    hooks = start("stop_sidecars")
    made = kube.create(job(ns, "twice", UNKNOWN_PROXY, work="sleep 3", annotations=AS_SIGTERM))

    [failed] = eventually(lambda: kube.events(ns, "SidecarFailed"))
    first = failed["involvedObject"]["name"]
    hooks.restart()  # the lesson is on the pod, and not in the run cache
    [spared] = eventually(lambda: kube.events(ns, "SidecarUnstoppable"), 90)
    assert f"exit 143 as it did in the pod {first}" in spared["message"]

    hooks.sweep()
    [second] = [pod for pod in pods_of(kube, made) if pod["metadata"]["name"] != first]
    assert still_runs(kube, second, "db")


def test_apply_says_so_and_exits_1_when_its_stop_fails_a_pod(kube, ns):
    made = job(ns, "once", UNKNOWN_PROXY, work="sleep 3", annotations=AS_SIGTERM)
    made["spec"]["backoffLimit"] = 0
    work_has_ended(kube, kube.create(made))
    command = "apply", "--hook", "stop_sidecars", "-n", ns, "--yes"

    done = meshhooks(*command)
    assert done.returncode == 1
    assert "db exited 143 after SIGTERM by exec, which fails the pod" in done.stdout
    assert "Done." not in done.stdout
    assert meshhooks(*command).returncode == 0
