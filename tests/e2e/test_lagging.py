"""Snapshots lag. No driver can be made to on demand, so here the test hands a hook an old one."""

import sys

import pytest

from meshhooks import proxies
from meshhooks.cli import process
from meshhooks.cli.live import Cluster
from meshhooks.packages import HOOK
from meshhooks.previews import preview
from meshhooks.protocol import operations
from meshhooks.protocol.context import Snapshots
from tests.builders import ROOT, entry, package
from tests.e2e.routes import expose, reaches
from tests.e2e.workloads import become_available, deployment

COMMAND, SETTINGS = (
    [sys.executable, ROOT / "hooks/expose_packages.py"],
    {"packages": {"domain": "uds.dev"}},
)


@pytest.mark.parametrize(
    "meanwhile", [[], [entry("other", description="main")]], ids=["deleted", "changed in place"]
)
def test_a_host_that_is_wanted_again_keeps_its_route(kube, ns, start, tmp_path, meanwhile):
    hooks, wanted = start("expose_packages"), entry("app", description="main")
    web, kubeconfig = (
        reaches(kube, kube.create(package(wanted, namespace=ns))),
        str(hooks.account.kubeconfig),
    )
    hooks.stop()
    expose(kube, web, *meanwhile)
    context = Snapshots(preview.look(HOOK, Cluster(kubeconfig, None), SETTINGS).results).as_context(
        HOOK.name
    )

    def routes_written():
        result = process.run(COMMAND, tmp_path, context, SETTINGS, {"KUBE_CONFIG": kubeconfig})
        assert result.status == 0, result.log
        return [
            ref.name
            for ref in map(operations.target, result.operations)
            if ref.kind == "VirtualService"
        ]

    assert routes_written() == ["web-tenant-main"]
    expose(kube, web, wanted)
    assert routes_written() == []


def test_no_roll_goes_by_a_tag_that_has_moved_since(kube, mesh, new_namespace, start, tmp_path):
    hooks = start("refresh_proxies")
    hooks.stop()
    ns = new_namespace(labels={"istio.io/rev": "stable", "meshhooks.dev/refresh-proxies": "true"})
    become_available(kube, kube.create(deployment(ns, "web")))
    mesh.move_tag("new")
    kubeconfig = str(hooks.account.kubeconfig)
    settings = {"proxies": {"enabled": True, "minStaleSeconds": 0, "namespaces": {"include": [ns]}}}
    seen = preview.look(proxies.HOOK, Cluster(kubeconfig, None), settings).results
    context = Snapshots(seen).as_context(proxies.HOOK.name)

    def rolled():
        command = [sys.executable, ROOT / "hooks/refresh_proxies.py"]
        result = process.run(command, tmp_path, context, settings, {"KUBE_CONFIG": kubeconfig})
        assert result.status == 0, result.log
        return [each["name"] for each in result.operations if "spec" in each.get("mergePatch", {})]

    assert rolled() == ["web"]
    mesh.move_tag("old")
    assert rolled() == []
