"""Contexts from the real runtime, compared with what `plan` builds. With MESHHOOKS_RECORD=1 they become snapshots/."""

import json
import os
import re
import uuid

import pytest

from meshhooks.cli import preview
from meshhooks.cli.hooks import HOOKS
from meshhooks.cli.recording import Recording
from meshhooks.cli.sources import Files
from meshhooks.engine import clock, settings
from tests.builders import EARLIER, NOW, ROOT, entry, istio_operator, package, prefix, virtual_service
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import expose, reaches
from tests.e2e.workloads import (
    become_available,
    cloud_sql,
    completes_once,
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
        job(ns, "unstoppable", cloud_sql()),
        job(ns, "failed", cloud_sql(), work="exit 1"),
        job(ns, "opted-out", istio(), labels={"meshhooks.dev/stop-sidecars": "false"}),
    ):
        work_has_ended(kube, kube.create(each))
    return {"namespaces": {"include": [ns]}}


def kubitzer_pod_stopped(kube, new_namespace, request):
    ns = new_namespace("billing")
    ends_by_itself = {**istio(), "command": ["true"]}
    completes_once(
        kube, kube.create(job(ns, "done", ends_by_itself, labels={"kubitzer.io/terminate-sidecars": "true"}))
    )
    return {"namespaces": {"include": [ns]}}


def stuck_and_healthy(kube, new_namespace, request):
    ns = new_namespace("d8-istio")
    for revision in ("v1x21", "v1x19"):
        running_pod(
            kube, kube.create(deployment(ns, f"operator-{revision}", {"app": "operator", "revision": revision}))
        )
    kube.create(istio_operator(ns, "v1x21", "v1x21"))
    kube.create(istio_operator(ns, "v1x19", "v1x19", error=None))
    return {}


def new_and_contested(kube, new_namespace, request):
    shop, blog = new_namespace("shop"), new_namespace("blog")
    kube.create(virtual_service(blog, "manual", "blog.uds.dev"))
    entries = entry("shop"), entry("shop", service="cart", advancedHTTP=prefix("/cart")), entry("blog")
    kube.create(package(*entries, entry("tls", gateway="passthrough"), namespace=shop, sso=[{"clientId": "web"}]))
    return {}


def converged_drifted_and_shrunk(kube, new_namespace, request):
    ns = new_namespace("shop")
    hooks = request.getfixturevalue("start")("expose_packages")
    made = [
        reaches(kube, kube.create(package(entry(name), namespace=ns, name=name))) for name in ("calm", "drift", "less")
    ]
    hooks.stop()
    kube.patch(virtual_service(ns, "drift-tenant-drift-80-web", ""), {"spec": {"hosts": ["edited.uds.dev"]}})
    expose(kube, made[-1])
    return {}


def tag_moved(kube, new_namespace, request):
    mesh = request.getfixturevalue("mesh")
    ns = new_namespace("shop")
    labels = {"istio.io/rev": "stable"}
    made = [
        kube.create(deployment(ns, name, {"app": name, **labels}, labels={"meshhooks.dev/refresh-proxies": opt}))
        for name, opt in (("cart", "true"), ("search", "true"), ("web", "false"))
    ]
    become_available(kube, *made)
    mesh.move_tag("new")
    return {"enabled": True, "minStaleSeconds": 0, "namespaces": {"include": [ns]}}


CASES = [
    ("stop_sidecars", stuck_jobs),
    ("stop_sidecars", kubitzer_pod_stopped),
    ("punch_operator", stuck_and_healthy),
    ("expose_packages", new_and_contested),
    ("expose_packages", converged_drifted_and_shrunk),
    ("refresh_proxies", tag_moved),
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
    bindings = hook.bindings(settings.section(given, hook.section))

    def agree():
        contexts = json.loads(kept.read_text())[-1:]
        dump = json.loads(kubectl("get", ",".join({b.kind for b in bindings}), "-A", "-o", "json").stdout)["items"]
        delivered = {key: [item["filterResult"] for item in items] for key, items in contexts[0]["snapshots"].items()}
        assert {key: sorted(found, key=by_name) for key, found in delivered.items()} == {
            key: sorted(found, key=by_name) for key, found in preview.look(hook, Files(dump), given).results.items()
        }
        assert any(delivered.values())
        assert contexts[0]["binding"] == "sweep"
        return contexts

    contexts = eventually(agree)
    if os.environ.get("MESHHOOKS_RECORD"):
        folder = ROOT / "snapshots" / name / arrange.__name__.replace("_", "-")
        Recording(hook, clock.now(NOW), given).save(folder, json.loads(stable(json.dumps(contexts))))


def by_name(result):
    return result["namespace"], result["name"]


def stable(text):
    """UIDs, container IDs and generated names are numbered in order of appearance, and every time is the same."""

    def renumber(pattern, make):
        numbers = {}
        return re.sub(pattern, lambda found: make(numbers.setdefault(found[0], len(numbers) + 1)), text)

    text = renumber(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", lambda number: str(uuid.UUID(int=number)))
    text = renumber(r"containerd://\w+", lambda number: f"containerd://{number}")
    text = renumber(r'(?<=-)[b-df-hj-np-tv-xz24-9]{5}(?=")', lambda number: f"{number:05}")
    return re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", EARLIER, text)
