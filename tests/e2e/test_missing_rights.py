"""An account that may not read AuthorizationPolicies, which the hook can do without."""

import json

import pytest

from meshhooks.cli import rights
from meshhooks.previews.hooks import HOOKS
from tests.builders import entry, package
from tests.e2e.command import meshhooks, plan
from tests.e2e.kube import eventually
from tests.e2e.routes import hosts, reaches

HOOK = HOOKS["expose_packages"]
OPTIONAL = ("authorizationpolicies",)
FIX = "list and watch on authorizationpolicies.security.istio.io"


def test_a_package_gets_ready_and_each_missing_right_is_named(kube, ns, start):
    hooks = start(HOOK.name, without=OPTIONAL)
    reaches(kube, kube.create(package(entry(), namespace=ns)))

    assert hosts(kube, ns) == ["app.uds.dev"]
    assert hooks.logged("KindForbidden", FIX)


@pytest.mark.runtime("apply has no start-up and serves no metrics")
def test_the_finding_is_counted_and_logged_once_until_the_right_is_granted(kube, ns, start):
    hooks = start(HOOK.name, without=OPTIONAL, env={"MESHHOOKS_MAY_RESTART": "1"})
    reaches(kube, kube.create(package(entry(), namespace=ns)))
    hooks.sweep()
    assert hooks.metric("meshhooks_findings", reason="KindForbidden", severity="warning") == 1
    assert len(hooks.logged("KindForbidden")) == 1

    hooks.account.allow(hooks.account.rights | rights.needed(HOOK, {}))
    assert hooks.process.wait(60) == 0
    hooks.restart()
    hooks.sweep()
    eventually(lambda: hooks.metric("meshhooks_last_run_timestamp_seconds"))
    assert hooks.metric("meshhooks_findings", reason="KindForbidden") is None


@pytest.mark.runtime("apply has no watch")
def test_the_right_to_list_alone_is_not_enough_for_a_watch(kube, ns, start):
    hooks = start(HOOK.name, without=OPTIONAL)
    hooks.stop()
    hooks.account.allow(
        hooks.account.rights | {rights.Right("list", "security.istio.io", *OPTIONAL, "")}
    )
    hooks.start()

    reaches(kube, kube.create(package(entry(), namespace=ns)))
    eventually(lambda: hooks.metric("meshhooks_findings", reason="KindForbidden") == 1)


def test_the_command_warns_and_goes_on(kube, ns, account, tmp_path):
    old = account({right for right in rights.needed(HOOK, {}) if right.resource not in OPTIONAL})
    kube.create(package(entry(), namespace=ns))
    as_old = ("--kubeconfig", old.kubeconfig)
    options = ("-n", ns, "--hook", HOOK.name, *as_old)

    planned = plan(*options)
    forbidden = {each["kind"] for each in planned["findings"] if each["reason"] == "KindForbidden"}
    assert planned["operations"]
    assert "AuthorizationPolicy" in forbidden

    explained = meshhooks("explain", "package/web", "-n", ns, *as_old).stdout
    assert "Verdict" in explained
    assert FIX in explained

    recorded = meshhooks("record", "old", *options, "--into", tmp_path)
    assert recorded.returncode == 0
    assert FIX in recorded.stderr
    replayed = json.loads(meshhooks("replay", tmp_path, "-o", "json").stdout)
    assert FIX in str(replayed["findings"])

    doctor = meshhooks("doctor", *as_old).stdout
    assert "lacks, for expose_packages: list authorizationpolicies.security.istio.io" in doctor


@pytest.mark.parametrize("resource", ["gateways", "services"])
def test_the_hook_is_disabled_without_a_kind_that_it_needs(ns, account, resource):
    lacking = account({right for right in rights.needed(HOOK, {}) if right.resource != resource})
    done = meshhooks("plan", "-n", ns, "--hook", HOOK.name, "--kubeconfig", lacking.kubeconfig)
    assert done.returncode == 2
    assert f'cannot list resource "{resource}"' in done.stdout
