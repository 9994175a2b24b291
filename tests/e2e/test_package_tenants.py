"""One tenant's doing, and the administrator's typos, on a real API server."""

import pytest

from tests.builders import entry, login, package, virtual_service
from tests.e2e import crds
from tests.e2e.drivers import Runtime
from tests.e2e.kube import eventually, ref_of
from tests.e2e.routes import condition, expose, hosts, nearly_full, reaches, uids


def test_a_host_stays_with_its_holder_until_that_is_deleted(kube, new_namespace, start):
    rivals, holders = new_namespace(), new_namespace()
    hooks = start("expose_packages")
    rival = reaches(kube, kube.create(package(namespace=rivals)))
    asking = package(entry("app"), namespace=holders)
    asking["metadata"]["finalizers"] = ["pepr.dev/finalizer"]
    holder = reaches(kube, kube.create(asking))
    assert holder["status"]["claims"] == ["tenant/app"]

    before, offer = uids(kube, holders), {"meshhooks.dev/adopt-by": "web"}
    forged = kube.create(virtual_service(rivals, "forged", "app.uds.dev", annotations=offer))
    reaches(kube, expose(kube, rival, entry("app")), "HostConflict")
    assert (uids(kube, holders), kube.fresh(forged)) == (before, forged)
    kube.delete(forged)

    hooks.restart({"packages": {"reservedHosts": ["*.uds.dev"]}})
    eventually(lambda: not hosts(kube, holders))
    hooks.restart({"packages": {"reservedHosts": []}})
    reaches(kube, holder)
    reaches(kube, rival, "HostConflict")

    kube.delete(holder)
    reaches(kube, rival)
    assert kube.fresh(holder) is None


def keeps_claims(kube, web):
    path = kube.api.path(ref_of(web), "status") + "?dryRun=All"
    stored = kube.api.request("PATCH", path, {"status": {"claims": ["a"]}}, "merge-patch+json")
    return "claims" in stored.get("status", ())


@pytest.mark.apply
@pytest.mark.parametrize("is_paused", [False, True], ids=["valid", "paused"])
def test_a_status_gets_its_claims_once_the_crd_keeps_them_and_no_write_before(
    kube, ns, start, request, is_paused
):
    ours, pruning = crds.package(), crds.package()
    [version] = pruning["spec"]["versions"]
    del version["schema"]["openAPIV3Schema"]["properties"]["status"]["properties"]["claims"]
    web = kube.create(package(entry("app"), namespace=ns))
    request.addfinalizer(lambda: kube.patch(ours, {"spec": ours["spec"]}))
    kube.patch(ours, {"spec": pruning["spec"]})
    eventually(lambda: not keeps_claims(kube, web))
    hooks = start("expose_packages")
    assert "claims" not in reaches(kube, web)["status"]
    if is_paused:
        kube.patch(web, {"metadata": {"annotations": {"meshhooks.dev/paused": "true"}}})

    hooks.sweep()
    before = len(kube.writes(hooks.account.user))
    hooks.restart()
    hooks.sweep(3)
    about_it = [each for each in kube.writes(hooks.account.user)[before:] if ns in each]
    assert {"dryRun=All" in each for each in about_it} == {True}
    if isinstance(hooks, Runtime):
        assert len(about_it) == 1
    else:  # each `apply` asks anew
        assert "Nothing was changed." in hooks.log()

    hooks.stop()
    kube.patch(ours, {"spec": ours["spec"]})
    eventually(lambda: keeps_claims(kube, web))
    hooks.start()
    eventually(lambda: kube.fresh(web)["status"].get("claims") == ["tenant/app"])


def test_a_host_is_withdrawn_when_its_login_goes(kube, ns, start):
    start("expose_packages")
    policy = kube.create(login(ns))
    web = reaches(kube, kube.create(package(entry("app"), namespace=ns)))
    reaches(kube, kube.patch(web, {"spec": {"sso": [{"enableAuthserviceSelector": {}}]}}))
    assert hosts(kube, ns) == ["app.uds.dev"]

    kube.delete(policy)
    eventually(lambda: not hosts(kube, ns) and not hosts(kube, ns, "ServiceEntry"))
    assert "is not served" in condition(reaches(kube, web, "AuthserviceNotHandled"))["message"]


@pytest.mark.runtime
def test_a_package_near_etcds_limit_freezes_no_metric(kube, new_namespace, start):
    greedy, other = new_namespace(), new_namespace()
    full = kube.create(nearly_full(greedy, "full"))
    hooks = start("expose_packages")
    eventually(lambda: hooks.held(namespace=greedy, cause="refused"))
    assert "status" not in kube.fresh(full)
    assert hosts(kube, greedy) == [f"{greedy}-full.uds.dev"]

    kube.create(package(entry("other"), namespace=other))
    eventually(lambda: hooks.metric("meshhooks_packages", namespace=other, phase="Ready"))


@pytest.mark.runtime
def test_a_small_change_does_not_wait_for_the_end_of_a_flood(kube, new_namespace, start):
    greedy, other = new_namespace(), new_namespace()
    for name in "abcdefgh":
        entries = (entry(f"{name}{number}x") for number in range(200))
        kube.create(package(*entries, namespace=greedy, name=name))
    start("expose_packages")
    eventually(lambda: hosts(kube, greedy))
    kube.create(package(entry("other"), namespace=other))
    eventually(lambda: hosts(kube, other))
    assert len(hosts(kube, greedy)) < 1600
