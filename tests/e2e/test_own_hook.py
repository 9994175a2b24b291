"""A user's own hook, from an empty folder to the cluster, with only the wheel."""

import os
import subprocess

import pytest
import yaml

from meshhooks.sdk.settings import merged
from tests import copies
from tests.builders import manifest
from tests.charts import granted, render
from tests.e2e import releases
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually, kubectl
from tests.e2e.workloads import completes_once, container, deployment, istio, job

release = releases.release

TOOLS = os.environ.get("TOOLS", "")
BIN = f"{TOOLS}/from-wheel/bin"
OWN = "--hooks-dir", "hooks", "--config", "values.yaml"


def run(folder, *arguments):
    done = meshhooks(*arguments, program=f"{BIN}/meshhooks", cwd=folder)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """What `new` writes, and its image."""
    empty = tmp_path_factory.mktemp("empty")
    run(empty, "new", "tidy")
    buildah = ["buildah", "--root", f"{TOOLS}/containers", "--runroot", empty / "run"]
    build = ["build", "-q", "--isolation", "chroot", "--build-arg", "BASE=localhost/meshhooks:test"]
    archive = empty / "image.tar"
    for command in (
        [*buildah, *build, "-t", "localhost/tidy:1", empty / "tidy"],
        [*buildah, "push", "-q", "localhost/tidy:1", f"docker-archive:{archive}:localhost/tidy:1"],
        ["ctr", "-n=k8s.io", "images", "import", archive],
    ):
        subprocess.run(command, check=True)
    return empty / "tidy"


def values_of(repository):
    printed = run(repository, "rbac", *OWN, "--hook", "tidy")
    return yaml.safe_load((repository / "values.yaml").read_text()) | yaml.safe_load(printed)


def failed_pod(kube, namespace, name, reason):
    spec = {"schedulerName": "none", "containers": [container("work", "true")]}
    made = kube.create(manifest("v1", "Pod", namespace, name, spec=spec))
    return kube.patch(made, {"status": {"phase": "Failed", "reason": reason}}, "status")


def test_it_is_tested_previewed_and_installed_with_the_rights_that_rbac_prints(
    kube, new_namespace, repository, release
):
    tested = subprocess.run([f"{BIN}/pytest", "-q"], cwd=repository, capture_output=True, text=True)
    assert "1 snapshot passed" in tested.stdout
    assert tested.returncode == 0
    assert "delete Pod sandbox/drained" in run(repository, "plan", "examples", *OWN)
    explained = run(repository, "explain", "pod/drained", "examples", *OWN)
    assert "it failed for a listed reason: yes (Terminated)" in explained

    sandbox, elsewhere = new_namespace("sandbox"), new_namespace()
    doomed = failed_pod(kube, sandbox, "drained", "Terminated")
    kept = [failed_pod(kube, sandbox, "odd", "Odd"), failed_pod(kube, elsewhere, "far", "Evicted")]
    release.install(values_of(repository))
    release.work("tidy", flags=("--hooks-dir", "/hooks"))

    eventually(lambda: not kube.fresh(doomed))
    assert all(map(kube.fresh, kept))
    assert sorted(map(str, granted(render(release.values)))) == [
        "delete pods in sandbox",
        "get pods in sandbox",
        "list configmaps in home",
        "list pods in sandbox",
        "watch configmaps in home",
        "watch pods in sandbox",
    ]
    doctor = meshhooks("doctor", "--hooks-dir", repository / "hooks").stdout
    assert "has every right that tidy needs" in doctor
    assert "No hook needs" not in doctor


@pytest.mark.runtime("the chart's pod runs shell-operator")
def test_with_a_right_missing_the_other_hooks_go_on(kube, new_namespace, repository, release):
    sandbox, ns = new_namespace("sandbox"), new_namespace()
    evicted = failed_pod(kube, sandbox, "evicted", "Evicted")
    sidecars = {"enabled": True, "namespaces": {"include": [ns]}}
    with_rights = merged(values_of(repository), {"settings": {"sidecars": sidecars}})
    release.install({**with_rights, "rbac": {}})

    completes_once(kube, kube.create(job(ns, "stuck", istio())))
    eventually(lambda: 'hook_left_out{cause="rights",hook="tidy.py"} 1' in release.metrics())
    assert "tidy is disabled: it must list and watch pods in sandbox" in release.log()
    assert kube.fresh(evicted)

    release.install(with_rights, wait=False)
    eventually(lambda: not kube.fresh(evicted), 90)
    kubectl("-n", release.home, "rollout", "status", "deploy/meshhooks", "--timeout=60s")


def test_doctor_and_apply_treat_a_copy_of_stop_sidecars_as_the_original(kube, ns, tmp_path):
    options = "--hooks-dir", copies.copy_stop_sidecars(tmp_path / "hooks")
    kube.create(deployment(ns, "kubitzer"))
    doctor = meshhooks("doctor", *options).stdout
    assert f"has every right that {copies.NAME} needs" in doctor
    assert f"kubitzer ({ns}/kubitzer) does the job of {copies.NAME}, stop_sidecars" in doctor

    stuck = kube.create(job(ns, "stuck", istio()))
    apply = "apply", *options, "--hook", copies.NAME, "-n", ns, "--yes"
    eventually(lambda: "accepted" in meshhooks(*apply).stdout)
    completes_once(kube, stuck)
