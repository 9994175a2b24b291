"""The hooks side by side: one's trouble is not the others', and a settled cluster gets no write."""

from tests.builders import entry, istio_operator, package, pause_switch
from tests.e2e import crds
from tests.e2e.kube import eventually
from tests.e2e.routes import reaches, refuses
from tests.e2e.workloads import cloud_sql, completes_once, deployment, istio, job, running_pod


def test_a_missing_crd_and_a_refused_write_at_start_up_hold_up_nothing(
    kube, ns, start, create, webhooks, request
):
    kube.uninstall(crds.ISTIO_OPERATOR)
    request.addfinalizer(lambda: kube.install(crds.ISTIO_OPERATOR))
    create(
        webhooks.configuration(
            lambda o: "no" if "bad.uds.dev" in o["spec"]["hosts"] else [], ns, "virtualservices"
        )
    )
    eventually(lambda: refuses(kube, ns, "bad.uds.dev"))
    bad, good = (
        kube.create(package(entry(name), namespace=ns, name=name)) for name in ("bad", "good")
    )
    stuck = kube.create(job(ns, "stuck", istio()))

    start("expose_packages", "punch_operator", "stop_sidecars")
    completes_once(kube, stuck)
    reaches(kube, good)
    reaches(kube, bad, "WriteRefused")


def test_a_kill_just_before_an_event_does_not_lose_it(kube, ns, start, create, webhooks):
    causes = {
        "DomainNotAllowed": package(entry(gateway="edge", domain="github.com"), namespace=ns),
        "SidecarUnstoppable": job(ns, "unstoppable", cloud_sql()),
    }
    cut_short = set()

    def admit(item):
        if item.get("reason") in causes.keys() - cut_short:
            hooks.stop()
            cut_short.add(item["reason"])
            return "its sender has died"
        return "probed" if item["kind"] == "VirtualService" else []

    create(webhooks.configuration(admit, ns, "events", "virtualservices"))
    eventually(lambda: refuses(kube, ns, "probe.uds.dev"))
    hooks = start("expose_packages", "stop_sidecars")

    for reason, cause in causes.items():
        kube.create(cause)
        eventually(lambda: reason in cut_short)  # noqa: B023
        hooks.start()
        assert len(eventually(lambda: kube.events(ns, reason))) == 1  # noqa: B023


def test_a_settled_cluster_gets_no_writes(kube, mesh, new_namespace, start):
    ns, home = new_namespace(), new_namespace("d8-istio")
    in_mesh = new_namespace(
        labels={"istio.io/rev": "stable", "meshhooks.dev/refresh-proxies": "true"}
    )
    running_pod(
        kube, kube.create(deployment(home, "operator", {"app": "operator", "revision": "a"}))
    )
    running_pod(kube, kube.create(deployment(in_mesh, "app")))
    mesh.move_tag("new")
    kube.create(istio_operator(home, "a", "a"))
    winner = kube.create(package(entry(), namespace=ns, name="first"))
    loser = kube.create(package(entry(), namespace=ns, name="second"))
    kube.create(job(ns, "done", istio()))
    kube.create(job(ns, "unstoppable", cloud_sql()))
    hooks = start("stop_sidecars", "punch_operator", "expose_packages", "refresh_proxies")

    reaches(kube, winner)
    reaches(kube, loser, "HostConflict")
    for namespace, reason in (
        (ns, "SidecarStopped"),
        (ns, "SidecarUnstoppable"),
        (home, "OperatorRestarted"),
        (in_mesh, "ProxyRefreshed"),
    ):
        eventually(lambda: kube.events(namespace, reason))  # noqa: B023
    hooks.sweep()
    before = hooks.account.writes()
    hooks.sweep()
    assert len(before) > 10
    assert hooks.account.writes() == before


def test_a_dry_run_needs_no_write_verb_and_a_pause_stops_one_hook(kube, ns, start):
    switch = pause_switch(ns, expose_packages="true")
    web, stuck = kube.create(package(entry(), namespace=ns)), kube.create(job(ns, "stuck", istio()))
    rehearsal = start("stop_sidecars", "expose_packages", settings={"dryRun": True})
    eventually(lambda: "istio-proxy" in rehearsal.log() and "web-tenant-app" in rehearsal.log())
    rehearsal.sweep()
    rehearsal.stop()
    assert {right.verb for right in rehearsal.account.rights} == {"list", "watch"}
    assert rehearsal.account.writes() == []

    kube.create(switch)
    hooks = start("stop_sidecars", "expose_packages", env={"MESHHOOKS_NAMESPACE": ns})
    completes_once(kube, stuck)
    hooks.sweep()
    assert "status" not in kube.fresh(web)
    kube.delete(switch)
    reaches(kube, web)
