"""What only shell-operator does: watching, scheduling, metrics and start-up."""

import pytest

from meshhooks.previews.hooks import HOOKS
from tests.builders import entry, istio_operator, manifest, operator_status, package
from tests.e2e import crds
from tests.e2e.kube import eventually
from tests.e2e.routes import reaches
from tests.e2e.workloads import cloud_sql, completes_once, deployment, istio, job, running_pod

NO_SWEEP = {hook.section: {"schedule": "@every 1000h"} for hook in HOOKS.values()}


@pytest.mark.runtime("apply has no watch")
def test_a_change_wakes_each_hook_before_any_sweep(kube, mesh, new_namespace, start):
    ns, home = new_namespace(), new_namespace("d8-istio")
    in_mesh = new_namespace(
        labels={"istio.io/rev": "stable", "meshhooks.dev/refresh-proxies": "true"}
    )
    resource = kube.create(istio_operator(home, "a", "a", error=None))
    victim = running_pod(
        kube, kube.create(deployment(home, "operator", {"app": "operator", "revision": "a"}))
    )
    running_pod(kube, kube.create(deployment(in_mesh, "app")))
    hooks = start(*HOOKS, settings=NO_SWEEP, env={"MESHHOOKS_NAMESPACE": ns})
    hooks.wait_until_started()

    completes_once(kube, kube.create(job(ns, "stuck", istio())))
    reaches(kube, kube.create(package(entry(), namespace=ns)))
    kube.empty(ns, ["VirtualService"])
    eventually(lambda: kube.all("VirtualService", ns))
    kube.patch(resource, {"status": operator_status()})
    eventually(lambda: not kube.fresh(victim))
    mesh.move_tag("new")
    eventually(lambda: kube.events(in_mesh, "ProxyRefreshed"))
    kube.create(
        manifest(
            "v1", "ConfigMap", ns, "pause", labels={"meshhooks.dev/pause": ""}, data={"all": "true"}
        )
    )
    eventually(lambda: hooks.metric("meshhooks_paused") == 4)


@pytest.mark.runtime("apply serves no metrics")
def test_gauges_show_what_is_wrong_and_clear_when_it_ends(
    kube, mesh, new_namespace, start, create, webhooks
):
    ns, home = new_namespace(), new_namespace("d8-istio")
    in_mesh, astray = (
        new_namespace(labels={"istio.io/rev": "stable"}),
        new_namespace(labels={"istio.io/rev": "gone"}),
    )
    running_pod(kube, kube.create(deployment(in_mesh, "app")))
    running_pod(
        kube, kube.create(deployment(home, "operator", {"app": "operator", "revision": "a"}))
    )
    kube.create(
        istio_operator(home, "a", "a", annotations={"meshhooks.dev/punches": '{"restarts": 1}'})
    )
    mesh.move_tag("new")
    create(webhooks.configuration(lambda _: "no", ns, "serviceentries"))
    unstoppable = kube.create(job(ns, "unstoppable", cloud_sql()))
    kube.create(package(entry(), namespace=ns))
    hooks = start(*HOOKS)

    for name, labels in (
        ("sidecar_pods_given_up", {"namespace": ns, "reason": "SidecarUnstoppable"}),
        ("packages", {"namespace": ns, "phase": "Failed", "reason": "WriteRefused"}),
        ("packages_unresolved", {"namespace": ns, "reason": "GatewayNotFound"}),
        ("punch_ineffective", {"namespace": home, "name": "a"}),
        ("proxy_pods", {"namespace": in_mesh, "workload": "app", "state": "stale"}),
        ("proxy_namespace_unserved", {"namespace": astray, "revision": "gone"}),
        ("findings", {"hook": "stop_sidecars.py", "reason": "SidecarUnstoppable"}),
    ):
        eventually(lambda: hooks.metric(f"meshhooks_{name}", **labels) == 1)  # noqa: B023
    kube.delete(unstoppable)
    eventually(lambda: hooks.metric("meshhooks_sidecar_pods_given_up") is None)


@pytest.mark.runtime("apply has no start-up")
def test_a_late_crd_ends_the_runtime_so_that_it_starts_anew(kube, ns, start, request):
    kube.uninstall(*crds.istio())
    request.addfinalizer(
        lambda: kube.install(*(crd for crd in crds.istio() if not kube.fresh(crd)))
    )
    hooks = start("expose_packages", env={"MESHHOOKS_MAY_RESTART": "1"})
    web = reaches(kube, kube.create(package(entry(), namespace=ns)), "IstioMissing")

    kube.install(*crds.istio())
    assert hooks.process.wait(60) == 0
    hooks.restart()
    reaches(kube, web)


@pytest.mark.runtime("apply has no start-up")
def test_a_bad_expression_leaves_out_its_hook_and_no_other(kube, ns, start):
    hooks = start("punch_operator", "stop_sidecars")
    hooks.restart({"punch": {"rules": {"upstream": {"stuck": "status.["}}}})

    completes_once(kube, kube.create(job(ns, "stuck", istio())))
    eventually(lambda: hooks.metric("meshhooks_hook_left_out", cause="settings") == 1)
    assert hooks.logged("punch_operator is disabled", "punch.rules.upstream.stuck cannot be used")


@pytest.mark.runtime("apply has no start-up")
def test_a_fault_outside_any_hooks_section_stops_the_runtime_and_is_named(start):
    hooks = start("stop_sidecars")
    hooks.stop()
    hooks.settings.write_text("dryrun: true")
    hooks.start()

    assert hooks.process.wait(60) == 1
    assert "dryrun is not a known key: did you mean `dryRun`?" in hooks.log()
