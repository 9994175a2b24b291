"""Contexts from the real runtime, compared with what `plan` builds.

With MESHHOOKS_RECORD=1 they become snapshots/.
"""

import json
import os

import pytest

from meshhooks import clock
from meshhooks.previews.hooks import HOOKS
from meshhooks.previews.recording import Recording
from meshhooks.protocol.bindings import PACKED
from meshhooks.protocol.context import Snapshots
from tests.builders import (
    NOW,
    ROOT,
    by_uds_core,
    entry,
    gateway,
    istio_operator,
    package,
    prefix,
    service,
    service_entry,
    virtual_service,
)
from tests.dumps import snapshots_of
from tests.e2e import recorded
from tests.e2e.kube import Kube, eventually, kubectl
from tests.e2e.routes import expose, reaches
from tests.e2e.workloads import (
    become_available,
    cloud_sql,
    completes_once,
    container,
    deployment,
    istio,
    job,
    running_pod,
    work_has_ended,
)

# Stands where the hook would, and keeps the newest context.
TAP = """#!/bin/sh
[ "$1" = --config ] && exec {hook} --config
cp "$BINDING_CONTEXT_PATH" {kept}.new && mv {kept}.new {kept}
"""


def stuck_jobs(kube, new_namespace, request):
    ns = new_namespace("billing")
    running_pod(kube, kube.create(job(ns, "working", istio(), cloud_sql(), work="sleep 9999")))
    for each in (
        job(ns, "finished", istio()),
        job(ns, "two-sidecars", istio(), cloud_sql("--quitquitquit")),
        job(ns, "signalled", cloud_sql("--exit-zero-on-sigterm")),
        job(ns, "unstoppable", cloud_sql()),
        job(ns, "failed", cloud_sql(), work="exit 1"),
        job(ns, "opted-out", istio(), labels={"meshhooks.dev/stop-sidecars": "false"}),
    ):
        work_has_ended(kube, kube.create(each))
    return {"namespaces": {"include": [ns]}}


def ephemeral_only(kube, new_namespace, request):
    ns = new_namespace("billing")
    vault = container("vault-agent", "standin", "vault")
    for each in (
        job(ns, "known-user", vault, securityContext={"runAsUser": 1234}),
        job(ns, "unknown-user", vault),
    ):
        work_has_ended(kube, kube.create(each))
    return {"namespaces": {"include": [ns]}, "methods": ["ephemeral"]}


def kubitzer_pod_stopped(kube, new_namespace, request):
    ns = new_namespace("billing")
    ends_by_itself = {**istio(), "command": ["true"]}
    completes_once(
        kube,
        kube.create(
            job(ns, "done", ends_by_itself, labels={"kubitzer.io/terminate-sidecars": "true"})
        ),
    )
    return {"namespaces": {"include": [ns]}}


def stuck_and_healthy(kube, new_namespace, request):
    ns = new_namespace("d8-istio")
    for revision in ("v1x21", "v1x19"):
        running_pod(
            kube,
            kube.create(
                deployment(ns, f"operator-{revision}", {"app": "operator", "revision": revision})
            ),
        )
    kube.create(istio_operator(ns, "v1x21", "v1x21"))
    kube.create(istio_operator(ns, "v1x19", "v1x19", error=None))
    return {}


def with_gateway_and_backend(kube, new_namespace, namespace):
    new_namespace("istio-tenant-gateway")
    kube.create(gateway("tenant", "*.uds.dev"))
    kube.create(service(namespace))


def new_and_contested(kube, new_namespace, request):
    shop, blog = new_namespace("shop"), new_namespace("blog")
    kube.create(virtual_service(blog, "manual", "blog.uds.dev"))
    with_gateway_and_backend(kube, new_namespace, shop)
    entries = (
        entry("shop"),
        entry("shop", service="cart", advancedHTTP=prefix("/cart")),
        entry("blog"),
    )
    kube.create(
        package(
            *entries, entry("tls", gateway="passthrough"), namespace=shop, sso=[{"clientId": "web"}]
        )
    )
    return {}


def converged_drifted_and_shrunk(kube, new_namespace, request):
    ns = new_namespace("shop")
    with_gateway_and_backend(kube, new_namespace, ns)
    hooks = request.getfixturevalue("start")("expose_packages")
    made = [
        reaches(kube, kube.create(package(entry(name), namespace=ns, name=name)))
        for name in ("calm", "drift", "less")
    ]
    hooks.stop()
    kube.patch(
        virtual_service(ns, "drift-tenant-drift-80-web", ""),
        {"spec": {"hosts": ["edited.uds.dev"]}},
    )
    kube.patch(service_entry(ns, "drift-tenant-drift", ""), {"spec": {"location": "MESH_EXTERNAL"}})
    expose(kube, made[-1])
    return {}


def adopted_and_released(kube, new_namespace, request):
    ns = new_namespace("shop")
    with_gateway_and_backend(kube, new_namespace, ns)
    hooks = request.getfixturevalue("start")("expose_packages")
    leaving = reaches(kube, kube.create(package(entry("leaving"), namespace=ns, name="leaving")))
    hooks.stop()
    kube.annotate(leaving, {"meshhooks.dev/release": "true"})
    core = kube.create(package(entry("core"), namespace=ns, name="core"))
    kube.create(by_uds_core(virtual_service(ns, "core-tenant-core-80-web", "core.uds.dev"), core))
    kube.create(by_uds_core(service_entry(ns, "core-tenant-core", "core.uds.dev"), core))
    offer = {"meshhooks.dev/adopt-by": "heir"}
    kube.create(virtual_service(ns, "manual", "heir.uds.dev", annotations=offer))
    kube.create(package(entry("heir", port=8080), namespace=ns, name="heir"))
    return {}


def tag_moved(kube, new_namespace, request):
    mesh = request.getfixturevalue("mesh")
    ns = new_namespace("shop")
    labels = {"istio.io/rev": "stable"}
    made = [
        kube.create(
            deployment(
                ns, name, {"app": name, **labels}, labels={"meshhooks.dev/refresh-proxies": opt}
            )
        )
        for name, opt in (("cart", "true"), ("search", "true"), ("web", "false"))
    ]
    become_available(kube, *made)
    mesh.move_tag("new")
    return {"enabled": True, "minStaleSeconds": 0, "namespaces": {"include": [ns]}}


def each_kind_of_workload(kube, new_namespace, request):
    mesh = request.getfixturevalue("mesh")
    ns = new_namespace("shop")

    def workload(kind, name):
        opt_in = {"meshhooks.dev/refresh-proxies": "true"}
        made = deployment(ns, name, {"app": name, "istio.io/rev": "stable"}, labels=opt_in)
        if kind == "DaemonSet":
            del made["spec"]["replicas"]
        return kube.create({**made, "kind": kind})

    become_available(kube, workload("Deployment", "cart"), workload("StatefulSet", "ledger"))
    daemon = workload("DaemonSet", "agent")
    eventually(lambda: kube.fresh(daemon)["status"]["numberAvailable"])
    mesh.move_tag("new")
    at_once = {"minStaleSeconds": 0, "maxRollouts": 3}
    return {"enabled": True, **at_once, "namespaces": {"include": [ns]}}


CASES = [
    ("stop_sidecars", stuck_jobs),
    ("stop_sidecars", ephemeral_only),
    ("stop_sidecars", kubitzer_pod_stopped),
    ("punch_operator", stuck_and_healthy),
    ("expose_packages", new_and_contested),
    ("expose_packages", converged_drifted_and_shrunk),
    ("expose_packages", adopted_and_released),
    ("refresh_proxies", tag_moved),
    ("refresh_proxies", each_kind_of_workload),
]


@pytest.mark.runtime("the contexts must be the runtime's own")
@pytest.mark.parametrize(("name", "arrange"), CASES, ids=[arrange.__name__ for _, arrange in CASES])
def test_recorded_context_has_the_snapshots_that_plan_builds(
    name, arrange, kube, new_namespace, start, request, tmp_path
):
    hook, kept, taps = HOOKS[name], tmp_path / "context.json", tmp_path / "hooks"
    given = {hook.section: arrange(kube, new_namespace, request)}
    taps.mkdir()
    (taps / f"{name}.py").write_text(TAP.format(hook=ROOT / "hooks" / f"{name}.py", kept=kept))
    (taps / f"{name}.py").chmod(0o755)
    start(name, settings=given, hooks_dir=taps)
    bindings = hook.bindings(hook.settings(given))
    api = Kube().api  # the session's remembers the kinds that earlier tests have removed
    installed = [each for each in bindings if api.plural(each.api_version, each.kind)]
    kinds = ",".join(sorted({each.watch.qualified for each in installed if not each.opportunistic}))

    def agree():
        newest = json.loads(kept.read_text())[-1]
        dump = json.loads(kubectl("get", kinds, "-A", "-o", "json").stdout)["items"]
        delivered = {
            key: [json.loads(item["filterResult"][PACKED]) for item in items]
            for key, items in newest["snapshots"].items()
        }
        assert {key: sorted(found, key=by_name) for key, found in delivered.items()} == {
            key: sorted(found, key=by_name)
            for key, found in snapshots_of(hook, dump, given, delivered).items()
        }
        assert any(delivered.values())
        assert newest["binding"] == "sweep"
        return Snapshots(delivered).as_context(newest["groupName"]), dump

    contexts, objects = eventually(agree)
    if os.environ.get("MESHHOOKS_RECORD"):
        folder = ROOT / "snapshots" / name / arrange.__name__.replace("_", "-")
        recorded.save(folder, Recording(hook, clock.now(NOW), given), contexts, objects)


def by_name(result):
    return result["namespace"], result["name"]
