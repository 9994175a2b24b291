"""An account with the rights of an older release, which may not read Gateways or Services."""

import json

import pytest

from meshhooks.cli import rights
from meshhooks.previews.hooks import HOOKS
from tests.builders import entry, package
from tests.e2e.command import meshhooks, plan
from tests.e2e.kube import eventually
from tests.e2e.routes import hosts, reaches

HOOK = HOOKS["expose_packages"]
NEW = ("gateways", "services")


def test_a_package_gets_ready_and_each_missing_right_is_named(kube, ns, start):
    hooks = start(HOOK.name, without=NEW)
    reaches(kube, kube.create(package(entry(), namespace=ns)))

    assert hosts(kube, ns) == ["app.uds.dev"]
    assert hooks.logged("KindForbidden", "list and watch on gateways.networking.istio.io")
    assert hooks.logged("KindForbidden", "list and watch on services")


@pytest.mark.runtime("apply has no start-up and serves no metrics")
def test_the_finding_is_counted_and_logged_once_until_the_right_is_granted(kube, ns, start):
    hooks = start(HOOK.name, without=NEW, env={"MESHHOOKS_MAY_RESTART": "1"})
    reaches(kube, kube.create(package(entry(), namespace=ns)))
    hooks.sweep()
    assert hooks.metric("meshhooks_findings", reason="KindForbidden", severity="warning") == 2
    assert len(hooks.logged("KindForbidden")) == 2

    hooks.account.allow(hooks.account.rights | rights.needed(HOOK, {}))
    assert hooks.process.wait(60) == 0
    hooks.restart()
    hooks.sweep()
    eventually(lambda: hooks.metric("meshhooks_last_run_timestamp_seconds"))
    assert hooks.metric("meshhooks_findings", reason="KindForbidden") is None


@pytest.mark.runtime("apply has no watch")
def test_the_right_to_list_alone_is_not_enough_for_a_watch(kube, ns, start):
    hooks = start(HOOK.name, without=NEW)
    hooks.stop()
    hooks.account.allow(hooks.account.rights | {rights.Right("list", "", "services", "")})
    hooks.start()

    reaches(kube, kube.create(package(entry(), namespace=ns)))
    eventually(lambda: hooks.metric("meshhooks_findings", reason="KindForbidden") == 2)


def test_the_command_warns_and_goes_on(kube, ns, account, tmp_path):
    old = account({right for right in rights.needed(HOOK, {}) if right.resource not in NEW})
    kube.create(package(entry(), namespace=ns))
    as_old = ("--kubeconfig", old.kubeconfig)
    options = ("-n", ns, "--hook", HOOK.name, *as_old)

    planned = plan(*options)
    forbidden = {each["kind"] for each in planned["findings"] if each["reason"] == "KindForbidden"}
    assert planned["operations"]
    assert forbidden >= {"Gateway", "Service"}

    explained = meshhooks("explain", "package/web", "-n", ns, *as_old).stdout
    assert "Verdict" in explained
    assert "list and watch on services" in explained

    recorded = meshhooks("record", "old", *options, "--into", tmp_path)
    assert recorded.returncode == 0
    assert "list and watch on services" in recorded.stderr
    replayed = json.loads(meshhooks("replay", tmp_path, "-o", "json").stdout)
    assert "list and watch on services" in str(replayed["findings"])

    doctor = meshhooks("doctor", *as_old).stdout
    assert "list services; list gateways.networking.istio.io. expose_packages works" in doctor
    assert "lacks, for expose_packages" not in doctor
