"""A host stays with its holder, and one tenant's doing is nothing to another."""

import json

import pytest

from meshhooks import testing
from meshhooks.packages import HOOK
from tests.builders import NOW, entry, gateway, login, manifest, package, virtual_service
from tests.promises.story import Fault
from tests.promises.tenants import RIVALS, Tenants, Wish
from tests.unit.harness import Run, edit
from tests.unit.packages import changed, exposing, of_kind, ready, served, settled, stored_package

X, HOST = Wish(("x",)), "x.uds.dev"
ASKS_FOR_A_LOGIN = {"spec": {"sso": [{"enableAuthserviceSelector": {"app": "web"}}]}}


def contested(holder=X, bystanders=1):
    """`mill` holds the host, and the older `shop` asks for it too."""
    story = Tenants(dict.fromkeys(RIVALS, Wish()), bystanders)
    for namespace, wish in (("mill", holder), ("shop", X)):
        story.write(namespace, wish)
        story.rest()
    return story


@pytest.mark.parametrize("how", ["on offer", "marked"])
@pytest.mark.parametrize("state", ["", "paused", "invalid"])
def test_a_forged_route_gets_no_served_host(how, state):
    story = contested()
    story.write("mill", X._replace(state=state))
    story.forge("shop", "x", how)
    story.rest()
    assert (story.hosts_of("mill"), story.hosts_of("shop")) == ([HOST], [])
    assert story.reason("shop") == "HostConflict"


def test_the_holder_is_told_of_a_forged_route_that_stays():
    story = contested()
    story.forge("shop", "x", "on offer")
    assert "shop/forged-x also has" in story.rest().message("HostContested")


@pytest.mark.parametrize("how", ["on offer", "marked"])
def test_nor_where_the_crd_prunes_claims_and_the_forger_was_invalid_meanwhile(how):
    story = contested()
    story.write("shop", X._replace(state="invalid"))
    story.forge("shop", "x", how)
    story.rest()
    for each in story.cluster.objects("Package"):
        story.cluster.world.put(edit(each, {"status": {"claims": None}}))
    story.write("shop", X)
    story.rest()
    assert (story.hosts_of("mill"), story.hosts_of("shop")) == ([HOST], [])


def test_a_guest_does_not_become_the_holder_by_removing_its_mark():
    story = contested(X._replace(shares=True))
    [route] = story.routes("shop")
    story.cluster.apply(edit(route, {"metadata": {"annotations": {"meshhooks.dev/guest": None}}}))
    story.rest()
    assert story.hosts_of("mill") == story.hosts_of("shop") == [HOST]


@pytest.mark.parametrize("admitted", ["*.usd.dev", "shop/*"])
@pytest.mark.parametrize("state", ["", "paused"])
def test_a_typo_in_the_gateway_hands_no_host_over(admitted, state):
    story = contested()
    story.write("mill", X._replace(state=state))
    story.admit(admitted)
    story.restart()
    story.settle()
    story.rest()
    assert (story.hosts_of("mill"), story.hosts_of("shop")) == ([HOST], [])


def test_a_host_that_was_never_admitted_is_not_held():
    story = Tenants(dict.fromkeys(RIVALS, Wish()))
    story.admit("mill/*")
    for namespace in ("shop", "mill"):
        story.write(namespace, X)
        story.settle()
    assert (story.hosts_of("mill"), story.hosts_of("shop")) == ([HOST], [])


@pytest.mark.parametrize("setting", ["domain", "gateway", "reservedHosts"])
@pytest.mark.parametrize("bystanders", [1, 4], ids=["it goes through", "it waits"])
def test_a_typo_in_the_settings_hands_no_host_over(setting, bystanders):
    story = contested(bystanders=bystanders)
    for confirmed in (False, True):
        story.mistype(setting, confirmed=confirmed)
        story.settle()
    story.rest()
    assert (story.hosts_of("mill"), story.hosts_of("shop")) == ([HOST], [])


@pytest.mark.parametrize("how", ["deleted", "dropped"])
def test_a_guest_keeps_its_route_as_the_host_becomes_its_own(how):
    story = contested(X._replace(shares=True))
    [before] = story.routes("shop")
    if how == "deleted":
        story.delete("mill")
    else:
        story.write("mill", Wish())
    story.settle()
    [after] = story.routes("shop")
    assert after["metadata"]["uid"] == before["metadata"]["uid"]
    assert "meshhooks.dev/guest" not in after["metadata"]["annotations"]
    assert "shop:x.uds.dev" in served(story.cluster.objects(), "ServiceEntry")


def test_a_deleted_guests_route_does_not_keep_the_holder_from_coming_back():
    story = contested(X._replace(shares=True))
    story.delete("shop")
    story.mistype("domain", confirmed=True)
    story.run()
    story.rest()
    assert story.hosts_of("mill") == [HOST]


def test_a_dropped_host_goes_while_a_new_one_is_refused():
    story = contested()
    story.refuse(Fault("create"))
    story.write("mill", Wish(("y",), port=81))
    story.settle()
    assert story.hosts_of("mill") == []


@pytest.mark.parametrize(
    "wish", [X._replace(state="invalid"), X._replace(state="paused"), Wish(("x", "y"), login=True)]
)
def test_nothing_keeps_a_reserved_host(wish):
    story = contested()
    story.write("mill", wish)
    story.mistype("reservedHosts")
    story.settle()
    assert served(story.cluster.objects()) == served(story.cluster.objects(), "ServiceEntry") == []


def test_uds_cores_finalizer_is_removed_from_our_package_and_no_other_is():
    story = contested(X._replace(finalizer=True))
    story.delete("mill")
    story.rest()
    assert story.hosts_of("shop") == [HOST]

    meta = {"deletionTimestamp": NOW, "finalizers": ["example.com/keep", "pepr.dev/finalizer"]}
    ours = changed(settled([stored_package(entry())]).objects, 0, {"metadata": meta})
    assert settled(ours).objects[0]["metadata"]["finalizers"] == ["example.com/keep"]
    status = {"phase": "Ready", "observedGeneration": 1, "networkPolicyCount": 5}
    theirs = edit(stored_package(entry()), {"metadata": meta, "status": status})
    assert Run(HOOK, [theirs]).operations == []


@pytest.mark.parametrize(
    ("home", "release", "acted_on"),
    [("shop", False, ["farm"]), ("meshhooks", False, []), ("ops", True, [])],
)
def test_a_tenants_pause_binds_its_namespace_and_a_releases_binds_all(home, release, acted_on):
    fields = {"labels": {"meshhooks.dev/pause": ""}, "data": {"all": "true"}}
    objects = [stored_package(entry(each), namespace=each) for each in ("shop", "farm")]
    objects.append(manifest("v1", "ConfigMap", home, "pause", **fields))
    labels = {"app.kubernetes.io/name": "meshhooks"}
    objects += [manifest("apps/v1", "Deployment", home, "a", labels=labels)] * release
    run = Run(HOOK, objects)
    assert [each["metadata"]["namespace"] for each in run.created("VirtualService")] == acted_on
    assert run.gauge("paused") == (not acted_on)


@pytest.mark.parametrize("paused", ["false", "true"])
@pytest.mark.parametrize("api", ["istio", "gateway-api"])
def test_a_stored_route_that_reads_the_gateways_environment_is_mended(paused, api):
    def asking(value):
        values = {"x-a": value, "x-b": "%REQ(x-c)%"}
        return entry(advancedHTTP={"headers": {"request": {"set": values}}})

    own = {"gateways": {"tenant": {"api": api}}}
    web, route, inner = settled([stored_package(asking("LEAK"))], own).objects
    leaking = json.loads(json.dumps([web, route]).replace("LEAK", "%ENVIRONMENT(TOKEN)%"))
    marks = {"annotations": {"meshhooks.dev/paused": paused}, "generation": 2}
    run = settled([edit(leaking[0], {"metadata": marks}), leaking[1], inner], own)
    assert repr(run.objects[1]["spec"]) == repr(route["spec"]).replace("LEAK", "-")
    assert run.reasons == ["PackagePaused" if paused == "true" else "InvalidPackage"]


@pytest.mark.parametrize(
    ("policy", "stays"),
    [
        (login(selector={"matchLabels": {"app": "web"}}), True),
        (login(), True),
        (edit(login(targetRefs=[{}]), {"metadata": {"labels": {"uds/package": "web"}}}), True),
        (login(targetRefs=[{}]), False),
        (login(selector={"matchLabels": {"app": "other"}}), False),
        (login(action="ALLOW"), False),
        (login("farm"), False),
        (edit(login(), {"metadata": {"annotations": {"istio.io/dry-run": "true"}}}), False),
        (edit(login(), {"metadata": {"annotations": {"istio.io/dry-run": "True"}}}), False),
    ],
)
@pytest.mark.parametrize("typo", [[], [{"prot": 1}]], ids=["valid", "invalid"])
def test_a_host_that_asks_for_a_login_stays_only_where_that_stands(policy, stays, typo):
    objects = changed(settled([stored_package(entry())]).objects, 0, ASKS_FOR_A_LOGIN)
    run = settled([*exposing(objects, entry(), *typo), policy])
    assert (
        served(run.objects) == served(run.objects, "ServiceEntry") == ["shop:app.uds.dev"] * stays
    )
    assert ready(run.objects)["endpoints"] == ["app.uds.dev"] * stays


def test_a_host_of_other_pods_needs_no_login_and_a_withdrawn_one_goes_to_no_rival():
    entries = entry(), entry("api", selector={"app": "api"})
    objects = changed(settled([stored_package(*entries)]).objects, 0, ASKS_FOR_A_LOGIN)
    run = settled([*objects, stored_package(entry(), namespace="farm", created="2020-01-01")])
    assert served(run.objects) == ["shop:api.uds.dev"]


@pytest.mark.parametrize(
    "hostile",
    [
        {"network": {"expose": [entry(**{"\x1b[2Jzz\n": 1})]}},
        {"\x1b]0;zz\x07\u202e": {"a": 1}},
        {"network": {"expose": [entry(advancedHTTP={"\x9b2J": 1})]}},
    ],
)
def test_no_control_character_reaches_a_status_or_an_event(hostile):
    cluster = testing.Cluster([edit(package(entry()), {"spec": hostile})], now=NOW)
    cluster.settle(HOOK)
    said = [*cluster.objects("Package")[0]["status"]["conditions"], *cluster.objects("Event")]
    assert [each["message"] for each in said if not each["message"].isprintable()] == []
    assert "\\" in said[0]["message"]


def test_a_route_with_many_hosts_and_gateways_holds_each_pair():
    wide = virtual_service("farm", "wide", "a")
    wide["spec"]["hosts"] = [*(f"h{n}.example" for n in range(20_000)), "app.uds.dev"]
    wide["spec"]["gateways"] += [f"g/{n}" for n in range(20_000)]
    run = settled([stored_package(entry(), entry("other")), wide, gateway()])
    assert (run.reasons, ready(run.objects)["endpoints"]) == (["HostConflict"], ["other.uds.dev"])
    assert len(of_kind(run.objects, "VirtualService")) == 2


def test_a_route_is_listed_though_its_package_turned_invalid_before_that_was_seen():
    story = Tenants({"shop": X})
    story.run()
    story.write("shop", X._replace(state="invalid"))
    story.settle()
    assert story.cluster.fresh(X.manifest("shop"))["status"]["endpoints"] == [HOST]
