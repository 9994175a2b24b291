"""What an admission policy refuses is reported, and holds up nothing else."""

from datetime import datetime

import pytest

from tests.builders import entry, package
from tests.e2e.admission import REFUSAL, policy
from tests.e2e.drivers import Runtime
from tests.e2e.kube import eventually
from tests.e2e.mesh import revision_of
from tests.e2e.routes import condition, expose, hosts, reaches, uids
from tests.e2e.workloads import (
    become_available,
    completes_once,
    deployment,
    istio,
    job,
    pods_of,
    work_has_ended,
)

pytestmark = pytest.mark.apply


def revisions(kube, item):
    return [revision_of(pod) for pod in pods_of(kube, item)]


def exec_times(kube, hooks, pod):
    """When the API server got each exec on the pod, in seconds."""
    path = "/namespaces/{namespace}/pods/{name}/exec".format(**pod["metadata"])
    execs = [each for each in kube.requests(hooks.account.user) if path in each["requestURI"]]
    stamps = [each["requestReceivedTimestamp"] for each in execs]
    return sorted(datetime.fromisoformat(stamp).timestamp() for stamp in stamps)


def job_behind_forty_dead_pods(kube, dead_node, first, second):
    """Snapshots are sorted by namespace, and 40 pods are more than a run works on at once."""
    healthy = kube.create(job(second, "healthy", istio()))
    for number in range(40):
        dead_node.add_stuck_pod(first, f"stuck-{number}")
    work_has_ended(kube, healthy)
    return healthy


def test_a_refused_roll_is_named_and_the_others_roll(kube, mesh, new_namespace, start):
    ns = new_namespace(labels={"istio.io/rev": "stable", "meshhooks.dev/refresh-proxies": "true"})
    refused, second, third = (kube.create(deployment(ns, name)) for name in "abc")
    become_available(kube, refused, second, third)
    mesh.move_tag("new")
    eventually(lambda: mesh.would_inject(ns, {}) == "new")
    # With a wait, all three record the same time of going stale, so `a` stays first in line.
    settings = {"proxies": {"minStaleSeconds": 2}}
    no_roll_of_a = "request.name != 'a' || object.spec.template == oldObject.spec.template"
    alert = {"namespace": ns, "kind": "Deployment", "name": "a", "cause": "refused"}

    with policy(kube, ns, "UPDATE", "deployments", unless=no_roll_of_a):
        hooks = start("refresh_proxies", settings=settings, apply_timeout="5m")
        eventually(lambda: hooks.logged(REFUSAL))
        eventually(lambda: revisions(kube, second) == ["new"])
        eventually(lambda: revisions(kube, third) == ["new"])
        assert revisions(kube, refused) == ["old"]
        if isinstance(hooks, Runtime):
            assert hooks.logged("WriteRefused", REFUSAL)
            eventually(lambda: hooks.held(**alert))

    # The control: only the policy kept it back.
    eventually(lambda: revisions(kube, refused) == ["new"])
    if isinstance(hooks, Runtime):
        eventually(lambda: not hooks.held(**alert))


def test_a_hundred_refused_deletes_keep_no_other_host_public(kube, new_namespace, start):
    frozen, free = new_namespace(), new_namespace()
    # Fifty hosts have 100 objects, which is maxActsPerRun. The older Package goes first.
    large = kube.create(package(*(entry(f"host{n}") for n in range(50)), namespace=frozen))
    small = kube.create(package(entry("first"), entry("second"), entry("kept"), namespace=free))
    hooks = start("expose_packages")
    reaches(kube, large)
    reaches(kube, small)

    def withdraw_all_but(*names):
        expose(kube, small, *map(entry, names))
        hooks.sweep(3)  # two whole ones, and the one that may be under way

    # The control: with no policy, two sweeps are enough.
    withdraw_all_but("second", "kept")
    assert hosts(kube, free) == ["kept.uds.dev", "second.uds.dev"]

    with policy(kube, frozen, "DELETE", "virtualservices", "serviceentries"):
        refused = reaches(kube, expose(kube, large), "WriteRefused")
        withdraw_all_but("kept")
        assert hosts(kube, free) == ["kept.uds.dev"]
        assert hosts(kube, free, "ServiceEntry") == ["kept.uds.dev"]
        assert len(uids(kube, frozen)) == 100
        assert REFUSAL in condition(refused)["message"]
        if isinstance(hooks, Runtime):
            alert = {"namespace": frozen, "kind": "Package", "name": "web", "cause": "refused"}
            eventually(lambda: hooks.held(**alert))

    eventually(lambda: not uids(kube, frozen))


def test_back_off_and_max_attempts_hold_where_the_record_is_refused(kube, new_namespace, start):
    frozen, free = new_namespace(), new_namespace()
    jobs = [kube.create(job(ns, "deaf", istio("deaf"))) for ns in (frozen, free)]
    refused, control = (work_has_ended(kube, each) for each in jobs)
    settings = {"sidecars": {"methods": ["exec"], "retrySeconds": 4, "maxAttempts": 3}}

    def seconds_to_the_third_attempt(pod):
        return eventually(lambda: exec_times(kube, hooks, pod)[2] - exec_times(kube, hooks, pod)[0])

    with policy(kube, frozen, "UPDATE", "pods"):
        hooks = start("stop_sidecars", settings=settings, apply_timeout="5m")
        # 4 s and then 8 s, counted from the whole second in which a run began.
        assert seconds_to_the_third_attempt(control) > 9
        assert seconds_to_the_third_attempt(refused) > 9
        if isinstance(hooks, Runtime):
            assert hooks.logged("WriteRefused", REFUSAL)
            eventually(lambda: hooks.held(namespace=frozen, kind="Pod", cause="refused"))

        # The control is given up when a fourth attempt would be due.
        eventually(lambda: kube.events(free, "StopAbandoned"))
        if isinstance(hooks, Runtime):
            hooks.sweep(3)
        assert len(exec_times(kube, hooks, control)) == 3
        assert len(exec_times(kube, hooks, refused)) == 3


def test_pods_on_a_dead_node_starve_no_job(kube, new_namespace, dead_node, start):
    """The control of the next test."""
    healthy = job_behind_forty_dead_pods(kube, dead_node, new_namespace(), new_namespace())
    start("stop_sidecars", apply_timeout="5m")

    eventually(dead_node.was_called)
    completes_once(kube, healthy, timeout=90)


def test_refused_pods_on_a_dead_node_starve_no_job(kube, new_namespace, dead_node, start):
    frozen, free = new_namespace(), new_namespace()
    healthy = job_behind_forty_dead_pods(kube, dead_node, frozen, free)

    with policy(kube, frozen, "UPDATE", "pods"):
        hooks = start("stop_sidecars", apply_timeout="5m")
        eventually(dead_node.was_called)
        completes_once(kube, healthy, timeout=90)
        if isinstance(hooks, Runtime):
            eventually(lambda: hooks.held(namespace=frozen, kind="Pod"))
