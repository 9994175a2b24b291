"""stop_sidecars against the proxy that istiod really injects."""

import pytest

from tests.e2e.kube import eventually
from tests.e2e.workloads import completes_once, job, status_of
from tests.mesh.pods import CLASSIC, INJECTED, SMALL_LIMIT

AWAIT_PROXY = "until wget -qO- http://127.0.0.1:15021/healthz/ready; do sleep 0.2; done"


@pytest.mark.parametrize(("method", "stream"), [("exec", "exec"), ("http", "portforward")])
def test_an_injected_job_completes(kube, new_namespace, start, method, stream):
    ns = new_namespace(labels=INJECTED)
    hooks = start("stop_sidecars", settings={"sidecars": {"methods": [method]}})
    made = kube.create(job(ns, "report", work=AWAIT_PROXY, annotations=CLASSIC))

    pod = completes_once(kube, made, timeout=180)

    assert status_of(pod, "istio-proxy")["state"]["terminated"]["exitCode"] == 0
    assert any(f"/{stream}?" in write for write in hooks.account.writes())


def test_jobs_whose_work_ends_before_their_proxy_starts_get_no_warning(kube, new_namespace, start):
    ns = new_namespace(labels=INJECTED)
    # With the default back-off, since that is how long a request may take to work.
    hooks = start("stop_sidecars", settings={"sidecars": {"retrySeconds": 15}})
    jobs = [
        kube.create(job(ns, f"quick-{number}", work="true", annotations=annotations))
        for number, annotations in enumerate([CLASSIC, CLASSIC | SMALL_LIMIT] * 2)
    ]

    for each in jobs:
        completes_once(kube, each, timeout=240)

    eventually(lambda: len(kube.events(ns, "SidecarStopped")) == len(jobs))
    assert {event["type"] for event in kube.events(ns)} == {"Normal"}
    assert hooks.logged("SidecarStarting")
    assert not hooks.logged("StopFailed")
    assert not hooks.logged("SidecarNeverStarted")
