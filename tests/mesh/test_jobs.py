"""stop_sidecars against the proxy that istiod really injects."""

import pytest

from tests.e2e.workloads import completes_once, job, status_of
from tests.mesh.pods import INJECTED

# A native sidecar, which istiod would choose on this kubelet, ends with no help.
CLASSIC = {"sidecar.istio.io/nativeSidecar": "false"}
AWAIT_PROXY = "until wget -qO- http://127.0.0.1:15021/healthz/ready; do sleep 0.2; done"


@pytest.mark.parametrize(("method", "stream"), [("exec", "exec"), ("http", "portforward")])
def test_an_injected_job_completes(kube, new_namespace, start, method, stream):
    ns = new_namespace(labels=INJECTED)
    hooks = start("stop_sidecars", settings={"sidecars": {"methods": [method]}})
    made = kube.create(job(ns, "report", work=AWAIT_PROXY, annotations=CLASSIC))

    pod = completes_once(kube, made, timeout=180)

    assert status_of(pod, "istio-proxy")["state"]["terminated"]["exitCode"] == 0
    assert any(f"/{stream}?" in write for write in hooks.account.writes())
