"""`meshhooks apply` by itself, with nothing installed in the cluster."""

import os

import pytest

from meshhooks.cli import rights
from meshhooks.previews.hooks import HOOKS
from tests.builders import entry, package, pause_switch
from tests.e2e.command import at_the_prompt, meshhooks
from tests.e2e.kube import kubectl
from tests.e2e.routes import expose, hosts
from tests.e2e.workloads import completes_once, deployment, istio, job, status_of, work_has_ended

pytestmark = pytest.mark.apply

STOP = ("apply", "--hook", "stop_sidecars")
RIGHTS = rights.needed(HOOKS["stop_sidecars"], {})


def stuck(kube, ns, *names, fault=""):
    jobs = [kube.create(job(ns, name, istio(fault))) for name in names]
    return jobs, [work_has_ended(kube, each) for each in jobs]


def test_one_apply_from_an_installed_wheel_clears_a_batch_past_the_cap(kube, ns, account, tmp_path):
    jobs, _ = stuck(kube, ns, *(f"job-{number}" for number in range(8)))
    (tmp_path / "settings.yaml").write_text("sidecars: {maxActsPerRun: 3}")
    options = [
        "--yes",
        "-A",
        "--config",
        "settings.yaml",
        "--kubeconfig",
        account(RIGHTS).kubeconfig,
    ]
    inherited = {
        **os.environ,
        "KUBE_CONFIG": "/absent",
        "KUBE_CONTEXT": "other",
        "MESHHOOKS_OFFLINE": "1",
    }

    done = meshhooks(
        *STOP,
        *options,
        program=f"{os.environ['TOOLS']}/from-wheel/bin/meshhooks",
        cwd=tmp_path,
        env=inherited,
    )
    assert done.returncode == 0, done.stdout
    assert "cluster test (https://localhost:443)" in done.stdout
    assert "maxActsPerRun" in done.stdout
    for each in jobs:
        completes_once(kube, each, timeout=10)


def test_nothing_is_written_without_consent(kube, ns, account, tmp_path):
    stuck(kube, ns, "stuck")
    user = account(RIGHTS)
    command = (*STOP, "-n", ns, "--kubeconfig", user.kubeconfig)
    (tmp_path / "dry.yaml").write_text("dryRun: true")

    with at_the_prompt(*command, answer="n") as declined:
        pass
    no_terminal, dry = (
        meshhooks(*command),
        meshhooks(*command, "--yes", "--config", tmp_path / "dry.yaml"),
    )
    no_domain = meshhooks("apply", "--hook", "expose_packages", "--yes")
    blind = meshhooks("apply", "--hook", "punch_operator", "--yes", "--kubeconfig", user.kubeconfig)

    assert [each.returncode for each in (declined, no_terminal, dry, no_domain, blind)] == [
        1,
        2,
        0,
        2,
        2,
    ]
    assert "--yes" in no_terminal.stderr
    assert "stop istio-proxy" in dry.stdout
    assert "packages.domain" in no_domain.stderr
    assert "istiooperators" in blind.stdout
    assert user.writes() == []


def test_what_changed_during_the_prompt_is_judged_again(kube, ns):
    (shown, _), (_, spared) = stuck(kube, ns, "shown", "spared")

    with at_the_prompt(*STOP, "-n", ns, answer="y") as process:
        kube.patch(spared, {"metadata": {"labels": {"meshhooks.dev/stop-sidecars": "false"}}})
        _, [unseen] = stuck(kube, ns, "unseen")

    assert process.returncode == 0
    completes_once(kube, shown, timeout=10)
    for pod in (spared, unseen):
        assert "running" in status_of(kube.fresh(pod), "istio-proxy")["state"]


def test_at_the_timeout_it_lists_what_remains(kube, ns):
    _, [pod] = stuck(kube, ns, "deaf", fault="deaf")

    done = meshhooks(*STOP, "-n", ns, "--yes", "--timeout", "2s")
    assert done.returncode == 1
    assert pod["metadata"]["name"] in done.stdout.partition("What remains")[2]


@pytest.mark.parametrize("is_mended", [False, True], ids=["stuck", "mended at the prompt"])
def test_what_it_showed_as_stuck_remains_though_all_else_is_done(kube, ns, tmp_path, is_mended):
    kube.create(package(entry("app"), entry("id"), namespace=ns, name="stuck"))
    settings = tmp_path / "settings.yaml"
    settings.write_text("packages: {domain: uds.dev, reservedHosts: [id.uds.dev]}")
    command = "apply", "--hook", "expose_packages", "--config", settings, "-n", ns
    assert meshhooks(*command, "--yes").returncode == 1
    [held] = kube.all("Package", ns)
    kube.create(package(entry("docs"), namespace=ns, name="sound"))

    with at_the_prompt(*command, answer="y") as process:
        if is_mended:
            expose(kube, held, entry("app"), entry("unseen"))

    assert process.returncode == 1
    assert hosts(kube, ns) == ["app.uds.dev", "docs.uds.dev"]
    if not is_mended:
        kube.create(package(entry("more"), namespace=ns, name="more"))
        said = meshhooks(*command, "--yes").stdout
        assert "HostReserved" in said.partition("What remains")[2]
        assert "Done." not in said


def test_it_honours_a_pause_warns_of_a_release_and_keeps_to_its_namespace(
    kube, new_namespace, tmp_path
):
    theirs, ours, home, free = (new_namespace() for _ in range(4))
    kube.create(package(entry("app"), entry("theirs"), namespace=theirs, name="a"))
    kube.create(package(entry("app"), entry("ours"), namespace=ours, name="b"))
    kube.create(deployment(home, "meshhooks", labels={"app.kubernetes.io/name": "meshhooks"}))
    switch = kube.create(pause_switch(home, all="true"))
    (tmp_path / "settings.yaml").write_text("packages: {domain: uds.dev}")
    command = (
        "apply",
        "--hook",
        "expose_packages",
        "--config",
        tmp_path / "settings.yaml",
        "--yes",
        "-n",
    )

    # Anyone can give a Deployment our label, so until it has rights this pause is a tenant's.
    kube.create(package(entry("home"), namespace=home))
    kube.create(package(entry("free"), namespace=free))
    assert (meshhooks(*command, home).returncode, hosts(kube, home)) == (1, [])
    assert (meshhooks(*command, free).returncode, hosts(kube, free)) == (0, ["free.uds.dev"])
    expose(kube, kube.all("Package", free)[0], entry("again"))
    hold = {"metadata": {"annotations": {"meshhooks.dev/paused": "true"}}}
    held = [kube.patch(kube.all("Package", each)[0], hold) for each in (theirs, ours)]
    everywhere = meshhooks(*command[:-1], "-A")
    assert (everywhere.returncode, hosts(kube, free)) == (1, ["again.uds.dev"])
    assert "Done." not in everywhere.stdout
    for each in held:
        kube.annotate(each, {"meshhooks.dev/paused": None})

    kubectl("-n", free, "create", "role", "a", "--verb=list", "--resource=pods")
    kubectl(
        "-n", free, "create", "rolebinding", "a", "--role=a", f"--serviceaccount={home}:default"
    )
    paused = meshhooks(*command, theirs)
    assert (paused.returncode, hosts(kube, theirs)) == (1, [])
    assert f"already running as Deployment {home}/meshhooks" in paused.stderr

    kube.delete(switch)
    meshhooks(*command, theirs)
    assert hosts(kube, ours) == []
    assert "HostConflict" in meshhooks(*command, ours).stdout
    assert sorted(hosts(kube, ours) + hosts(kube, theirs)) == [
        "app.uds.dev",
        "ours.uds.dev",
        "theirs.uds.dev",
    ]
