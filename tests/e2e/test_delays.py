"""Work that meets a slow, silent or busy server gets done in the end, and holds up nothing else."""

import json
import time

import pytest

from tests.builders import entry, package
from tests.e2e.admission import FOR_EVER, webhook
from tests.e2e.drivers import Runtime
from tests.e2e.kube import eventually
from tests.e2e.routes import expose, hosts, reaches
from tests.e2e.workloads import completes_once, istio, job, pods_of, work_has_ended

pytestmark = pytest.mark.apply

ROUTES = ("virtualservices", "serviceentries")


def seconds_to_expose(kube, namespace, host):
    began = time.monotonic()
    reaches(kube, kube.create(package(entry(host), namespace=namespace, name=host)), timeout=150)
    return time.monotonic() - began


def recorded_attempts(kube, item):
    [pod] = pods_of(kube, item)
    record = pod["metadata"].get("annotations", {}).get("meshhooks.dev/stop-attempts", "{}")
    return json.loads(record).get("istio-proxy", {}).get("attempts", 0)


def test_a_package_becomes_ready_behind_a_webhook_that_takes_5_s(kube, ns, webhooks, start):
    """The repair of an edited route cannot do without a dry run, and callTimeoutSeconds is 4."""
    web = kube.create(package(entry("app"), namespace=ns))
    hooks = start("expose_packages", apply_timeout="5m")
    reaches(kube, web)
    [route] = kube.all("VirtualService", ns)
    drift = {"spec": {"hosts": ["edited.uds.dev"]}}

    # The control: the same edit behind the same webhook, with no delay.
    with webhook(kube, webhooks, ns, *ROUTES):
        kube.patch(route, drift)
        eventually(lambda: hosts(kube, ns) == ["app.uds.dev"])
        reaches(kube, web)

    with webhook(kube, webhooks, ns, *ROUTES, delay=5):
        kube.patch(route, drift)
        reaches(kube, web, "Reconciling")
        reaches(kube, web, timeout=90)
        assert hosts(kube, ns) == ["app.uds.dev"]
        if isinstance(hooks, Runtime):
            assert hooks.logged("WorkHeld", ns, "no answer")
            eventually(lambda: not hooks.held(namespace=ns))


@pytest.mark.parametrize("delay", [0, 0.1], ids=["control", "100ms"])
def test_fifty_withdrawn_hosts_go_behind_a_webhook(kube, ns, webhooks, start, delay):
    """At 100 ms each, the dry runs of their 100 deletes alone outlast deadlineSeconds."""
    fifty = [entry(f"host{number}") for number in range(50)]
    web = kube.create(package(entry("kept"), *fifty, namespace=ns))
    start("expose_packages", apply_timeout="5m")
    reaches(kube, web)

    with webhook(kube, webhooks, ns, *ROUTES, delay=delay):
        reaches(kube, expose(kube, web, entry("kept")), timeout=90)
        assert hosts(kube, ns) == ["kept.uds.dev"]
        assert hosts(kube, ns, "ServiceEntry") == ["kept.uds.dev"]


@pytest.mark.runtime("the delay is in its queue, and apply sees no Package that comes later")
def test_a_webhook_that_times_out_delays_no_other_tenant(kube, new_namespace, webhooks, start):
    silent, other = new_namespace(), new_namespace()
    four = [entry(f"host{number}") for number in range(4)]
    hooks = start("expose_packages")
    hooks.wait_until_started()
    assert seconds_to_expose(kube, other, "control") < 20

    with webhook(kube, webhooks, silent, *ROUTES, delay=FOR_EVER) as calls:
        stuck = kube.create(package(*four, namespace=silent))
        eventually(lambda: calls)
        assert seconds_to_expose(kube, other, "behind") < 20

        reaches(kube, stuck, "Reconciling")
        eventually(lambda: hooks.logged("WorkHeld", silent, "no answer"))
        subject = {"namespace": silent, "kind": "Package", "name": "web"}
        eventually(lambda: hooks.held(**subject, cause="unreachable"))
        routes = f"/networking.istio.io/v1/namespaces/{silent}/"
        sent = eventually(lambda: [write for write in hooks.account.writes() if routes in write])
        assert [write for write in sent if "dryRun" not in write] == []


def test_a_429_a_503_or_no_answer_is_no_attempt_on_a_sidecar(kube, new_namespace, webhooks, start):
    busy, down, silent, free = (new_namespace() for _ in range(4))
    jobs = {ns: kube.create(job(ns, "held", istio())) for ns in (busy, down, silent)}
    control = kube.create(job(free, "deaf", istio("deaf")))
    for each in (*jobs.values(), control):
        work_has_ended(kube, each)
    settings = {"sidecars": {"methods": ["exec"], "retrySeconds": 2, "maxAttempts": 1}}

    with (
        webhook(kube, webhooks, busy, "pods/exec", code=429) as throttled,
        webhook(kube, webhooks, down, "pods/exec", code=503) as turned_away,
        webhook(kube, webhooks, silent, "pods/exec", delay=FOR_EVER) as unanswered,
    ):
        hooks = start("stop_sidecars", settings=settings, apply_timeout="5m")
        eventually(lambda: throttled)
        eventually(lambda: turned_away)
        eventually(lambda: unanswered)
        # The control's exec gets through, and counts. Giving up takes a later run than the first.
        eventually(lambda: kube.events(free, "StopAbandoned"))
        assert recorded_attempts(kube, control) == 1

        assert recorded_attempts(kube, jobs[busy]) == 0
        assert recorded_attempts(kube, jobs[down]) == 0
        assert recorded_attempts(kube, jobs[silent]) == 0
        if isinstance(hooks, Runtime):
            eventually(lambda: hooks.held(namespace=busy, kind="Pod", cause="unreachable"))
            eventually(lambda: hooks.held(namespace=down, kind="Pod", cause="unreachable"))
            eventually(lambda: hooks.held(namespace=silent, kind="Pod", cause="unreachable"))

    for each in jobs.values():
        completes_once(kube, each)
