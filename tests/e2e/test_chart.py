"""The image and the chart, from inside the cluster, with only the chart's service account."""

import json
import re

import pytest

from meshhooks.engine.rights import Right
from meshhooks.previews.hooks import HOOKS
from meshhooks.sdk.settings import merged
from tests.builders import entry, istio_operator, manifest, package
from tests.charts import CHART, granted, helm, render
from tests.e2e import crds, releases
from tests.e2e.admission import policy
from tests.e2e.command import meshhooks
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import expose, hosts, reaches, uids
from tests.e2e.workloads import (
    IMAGE,
    cloud_sql,
    completes_once,
    container,
    deployment,
    istio,
    job,
    pods_of,
    running_pod,
    stopped_by,
    work_has_ended,
)

release, image = releases.release, releases.image


def used(kube, user):
    rights = set()
    for request in kube.requests(user):
        if (about := request.get("objectRef")) and request["responseStatus"]["code"] != 403:
            resource = "/".join(filter(None, (about["resource"], about.get("subresource"))))
            rights.add((request["verb"], about.get("apiGroup", ""), resource))
    return rights


@pytest.mark.apply
def test_every_hook_works_from_inside_and_uses_every_verb_it_is_granted(
    kube, mesh, new_namespace, release
):
    ns, operators = new_namespace(), new_namespace("d8-istio")
    in_mesh = new_namespace(
        labels={"istio.io/rev": "stable", "meshhooks.dev/refresh-proxies": "true"}
    )
    victim = running_pod(
        kube, kube.create(deployment(operators, "operator", {"app": "operator", "revision": "a"}))
    )
    kube.create(istio_operator(operators, "a", "a"))
    for kind in ("Deployment", "StatefulSet", "DaemonSet"):
        wanted = {
            **deployment(in_mesh, kind.lower(), labels={"meshhooks.dev/refresh-proxies": "true"}),
            "kind": kind,
        }
        del wanted["spec"]["replicas"]
        running_pod(kube, kube.create(wanted))
    mesh.move_tag("new")
    as_user = {"securityContext": {"runAsUser": 1234}}
    jobs = [
        kube.create(job(ns, "by-exec", istio())),
        kube.create(job(ns, "by-http", cloud_sql("--quitquitquit"))),
        kube.create(
            job(ns, "by-ephemeral", container("vault-agent", "standin", "vault"), **as_user)
        ),
    ]
    fails = job(ns, "fails", cloud_sql(), work="sleep 3; exit 1", **as_user)
    fails["spec"]["backoffLimit"] = 0
    fails = kube.create(fails)
    for each in (*jobs, fails):
        work_has_ended(kube, each)
    web = kube.create(package(entry("app"), entry("docs"), namespace=ns))
    left = package(namespace=new_namespace())
    left["metadata"]["finalizers"] = ["pepr.dev/finalizer"]
    left = kube.create(left)
    settings = {
        "sidecars": {"methods": ["exec", "http", "ephemeral"], "ephemeralImage": IMAGE},
        "punch": {"rules": {"deckhouse": {"minAgeSeconds": 0}}},
        "packages": {"domain": "first.example"},
        "proxies": {"enabled": True, "minStaleSeconds": 0, "maxRollouts": 3, "soakSeconds": 1},
    }

    release.install({"settings": settings})
    release.work(*HOOKS)
    for each in jobs:
        completes_once(kube, each)
    eventually(lambda: [pod["status"]["phase"] for pod in pods_of(kube, fails)] == ["Failed"])
    eventually(lambda: not kube.fresh(victim) and len(kube.events(in_mesh, "ProxyRefreshed")) == 3)
    assert reaches(kube, web)["status"]["endpoints"] == ["app.first.example", "docs.first.example"]

    before = uids(kube, ns)
    release.install({"settings": merged(settings, {"packages": {"domain": "second.example"}})})
    release.work("expose_packages")
    eventually(
        lambda: (
            reaches(kube, web)["status"]["endpoints"]
            == ["app.second.example", "docs.second.example"]
        )
    )
    assert uids(kube, ns) == before
    expose(kube, web, entry("app"))
    kube.delete(reaches(kube, left))
    release.work("expose_packages")
    reaches(kube, web)
    eventually(lambda: not kube.fresh(left))

    kept = uids(kube, ns)
    release.uninstall()
    assert hosts(kube, ns) == ["app.second.example"]
    assert uids(kube, ns) == kept
    unused = {right[:3] for right in granted(render(release.values))} - used(kube, release.user)
    # From Kubernetes 1.35 on, a stream needs `create` too, though it is logged as a `get`.
    assert {right for right in unused if release.has_runtime or right[0] != "watch"} == {
        ("create", "", "pods/exec"),
        ("create", "", "pods/portforward"),
        # This cluster has no Argo. test_proxies.py uses these, under the same rights.
        *((verb, "argoproj.io", "rollouts") for verb in ("list", "get", "patch")),
        *([("watch", "argoproj.io", "rollouts")] if release.has_runtime else ()),
    }


def test_an_upgrade_that_switches_policies_off_keeps_the_rights_to_clear_them_away(
    kube, ns, release
):
    def install(enabled):
        packages = {"domain": "uds.dev", "policies": {"enabled": enabled}}
        release.install({"settings": {"packages": packages}})
        release.work("expose_packages")

    def may_delete():
        question = "auth", "can-i", "delete", "networkpolicies", "--as", release.user
        return kubectl(*question, check=False).stdout == "yes\n"

    web = kube.create(package(entry(), namespace=ns))
    install(enabled=True)
    reaches(kube, web)
    assert kube.all("NetworkPolicy", ns)

    install(enabled=False)
    eventually(lambda: not kube.all("NetworkPolicy", ns) + kube.all("AuthorizationPolicy", ns))
    install(enabled=False)
    eventually(lambda: not may_delete())


def test_port_forward_alone_completes_a_job_with_roles_in_one_namespace(kube, ns, release):
    stuck = kube.create(job(ns, "stuck", istio()))
    work_has_ended(kube, stuck)
    sidecars = {"methods": ["http"], "namespaces": {"include": [ns]}}
    release.install({"settings": {"sidecars": sidecars, "punch": {"enabled": False}}})
    release.work("stop_sidecars")

    assert stopped_by(completes_once(kube, stuck), "istio-proxy") == "meshhooks:15000"
    for question in (["get", "pods", "--subresource=exec", "-n", ns], ["list", "pods", "-A"]):
        assert (
            kubectl("auth", "can-i", *question, "--as", release.user, check=False).stdout == "no\n"
        )


def test_the_crd_follows_its_value_and_outlives_the_release(kube, ns, release):
    kube.uninstall(crds.package())
    release.install({"crds": {"install": True}}, wait=False)
    web = eventually(lambda: kube.create(package(entry(), namespace=ns)))

    release.uninstall()
    assert "deletionTimestamp" not in kube.fresh(crds.package())["metadata"]
    assert kube.fresh(web)


@pytest.mark.runtime("the chart's pod runs shell-operator")
def test_the_pod_restarts_for_a_late_crd_pauses_and_serves_what_the_dashboard_asks(
    kube, mesh, new_namespace, account, release, request
):
    ns, operators = new_namespace(labels={"istio.io/rev": "stable"}), new_namespace("d8-istio")
    running_pod(kube, kube.create(deployment(ns, "app")))
    mesh.move_tag("new")
    outside = new_namespace()
    kube.create(job(outside, "unstoppable", cloud_sql()))
    kube.create(job(outside, "deaf", istio("deaf")))
    kube.create(job(outside, "held", container("unknown", "standin", "idle")))
    running_pod(
        kube, kube.create(deployment(operators, "operator", {"app": "operator", "revision": "a"}))
    )
    kube.create(
        istio_operator(
            operators, "a", "a", annotations={"meshhooks.dev/punches": '{"restarts": 1}'}
        )
    )
    kube.uninstall(*crds.istio())
    request.addfinalizer(
        lambda: kube.install(*(crd for crd in crds.istio() if not kube.fresh(crd)))
    )
    settings = {"packages": {"domain": "uds.dev"}, "proxies": {"enabled": True}}
    release.install({"settings": {**settings, "sidecars": {"heldSeconds": 1}}})
    web = reaches(kube, kube.create(package(entry(), namespace=ns)), "IstioMissing")

    kube.install(*crds.istio())
    reaches(kube, web, timeout=90)
    assert release.run("id", "-u").stdout == "65532\n"
    assert "Read-only" in release.run("touch", "/hooks/x", check=False).stderr
    kubectl("-n", release.home, "rollout", "status", "deploy/meshhooks", "--timeout=60s")
    reader = account({Right(verb, "*", "*", "") for verb in ("get", "list")})
    doctor = ("doctor", "-n", release.home, "--kubeconfig", reader.kubeconfig)
    assert meshhooks(*doctor).stdout.endswith("0 problems.\n")

    def metrics():
        return "".join(
            release.run("wget", "-qO-", f"http://127.0.0.1:9115/{path}").stdout
            for path in ("metrics", "metrics/hooks")
        )

    queries = "".join(
        (CHART / "files" / name).read_text() for name in ("dashboard.json", "alerts.yaml")
    )
    asked = set(re.findall(r"\b(?:meshhooks|shell_operator)_\w+", queries))
    asked.remove("meshhooks_hook_left_out")  # the next test has it, since it stops a hook
    halt = '{"new/1.30.0": {"state": "halted", "workload": "Deployment/app"}}'
    kubectl("annotate", "namespace", ns, f"meshhooks.dev/proxy-soaks={halt}")
    with policy(kube, outside, "CREATE", "virtualservices"):
        kube.create(package(entry("refused"), namespace=outside))
        eventually(lambda: asked - set(re.findall(r"^(\w+)\{", metrics(), re.MULTILINE)) == set())

    kubectl(
        "-n", release.home, "create", "configmap", "pause", "--from-literal=expose_packages=true"
    )
    kubectl("-n", release.home, "label", "configmap", "pause", "meshhooks.dev/pause=true")
    eventually(lambda: 'meshhooks_paused{hook="expose_packages.py"} 1' in metrics(), 15)
    assert "Paused by ConfigMap" in meshhooks(*doctor).stdout
    [pod] = pods_of(kube, kube.fresh(release.deployment))
    assert pod["status"]["containerStatuses"][0]["restartCount"] == 1


@pytest.mark.runtime("the chart's pod runs shell-operator")
def test_a_setting_that_disables_a_hook_fails_the_upgrade_and_stops_no_other(kube, ns, release):
    def upgrade(zone, timeout):
        values = release.values | {"settings": {"proxies": {"enabled": True, "timeZone": zone}}}
        flags = "-n", release.home, "--wait", f"--timeout={timeout}"
        return helm("upgrade", "meshhooks", CHART, *flags, values=values)

    release.install({})
    assert upgrade("Europe/Nowhere", "30s").returncode == 1
    eventually(lambda: "leave that hook disabled" in str(kube.all("Event", release.home)))
    assert "Europe/Nowhere" in release.log()
    completes_once(kube, kube.create(job(ns, "stuck", istio())))
    assert upgrade("Europe/Paris", "120s").returncode == 0


@pytest.mark.runtime("the chart's pod runs shell-operator")
def test_hooks_with_no_rights_are_left_out_until_they_get_them(kube, ns, release):
    release.install({})
    name = f"meshhooks:{release.home}:meshhooks"
    role = kube.fresh(manifest("rbac.authorization.k8s.io/v1", "ClusterRole", None, name))
    assert "punch_operator finds no IstioOperator here" in meshhooks("doctor").stdout
    assert "within the request of 192 MiB" in meshhooks("doctor").stdout
    assert release.run("hooks-started", "no_such_hook", check=False).returncode == 1
    kube.patch(role, {"rules": []})
    kube.empty(release.home, ["Pod"])

    eventually(lambda: release.metrics().count('hook_left_out{cause="rights"') == 2)
    assert "stop_sidecars is disabled: it must list and watch pods" in release.log()
    doctor = meshhooks("doctor")
    assert doctor.returncode == 1
    assert "list pods" in doctor.stdout

    kube.patch(role, {"rules": role["rules"]})
    completes_once(kube, kube.create(job(ns, "stuck", istio())), 120)


@pytest.mark.runtime("the chart's pod runs shell-operator")
def test_the_log_is_silent_at_rest_and_keeps_the_audit_lines(kube, ns, release):
    release.install({"settings": {"sidecars": {"schedule": "* * * * * *"}}})

    def last_run():
        return int(float(re.findall(r"last_run\S+stop_sidecars\S+ (\S+)", release.metrics())[0]))

    before, began = release.log(), eventually(last_run)
    eventually(lambda: last_run() > began + 3)
    assert release.log() == before

    completes_once(kube, kube.create(job(ns, "stuck", istio())))
    [line] = [json.loads(each) for each in release.log().splitlines() if '"audit"' in each]
    assert (line["hook_container"], line["hook_outcome"]) == ("istio-proxy", "accepted")


def test_editors_may_write_packages_only_where_the_value_says_so(kube, ns, release):
    kubectl("-n", ns, "create", "rolebinding", "edit", "--clusterrole=edit", "--user=tenant")

    def may(verb, *what):
        question = "auth", "can-i", verb, "packages.uds.dev", *what, "-n", ns, "--as=tenant"
        return kubectl(*question, check=False).stdout == "yes\n"

    release.install({}, wait=False)
    assert not may("create")
    release.install({"rbac": {"packagesForEditors": True}}, wait=False)
    eventually(lambda: may("create") and may("list"))
    assert not may("patch", "--subresource=status")


def test_doctor_compares_the_memory_with_the_request_and_the_limit(release):
    release.install({"resources": {"requests": {"memory": "64Mi"}}}, wait=False)
    assert "MiB, and the pod requests 64 MiB. Raise" in meshhooks("doctor").stdout
    tight = {"requests": {"memory": "64Mi"}, "limits": {"memory": "0.0625Gi"}}
    release.install({"resources": tight}, wait=False)
    assert "over its limit of 64 MiB" in meshhooks("doctor").stdout


def test_doctor_checks_new_settings_beside_those_of_the_release(release, tmp_path):
    release.install({}, wait=False)
    (values := tmp_path / "values.yaml").write_text(
        "settings: {packages: {domain: uds.dev, policies: {enabled: true}}}"
    )
    doctor = meshhooks("doctor", "--config", values)
    installed, new = doctor.stdout.split(f"New settings, from the chart's values in {values}\n")
    assert "every right that stop_sidecars needs" in installed
    assert "packages.policies" not in installed
    assert "Policies would lock out packages.policies.istiod" in new
    assert "right" not in new
    assert doctor.returncode == 1
