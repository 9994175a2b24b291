"""An installed release: planning with its settings, and upgrading it."""

import json
import re

import pytest

from meshhooks.packages.model import PAUSED
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol import operations
from tests.builders import entry, istio_operator, manifest, package
from tests.e2e import releases
from tests.e2e.command import meshhooks, plan
from tests.e2e.kube import eventually
from tests.e2e.routes import changes, condition, expose, hosts, reaches, uids
from tests.e2e.workloads import (
    become_available,
    cloud_sql,
    completes_once,
    deployment,
    istio,
    job,
    pods_of,
    running_pod,
)

release, image = releases.release, releases.image

OWNED = ("VirtualService", "ServiceEntry", "NetworkPolicy", "AuthorizationPolicy")


def specs(kube, ns):
    found = ((kind, item) for kind in OWNED for item in kube.all(kind, ns))
    return {(kind, item["metadata"]["name"]): item["spec"] for kind, item in found}


def test_a_plan_takes_the_releases_settings_and_foretells_a_change(
    kube, ns, account, release, tmp_path
):
    reader = account(set())
    subject = {"kind": "User", "apiGroup": "rbac.authorization.k8s.io", "name": reader.user}
    settings = {"packages": {"domain": "shop.example", "policies": {"enabled": True}}}
    release.install(
        {"settings": settings, "rbac": {"reader": {"enabled": True, "subjects": [subject]}}}
    )
    web = kube.create(package(entry("old"), namespace=ns))
    release.work("expose_packages")
    reaches(kube, web)
    as_reader = "--kubeconfig", reader.kubeconfig

    eventually(lambda: plan(*as_reader)["operations"] == [])
    bare = meshhooks("plan", *as_reader)
    assert bare.stdout.splitlines()[1] == f"Settings: from the release {release.home}/meshhooks"
    assert "KindForbidden" not in bare.stdout
    assert "uds.dev" not in meshhooks("explain", "package/web", "-n", ns, *as_reader).stdout
    assert "Could not check" not in meshhooks("doctor", *as_reader).stdout
    for name in ("web", "till"):
        kube.create(deployment(ns, name))
    blocked = meshhooks("reach", f"{ns}/till", f"{ns}/web:9", *as_reader)
    assert (blocked.returncode, blocked.stdout.splitlines()[0]) == (
        1,
        f"{ns}/till -> {ns}/web:9: blocked",
    )
    assert "could not be read" not in blocked.stdout
    drawn = meshhooks("graph", "-n", ns, *as_reader)
    assert ('["till"]' in drawn.stdout, drawn.stderr) == (True, "")
    assert "uds.dev" in meshhooks("apply", "--hook", "expose_packages", *as_reader).stderr
    named = meshhooks("apply", "--hook", "expose_packages", "--release", "meshhooks", *as_reader)
    assert "Nothing was changed." in named.stdout

    rule = {"direction": "Ingress", "selector": {"app": "web"}, "remoteNamespace": "till"}
    renamed = package(entry("new"), namespace=ns, network={"allow": [{**rule, "port": 8080}]})
    template = {"spec": job(ns, "", cloud_sql())["spec"]}
    nightly = {"schedule": "0 0 1 1 *", "jobTemplate": template}
    cron_job = manifest("batch/v1", "CronJob", ns, "nightly", spec=nightly)
    (file := tmp_path / "change.json").write_text(json.dumps([renamed, cron_job]))
    foretold = plan(file, "--live", *as_reader)
    assert foretold["hosts"] == {"gained": ["new.shop.example"], "lost": ["old.shop.example"]}
    assert [each["effect"] for each in foretold["effects"]] == ["hangs", "gained", "lost", "opened"]
    assert reader.writes() == []

    expected, seen = specs(kube, ns), len(kube.requests(release.user))
    writes = [*foretold["operations"], *foretold["laterOperations"]]
    for operation in writes:
        key = operations.target(operation).kind, operations.target(operation).name
        if "spec" in operation.get("object", ()):
            expected[key] = operation["object"]["spec"]
        elif operation["operation"] == operations.DELETE:
            del expected[key]
        for item in operation.get("jsonPatch", ()):
            if item["path"] == "/spec":
                expected[key] = item["value"]
    kube.patch(web, {"spec": renamed["spec"]})
    kube.create(cron_job)
    release.work("expose_packages")
    reaches(kube, web)
    assert specs(kube, ns) == expected
    written = {
        request["objectRef"]["name"]
        for request in kube.requests(release.user)[seen:]
        if request["verb"] in ("create", "patch", "delete") and "name" in request["objectRef"]
    }
    assert written == {operations.target(operation).name for operation in writes}

    kube.create(manifest("batch/v1", "Job", ns, "nightly-now", spec=template["spec"]))
    eventually(lambda: "SidecarUnstoppable" in str(plan("-n", ns, *as_reader)["findings"]))


def test_several_releases_need_a_choice(kube, new_namespace):
    homes = new_namespace(), new_namespace()
    for home in homes:
        labels = {"app.kubernetes.io/name": "meshhooks"}
        kube.create(deployment(home, "meshhooks", labels=labels))
        kube.create(manifest("v1", "ConfigMap", home, "meshhooks", data={"settings.json": "{}"}))

    for flags in ([], ["--release", "meshhooks"], ["--release", "other"]):
        refused = meshhooks("plan", *flags)
        assert refused.returncode == 2
        assert f"{homes[0]}/meshhooks, {homes[1]}/meshhooks" in refused.stderr
    chosen = f"{homes[1]}/meshhooks"
    assert plan("--release", chosen)["settings"] == f"from the release {chosen}"


@pytest.mark.parametrize("commit", [releases.FIRST_RELEASE, releases.LAST_RELEASE])
def test_an_upgrade_from_a_release_and_the_way_back_drop_no_route_and_repeat_no_act(
    kube, mesh, new_namespace, release, commit
):
    ns, operators = new_namespace(), new_namespace("d8-istio")
    opted_in = {"istio.io/rev": "stable", "meshhooks.dev/refresh-proxies": "true"}
    app = kube.create(deployment(new_namespace(labels=opted_in), "app"))
    operator = kube.create(deployment(operators, "operator", {"app": "operator", "revision": "a"}))
    victim = running_pod(kube, operator)
    become_available(kube, app)
    kube.create(istio_operator(operators, "a", "a"))
    mesh.move_tag("new")
    stuck = kube.create(job(ns, "stuck", istio()))
    web = kube.create(package(entry("app"), entry("docs"), namespace=ns))
    paused = kube.create(package(entry("still"), namespace=new_namespace()))
    settings = {
        "punch": {"rules": {"deckhouse": {"minAgeSeconds": 0}}},
        "packages": {"domain": "shop.example"},
        "proxies": {"enabled": True, "minStaleSeconds": 0},
    }
    release.install_from(commit, {"settings": settings})
    eventually(lambda: "terminated" in str(pods_of(kube, stuck)))
    release.work(*HOOKS)
    completes_once(kube, stuck)
    reaches(kube, web)
    kube.patch(reaches(kube, paused), {"metadata": {"annotations": {PAUSED: "true"}}})
    eventually(lambda: kube.events(app["metadata"]["namespace"], "ProxyRefreshed"))
    eventually(lambda: not kube.fresh(victim) and not kube.all("Pod", ns, "meshhooks.dev/stopping"))
    routes, successor = uids(kube, ns), running_pod(kube, operator)
    generation, before = kube.fresh(app)["metadata"]["generation"], len(kube.writes(release.user))

    with changes(kube, ns) as seen:
        release.install({"settings": settings})
        release.work(*HOOKS)
        eventually(lambda: kube.fresh(web)["status"].get("claims") == ["tenant/app", "tenant/docs"])
        eventually(lambda: kube.fresh(paused)["status"].get("claims") == ["tenant/still"])
        assert condition(kube.fresh(web), "Resolved")

        release.roll_back()
        release.work(*HOOKS)
        eventually(lambda: "claims" not in kube.fresh(web)["status"])
        reaches(kube, web)

    assert seen == []
    assert uids(kube, ns) == routes
    assert hosts(kube, ns) == ["app.shop.example", "docs.shop.example"]
    assert kube.fresh(successor)
    assert kube.fresh(app)["metadata"]["generation"] == generation
    later = kube.writes(release.user)[before:]
    assert [each for each in later if not re.search("accessreviews|/status|/events", each)] == []


def test_a_route_that_was_forged_under_the_last_release_gets_no_host(kube, new_namespace, release):
    shop, mill = new_namespace(), new_namespace()
    values = {"settings": {"packages": {"domain": "uds.dev"}}}
    release.install_from(releases.LAST_RELEASE, values)
    forger = kube.create(package(entry("other"), namespace=shop))
    holder = kube.create(package(entry("app"), namespace=mill))
    release.work("expose_packages")
    for each in (forger, holder):
        reaches(kube, each)
    routes = uids(kube, mill)
    expose(kube, forger, entry("other", advancedHTTP={"match": [{"uri": {"regex": "("}}]}))
    release.work("expose_packages", fails=True)
    reaches(kube, forger, "InvalidPackage")

    [route] = kube.all("VirtualService", shop)
    key = {"annotations": {"meshhooks.dev/serves": "tenant/app"}}
    kube.patch(route, {"metadata": key, "spec": {"hosts": ["app.uds.dev"]}})
    release.work("expose_packages", fails=True)
    eventually(lambda: kube.fresh(forger)["status"]["endpoints"] == ["app.uds.dev"])

    release.install(values)
    release.work("expose_packages", fails=True)
    eventually(lambda: kube.fresh(holder)["status"].get("claims") == ["tenant/app"])
    eventually(lambda: kube.fresh(forger)["status"].get("claims") == [])
    expose(kube, forger, entry("app"))
    release.work("expose_packages", fails=True)
    reaches(kube, forger, "HostConflict")
    eventually(lambda: hosts(kube, shop) == [])
    assert uids(kube, mill) == routes
