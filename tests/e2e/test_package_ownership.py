"""expose_packages among tenants, and the ways in and out."""

import json

import pytest

from meshhooks import testing
from meshhooks.packages import HOOK
from tests.builders import NOW, by_uds_core, entry, package, prefix, service_entry, virtual_service
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import changes, condition, expose, hosts, reaches, uids


def test_the_incumbent_keeps_a_host_until_it_frees_or_shares_it(kube, new_namespace, start):
    first, second = new_namespace(), new_namespace()
    start("expose_packages")
    older = reaches(kube, kube.create(package(entry("own"), namespace=second)))
    incumbent = reaches(kube, kube.create(package(entry("app"), namespace=first)))

    loser = reaches(kube, expose(kube, older, entry("own"), entry("app")), "HostConflict")
    assert f"Package {first}/web already has app.uds.dev" in condition(loser)["message"]
    assert loser["status"]["endpoints"] == hosts(kube, second) == ["own.uds.dev"]

    kube.annotate(incumbent, {"meshhooks.dev/share-with": second})
    reaches(kube, older)
    assert hosts(kube, second) == ["app.uds.dev", "own.uds.dev"]
    assert hosts(kube, second, "ServiceEntry") == ["own.uds.dev"]
    kube.annotate(incumbent, {"meshhooks.dev/share-with": None})
    eventually(lambda: hosts(kube, second) == ["own.uds.dev"])
    assert hosts(kube, first) == ["app.uds.dev"]

    expose(kube, incumbent)
    eventually(lambda: hosts(kube, second, "ServiceEntry") == ["app.uds.dev", "own.uds.dev"])
    reaches(kube, older)


def test_hand_written_routes_hold_their_hosts_and_their_names(kube, new_namespace, start):
    ours, theirs = new_namespace(), new_namespace()
    holder = kube.create(virtual_service(theirs, "manual", "taken.uds.dev"))
    kube.create(virtual_service(theirs, "wildcard", "*.uds.dev"))
    namesake = kube.create(
        virtual_service(ours, "web-tenant-app-80-web", "x.example", labels={"uds/package": "web"})
    )
    start("expose_packages")

    web = reaches(
        kube, kube.create(package(entry("app"), entry("taken"), namespace=ours)), "HostConflict"
    )
    sibling = kube.create(package(entry("app"), namespace=ours, name="sibling"))
    assert "takes requests from *.uds.dev" in condition(web)["message"]
    reaches(kube, sibling, "HostConflict")
    assert hosts(kube, ours) == ["app.uds.dev", "x.example"]

    kube.delete(holder)
    reaches(kube, web)
    assert kube.fresh(namesake) == namesake


def test_settings_keep_tenants_to_their_gateways_domains_and_logins(kube, ns, start):
    settings = {
        "gateways": {"admin": {"allowedNamespaces": ["ops"]}},
        "allowedDomains": ["partner.example"],
    }
    hooks = start("expose_packages", settings={"packages": settings})
    sso = [{"clientId": "a", "enableAuthserviceSelector": {}}]
    packages = {
        "GatewayNotAllowed": package(entry("a", gateway="admin"), namespace=ns, name="a"),
        "DomainNotAllowed": package(
            entry("b", gateway="edge", domain="github.com"), namespace=ns, name="b"
        ),
        "AuthserviceNotHandled": package(entry("c"), namespace=ns, name="c", sso=sso),
        "Exposed": package(
            entry("d", gateway="edge", domain="partner.example"), namespace=ns, name="d"
        ),
    }
    for reason, each in packages.items():
        reaches(kube, kube.create(each), reason)
    assert hosts(kube, ns) == hosts(kube, ns, "ServiceEntry") == ["d.partner.example"]

    hooks.restart({"packages": {"exposeWithoutAuthservice": True}})
    reaches(kube, packages["AuthserviceNotHandled"])


def test_uds_cores_objects_are_adopted_in_place_once_the_domain_is_right(kube, ns, start):
    web = kube.create(
        package(entry(), entry(service="api", advancedHTTP=prefix("/api")), namespace=ns)
    )
    first, second, inner, egress = (
        kube.create(by_uds_core(item, web))
        for item in (
            virtual_service(ns, "web-tenant-app-80-web", "app.uds.dev"),
            virtual_service(ns, "web-tenant-app-80-api", "app.uds.dev", service="api"),
            service_entry(ns, "web-tenant-app", "app.uds.dev"),
            service_entry(ns, "web-egress", "api.example.com", address="api.example.com"),
        )
    )
    hooks = start("expose_packages", settings={"packages": {"domain": "wrong.example"}})
    reaches(kube, web, "DomainMismatch")
    assert [kube.fresh(item) for item in (first, second, inner)] == [first, second, inner]

    with changes(kube, ns) as seen:
        hooks.restart({"packages": {"domain": "uds.dev"}})
        reaches(kube, web)
    assert uids(kube, ns) == {item["metadata"]["uid"] for item in (first, inner, egress)}
    assert kube.fresh(egress) == egress
    assert [kind for kind, _ in seen] == ["MODIFIED", "MODIFIED", "DELETED"]
    assert [rule.get("match") for rule in kube.fresh(first)["spec"]["http"]] == [
        prefix("/api")["match"],
        None,
    ]


def test_a_route_is_taken_over_and_released_with_no_gap(kube, ns, start):
    manual = kube.create(
        virtual_service(ns, "manual", "app.uds.dev", annotations={"meshhooks.dev/adopt-by": "web"})
    )
    canary = kube.create(package(entry("canary"), namespace=ns, name="canary"))
    start("expose_packages")
    reaches(kube, canary)

    with changes(kube, ns) as seen:
        web = reaches(kube, kube.create(package(entry(port=8080), namespace=ns)))
        assert kube.fresh(manual)["spec"]["http"][0]["route"][0]["destination"]["port"] == {
            "number": 8080
        }
        reaches(kube, kube.annotate(web, {"meshhooks.dev/release": "true"}), "Released")
    kube.delete(web)
    kube.delete(canary)

    assert [kind for kind, _ in seen] == ["MODIFIED"] * 3  # two adopt it, and one releases it
    eventually(lambda: hosts(kube, ns) == hosts(kube, ns, "ServiceEntry") == ["app.uds.dev"], 90)
    released = kube.fresh(manual)["metadata"]
    assert not {"ownerReferences", "labels"} & set(released)
    assert released["annotations"] == {"meshhooks.dev/released-by": "web"}


def test_a_terminating_package_gets_no_writes(kube, ns, start):
    hooks = start("expose_packages")
    web = reaches(kube, kube.create(package(entry(), namespace=ns)))
    kube.patch(web, {"metadata": {"finalizers": ["meshhooks.test/hold"]}})
    kube.delete(web)
    hooks.sweep()
    before = hooks.account.writes()

    kube.empty(ns, ["VirtualService"])
    hooks.sweep()
    after = hooks.account.writes()
    kube.patch(web, {"metadata": {"finalizers": None}})
    assert after == before


def test_after_an_orphaning_delete_a_namesake_takes_back_its_objects(kube, ns, start):
    start("expose_packages")
    web = kube.create(package(entry("app"), namespace=ns))
    reaches(kube, expose(kube, reaches(kube, web), entry("app"), entry("debug")))
    kept = kube.fresh(virtual_service(ns, "web-tenant-app-80-web", ""))

    kubectl("-n", ns, "delete", "package/web", "--cascade=orphan")
    assert hosts(kube, ns) == ["app.uds.dev", "debug.uds.dev"]
    again = reaches(kube, kube.create(package(entry("app"), namespace=ns)))

    assert hosts(kube, ns) == ["app.uds.dev"]
    assert hosts(kube, ns, "ServiceEntry") == ["app.uds.dev"]
    taken_back = kube.fresh(kept)["metadata"]
    assert taken_back["uid"] == kept["metadata"]["uid"]
    assert [owner["uid"] for owner in taken_back["ownerReferences"]] == [again["metadata"]["uid"]]


@pytest.mark.parametrize("runs", [0, 1])
def test_a_second_restore_between_a_runs_reads_and_its_writes_loses_nothing(kube, ns, start, runs):
    wanted, kinds = package(entry("app"), namespace=ns), ("VirtualService", "ServiceEntry")

    def objects():
        return [each for kind in kinds for each in kube.all(kind, ns)]

    def restore():
        kubectl("-n", ns, "delete", "package/web", "--cascade=orphan")
        return kube.create(wanted)

    def next_patches():
        planned = testing.plan(HOOK, [kube.fresh(wanted), *objects()], now=NOW)["operations"]
        return [each for each in planned if each.get("kind") in kinds]

    def send(patches):
        for each in patches:
            where = "-n", ns, "patch", each["kind"], each["name"]
            kubectl(*where, "--type=json", "-p", json.dumps(each["jsonPatch"]), check=False)

    hooks = start("expose_packages")
    kube.delete(reaches(kube, kube.create(wanted)))
    eventually(lambda: not objects())  # the collector orphans nothing until it watches new CRDs
    reaches(kube, kube.create(wanted))
    hooks.stop()
    before, gone = uids(kube, ns), restore()["metadata"]["uid"]
    for _ in range(runs):
        send(next_patches())
    late = next_patches()
    again = restore()
    send(late)

    assert len(late) == len(kinds)
    eventually(lambda: gone not in str([e["metadata"].get("ownerReferences") for e in objects()]))
    assert uids(kube, ns) == before
    start("expose_packages")
    reaches(kube, again)
    assert uids(kube, ns) == before
    for each in objects():
        assert [e["uid"] for e in each["metadata"]["ownerReferences"]] == [again["metadata"]["uid"]]
