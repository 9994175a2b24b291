"""expose_packages against Istio's real CRDs: generating, repairing and validating."""

import json

import pytest
from hypothesis import given, settings

from meshhooks import testing
from meshhooks.cluster.api import ApiError
from meshhooks.packages import HOOK
from tests.builders import NOW, entry, package, prefix
from tests.e2e import crds
from tests.e2e.drivers import Runtime
from tests.e2e.kube import eventually, kubectl, ref_of
from tests.e2e.routes import changes, condition, expose, hosts, reaches, refuses, uids
from tests.package_cases import INVALID, VALID
from tests.strategies import EXPOSE


@pytest.fixture
def other_crds(kube):
    """Swap some definitions for the length of one test."""
    swapped = []

    def swap(usual, instead):
        kube.uninstall(*usual)
        swapped.append((usual, instead))
        kube.install(*instead)

    yield swap
    for usual, instead in swapped:
        kube.uninstall(*instead)
        kube.install(*usual)


def test_a_package_gets_its_objects_and_loses_them_again(kube, ns, start):
    start("expose_packages")
    web = kube.create(
        package(
            entry("app"), entry("app", advancedHTTP=prefix("/api")), entry("docs"), namespace=ns
        )
    )

    kubectl("-n", ns, "wait", "pkg/web", "--for=condition=Ready", "--timeout=60s")
    assert kube.fresh(web)["status"]["endpoints"] == ["app.uds.dev", "docs.uds.dev"]
    assert kubectl("-n", ns, "get", "pkg", "--no-headers").stdout.split()[:4] == [
        "web",
        "Ready",
        "True",
        "Exposed",
    ]
    assert kube.names("VirtualService", ns) == ["web-tenant-app-80-web", "web-tenant-docs-80-web"]
    assert kube.names("ServiceEntry", ns) == ["web-tenant-app", "web-tenant-docs"]

    reaches(kube, expose(kube, web, entry("docs")))
    assert hosts(kube, ns) == hosts(kube, ns, "ServiceEntry") == ["docs.uds.dev"]
    kube.delete(web)
    eventually(lambda: not uids(kube, ns), 90)


def test_every_valid_shape_passes_our_crd_and_istios(kube, ns, start):
    sections = {
        "sso": [{"name": "web", "clientId": "web"}],
        "adminToken": "kept",
        "network": {"allow": [{"direction": "Egress", "remoteGenerated": "Anywhere"}]},
    }
    web = kube.create(
        package(*(each for entries in VALID.values() for each in entries), namespace=ns, **sections)
    )
    start("expose_packages")

    web = reaches(kube, web)
    assert web["spec"]["adminToken"] == "kept"
    assert (
        len(web["status"]["endpoints"])
        == len(hosts(kube, ns))
        == len(hosts(kube, ns, "ServiceEntry"))
        == 14
    )
    for part in ("adminToken", "network.allow", "sso", "(UDP)", "uptime"):
        assert part in condition(web, "FullyHandled")["message"]
    assert "weight has no effect" in condition(web)["message"]
    assert "stored-as" not in json.dumps(kube.all("VirtualService", ns)), (
        "Istio's schema dropped a field"
    )


def test_the_crd_refuses_at_once_what_the_hook_would(kube, ns):
    for entries, word in INVALID.values():
        with pytest.raises(ApiError, match=word):
            kube.create(package(*entries, namespace=ns))
    with pytest.raises(ApiError, match="63 characters"):
        kube.create(package(entry(), namespace=ns, name="n" * 64))


def test_drift_is_repaired_and_the_marks_of_others_stay(kube, ns, start):
    hooks = start("expose_packages")
    web = reaches(kube, kube.create(package(entry(), namespace=ns)))
    [route], [service_entry] = kube.all("VirtualService", ns), kube.all("ServiceEntry", ns)

    foreign = {
        "labels": {"team": "a", "uds/package": None},
        "annotations": {"note": "b"},
        "ownerReferences": None,
    }
    kube.patch(
        route, {"metadata": foreign, "spec": {"hosts": ["edited.uds.dev"], "exportTo": ["."]}}
    )
    kube.delete(service_entry)
    eventually(lambda: kube.fresh(route)["spec"] == route["spec"] and kube.fresh(service_entry))
    repaired = kube.fresh(route)["metadata"]
    assert repaired["labels"] == {**route["metadata"]["labels"], "team": "a"}
    assert repaired["annotations"]["note"] == "b"
    owners = route["metadata"]["ownerReferences"]
    eventually(lambda: kube.fresh(route)["metadata"]["ownerReferences"] == owners)

    kube.annotate(reaches(kube, web), {"meshhooks.dev/paused": "true"})
    hooks.sweep()
    kube.delete(route)
    hooks.sweep()
    assert not kube.fresh(route)
    kube.annotate(web, {"meshhooks.dev/paused": None})
    eventually(lambda: kube.fresh(route))


def test_changed_settings_reach_the_objects_in_place(kube, ns, start):
    hooks = start("expose_packages")
    web = reaches(kube, kube.create(package(entry("app1"), entry("app2"), namespace=ns)))
    before = uids(kube, ns)

    gateways = {"tenant": {"namespace": "ingress", "name": "public", "service": "front"}}
    hooks.restart(
        {"packages": {"domain": "example.com", "clusterDomain": "corp", "gateways": gateways}}
    )
    eventually(
        lambda: (
            reaches(kube, web)["status"]["endpoints"] == ["app1.example.com", "app2.example.com"]
        )
    )
    assert uids(kube, ns) == before
    assert kube.all("VirtualService", ns)[0]["spec"]["gateways"] == ["ingress/public"]
    assert kube.all("ServiceEntry", ns)[0]["spec"]["endpoints"] == [
        {"address": "front.ingress.svc.corp"}
    ]


def test_a_refusal_is_quoted_keeps_the_old_route_and_ends_by_itself(
    kube, ns, start, create, webhooks
):
    banned = {"new.uds.dev"}
    create(
        webhooks.configuration(
            lambda o: "not on a Friday" if banned & set(o["spec"]["hosts"]) else [],
            ns,
            "virtualservices",
        )
    )
    eventually(lambda: refuses(kube, ns, "new.uds.dev"))
    hooks = start("expose_packages")
    web = reaches(kube, kube.create(package(entry("old"), namespace=ns)))

    refused = reaches(kube, expose(kube, web, entry("new")), "WriteRefused")
    assert refused["status"]["phase"] == "Failed"
    assert "not on a Friday" in condition(refused)["message"]
    hooks.restart()
    hooks.sweep()
    assert kube.fresh(web)["metadata"]["resourceVersion"] == refused["metadata"]["resourceVersion"]
    assert hosts(kube, ns) == ["old.uds.dev"]
    assert len(kube.events(ns, "WriteRefused")) == 1
    creates = [
        write
        for write in hooks.account.writes()
        if "virtualservices" in write and "dryRun" not in write
    ]
    assert len(creates) == 1, "the refused one is sent only as a dry run"

    with changes(kube, ns) as seen:
        banned.clear()
        reaches(kube, web)
    assert [(kind, item["spec"]["hosts"]) for kind, item in seen] == [
        ("ADDED", ["new.uds.dev"]),
        ("DELETED", ["old.uds.dev"]),
    ]


def test_server_side_defaults_cause_no_rewrite_loop(kube, ns, start, create, webhooks):
    def default(item):
        steps = [{"op": "add", "path": "/spec/http/0/timeout", "value": "9s"}]
        return "probed" if item["metadata"]["name"] == "probe" else steps

    create(webhooks.configuration(default, ns, "virtualservices"))
    eventually(lambda: refuses(kube, ns, "probe.uds.dev"))
    hooks = start("expose_packages")
    reaches(kube, kube.create(package(entry(), namespace=ns)))
    hooks.sweep()
    before = hooks.account.writes()
    hooks.sweep()

    assert hooks.account.writes() == before
    [route] = kube.all("VirtualService", ns)
    assert route["spec"]["http"][0]["timeout"] == "9s"
    kube.patch(route, {"spec": {"hosts": ["edited.uds.dev"]}})
    eventually(lambda: hosts(kube, ns) == ["app.uds.dev"])


def test_a_restart_in_mid_reconcile_deletes_nothing_wanted(kube, ns, start):
    hooks = start("expose_packages")
    packages = [
        kube.create(package(entry(f"keep{n}"), entry(f"old{n}"), namespace=ns, name=f"p{n}x"))
        for n in range(40)
    ]
    for each in packages:
        reaches(kube, each)
    hooks.stop()
    for n, each in enumerate(packages):
        expose(kube, each, entry(f"new{n}"), entry(f"keep{n}"))  # only a rename promises the order

    with changes(kube, ns) as seen:
        hooks.start()
        eventually(lambda: any(host.startswith("new") for host in hosts(kube, ns)))
        hooks.restart()
        for each in packages:
            reaches(kube, each)
    order = [(kind, item["spec"]["hosts"][0]) for kind, item in seen]
    assert len(order) == 80
    for n in range(40):
        assert order.index(("ADDED", f"new{n}.uds.dev")) < order.index(
            ("DELETED", f"old{n}.uds.dev")
        )


def test_istio_1_21_gets_v1beta1(kube, other_crds, ns, start):
    other_crds(crds.istio(), crds.istio("istio-1.21-crds.yaml"))
    hooks = start("expose_packages")

    # 1.21 knows no `backoff`, and drops it.
    reaches(
        kube,
        kube.create(
            package(entry(advancedHTTP={"retries": {"attempts": 2, "backoff": "1s"}}), namespace=ns)
        ),
    )
    assert hosts(kube, ns) == hosts(kube, ns, "ServiceEntry") == ["app.uds.dev"]
    assert all("/v1beta1/" in write for write in hooks.account.writes() if "istio" in write)


def test_under_a_crd_with_no_rules_the_hook_refuses_and_the_last_good_objects_stay(
    kube, other_crds, ns, start
):
    """Like UDS Core v0.22's, this one has no conditions in its status."""
    fields = {"phase": {"type": "string"}, "observedGeneration": {"type": "integer"}}
    status = {
        "type": "object",
        "properties": {**fields, "endpoints": {"type": "array", "items": {"type": "string"}}},
    }
    other_crds([crds.package()], [crds.loose("uds.dev", "v1alpha1", "Package", status)])
    hooks = start("expose_packages")
    web = kube.create(package(entry(), namespace=ns))
    eventually(lambda: kube.fresh(web)["status"]["phase"] == "Ready")

    expose(kube, web, entry("new"), entry("Bad Host!"))
    other = kube.create(package(entry("other"), namespace=ns, name="other"))
    eventually(
        lambda: (
            [kube.fresh(each)["status"]["phase"] for each in (web, other)] == ["Failed", "Ready"]
        )
    )
    assert hosts(kube, ns) == ["app.uds.dev", "other.uds.dev"]
    assert "expose[1].host" in eventually(lambda: kube.events(ns, "InvalidPackage"))[0]["message"]
    hooks.sweep()
    before = hooks.account.writes()
    hooks.sweep()
    later = hooks.account.writes()[len(before) :]
    if not isinstance(hooks, Runtime):  # each `apply` asks anew whether the CRD prunes `claims`
        later = [each for each in later if not each.endswith("/status?dryRun=All")]
    assert later == []


@settings(max_examples=60)
@given(EXPOSE)
def test_every_generated_object_passes_the_real_schemas(kube, entries):
    wanted = package(*entries, namespace="default")
    operations = testing.plan(HOOK, [wanted], now=NOW)["operations"]
    for item in (wanted, *(each["object"] for each in operations if "object" in each)):
        path = kube.api.path(ref_of(item)._replace(name=""))
        assert (
            kube.api.request("POST", path, item, dryRun="All", fieldValidation="Strict")["spec"]
            == item["spec"]
        )
