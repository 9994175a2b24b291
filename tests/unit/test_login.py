"""A login on the gateway: its policy, its order with the route, and what it cannot protect."""

import json
from copy import deepcopy
from functools import cache

import pytest

from meshhooks import Snapshots, testing
from meshhooks.packages import HOOK
from meshhooks.packages.login import doctor
from tests.builders import NOW, entry, gateway, login, manifest, package, service
from tests.mesh.gateway_api import on
from tests.promises.logins import AROUND, HOME, POLICY, ROUTE, Served, Story, Wish
from tests.promises.story import Fault
from tests.unit.changes import effects, planned, write
from tests.unit.harness import Run, edit

LOGIN = {"login": {"provider": "sso"}}
ON = {"packages": {"domain": "uds.dev", "gateways": {"tenant": LOGIN, "passthrough": LOGIN}}}
SSO = [{"clientId": "web", "enableAuthserviceSelector": {"app": "web"}}]
EXTERNAL = {"serviceMesh": {"externalAuthorization": {}}}
ASKING = package(entry(), sso=SSO)


def settle(*objects, settings=ON):
    return testing.settle(HOOK, [*AROUND, *objects], now=NOW, settings=settings)


def of_kind(settled, kind):
    return [each for each in settled.objects if each["kind"] == kind]


def ours(settled):
    return [each for each in of_kind(settled, POLICY) if "labels" in each["metadata"]]


def said(settled, kind="LoginReady", index=0):
    conditions = of_kind(settled, "Package")[index]["status"]["conditions"]
    return next(each for each in conditions if each["type"] == kind)


@pytest.mark.parametrize("asking", [ASKING, package(entry(), network=EXTERNAL)])
def test_either_key_gives_a_policy_on_the_very_pods_of_the_gateway(asking):
    selected = edit(gateway(), {"spec": {"selector": {"app": None, "istio": "edge"}}})
    settled = settle(selected, asking)
    [policy] = ours(settled)
    assert policy["metadata"]["namespace"] == HOME
    assert "ownerReferences" not in policy["metadata"]
    assert policy["spec"] == {
        "selector": {"matchLabels": {"istio": "edge"}},
        "action": "CUSTOM",
        "provider": {"name": "sso"},
        "rules": [{"to": [{"operation": {"hosts": ["app.uds.dev", "app.uds.dev:*"]}}]}],
    }
    assert len(of_kind(settled, ROUTE)) == 1
    assert said(settled)["status"] == said(settled, "Ready")["status"] == "True"
    assert "An SSO client is left to the administrator" in said(settled)["message"]


def test_external_authorization_is_not_routed_with_no_login():
    settled = settle(package(entry(), network=EXTERNAL), settings={})
    assert of_kind(settled, ROUTE) == []
    assert said(settled, "Ready")["reason"] == "AuthserviceNotHandled"


def test_a_gateways_login_holds_though_others_are_excused():
    settled = settle(ASKING, settings=edit(ON, {"packages": {"exposeWithoutAuthservice": True}}))
    assert len(ours(settled)) == 1


def test_a_package_that_asks_for_none_gets_none():
    settled = settle(package(entry(), sso=[{"clientId": "web"}]))
    assert (ours(settled), len(of_kind(settled, ROUTE))) == ([], 1)
    assert "An SSO client is left to the administrator" in said(settled, "Ready")["message"]


@pytest.mark.parametrize(
    ("parent", "binding"),
    [
        (
            {},
            {
                "targetRefs": [
                    {"group": "gateway.networking.k8s.io", "kind": "Gateway", "name": "next"}
                ]
            },
        ),
        ({"podLabels": {"a": "b"}}, {"selector": {"matchLabels": {"a": "b"}}}),
    ],
)
def test_each_api_has_a_policy_of_its_own(parent, binding):
    both = edit(
        on("both"), {"packages": {"gateways": {"tenant": LOGIN | {"kubernetesGateway": parent}}}}
    )
    settled = settle(service("istio-next-gateway", "next-istio"), ASKING, settings=both)
    by_home = {each["metadata"]["namespace"]: each["spec"] for each in ours(settled)}
    assert by_home.keys() == {HOME, "istio-next-gateway"}
    assert binding.items() <= by_home["istio-next-gateway"].items()


GROUPS = [SSO[0] | {"groups": {"anyOf": ["/staff"]}}]
SHARING = {"meshhooks.dev/share-with": "*"}
OTHER = {
    "provider": {"name": "other"},
    "selector": {"matchLabels": {"app": "tenant-ingressgateway"}},
}


@pytest.mark.parametrize(
    ("objects", "words"),
    [
        ([package(entry(), sso=GROUPS)], "sso[].groups"),
        ([package(entry(gateway="passthrough"), sso=SSO)], "passes TLS through"),
        ([package(entry(), sso=SSO, annotations=SHARING)], "all who share it"),
        ([package(entry("*.pages"), sso=SSO)], "wildcard"),
        ([ASKING, login(HOME, **OTHER)], "names another provider"),
        ([ASKING, login("istio-system", **OTHER)], "names another provider"),
        ([ASKING, edit(gateway(), {"spec": {"selector": None}})], "with a selector"),
    ],
)
def test_what_it_cannot_protect_is_withheld_with_the_reason(objects, words):
    settled = settle(*objects)
    assert (ours(settled), of_kind(settled, ROUTE), of_kind(settled, "ServiceEntry")) == (
        [],
        [],
        [],
    )
    assert (said(settled)["status"], said(settled)["reason"]) == ("False", "LoginNotPossible")
    assert words in said(settled)["message"]


def test_a_gateway_whose_pods_are_elsewhere_gives_none():
    moved = edit(ON, {"packages": {"gateways": {"tenant": {"service": "elsewhere"}}}})
    assert "there is no Service" in said(settle(ASKING, settings=moved))["message"]


def test_two_gateways_on_one_set_of_pods_cannot_have_two_providers():
    twin = {"namespace": HOME, "name": "tenant-gateway", "login": {"provider": "other"}}
    settled = settle(ASKING, settings=edit(ON, {"packages": {"gateways": {"twin": twin}}}))
    assert "packages.gateways.twin.login names another provider" in said(settled)["message"]


@pytest.mark.parametrize("annotations", [None, SHARING])
def test_a_tenant_cannot_put_a_login_before_anothers_host(annotations):
    holder = settle(package(entry(), namespace="farm", annotations=annotations))
    settled = settle(*holder.objects, ASKING)
    assert ours(settled) == []
    assert [each["metadata"]["namespace"] for each in of_kind(settled, ROUTE)] == ["farm"]


def test_a_forged_policy_in_the_tenants_namespace_guards_nothing():
    [policy] = ours(settle(ASKING))
    forged = edit(policy, {"metadata": {"namespace": "shop"}})
    assert of_kind(settle(forged, ASKING, settings={}), ROUTE) == []


def served(api="istio"):
    return deepcopy(_served(api))


@cache
def _served(api):
    story = Story(api)
    story.write("shop", Wish(("x",)))
    story.rest()
    assert (story.routes(), story.guarded()) == ({("shop", "x")}, {"x": "one"})
    return story


def test_the_route_waits_until_the_gateways_old_connections_are_closed():
    story = Story()
    story.write("shop", Wish(("x",)))
    story.run()
    story.run()  # 31 seconds later
    assert (story.guarded(), story.routes()) == ({"x": "one"}, set())
    assert story.conditions("shop") == {
        **dict.fromkeys(("Ready", "RoutesReady", "LoginReady", "FullyHandled", "Resolved"), "False")
    }
    story.run()
    assert story.routes() == {("shop", "x")}


def test_the_policy_outlasts_a_deleted_packages_route_and_is_then_swept():
    story = served()
    story.delete("shop")
    story.settle()
    assert story.guarded() == {"x": "one"}
    story.rest()
    assert (story.routes(), story.guarded()) == (set(), {})


@pytest.mark.parametrize(("drain", "runs"), [(60, 2), (0, 1)])
def test_the_policy_stays_for_a_route_that_the_snapshot_has_yet_to_show(drain, runs):
    story = Story(drain=drain)
    story.write("shop", Wish(("x",)))
    for _ in range(runs):
        story.run()
    story.lag(ROUTE)
    story.run()
    story.write("shop", Wish(()))
    for _ in range(3):
        story.run()
    assert (story.routes(), story.guarded()) == ({("shop", "x")}, {"x": "one"})


@pytest.mark.parametrize("state", ["invalid", "paused", "release"])
def test_a_package_that_is_not_acted_on_keeps_both_and_follows_the_provider(state):
    story = served()
    story.write("shop", Wish(("x",), state=state))
    story.name("two")
    story.rest()
    assert (story.routes(), story.guarded()) == ({("shop", "x")}, {"x": "two"})


def test_without_the_setting_a_host_keeps_its_login_and_gains_no_other():
    story = served()
    story.name("")
    story.write("shop", Wish(("x", "y")))
    story.rest()
    assert (story.routes(), story.guarded()) == ({("shop", "x")}, {"x": "one"})


def test_a_public_host_whose_new_policy_is_refused_is_withdrawn():
    story = Story()
    story.write("shop", Wish(("x",), login=False))
    story.rest()
    story.refuse(Fault(kind=POLICY))
    story.write("shop", Wish(("x",)))
    story.settle()
    assert story.routes() == set()
    story.rest()
    assert (story.routes(), story.guarded()) == ({("shop", "x")}, {"x": "one"})


@pytest.mark.parametrize(
    "change",
    [{"spec": {"action": "AUDIT"}}, {"metadata": {"annotations": {"istio.io/dry-run": "true"}}}],
)
def test_an_edited_policy_is_put_back(change):
    story = served()
    [policy] = story.cluster.objects(POLICY)
    story.cluster.apply(edit(policy, change))
    story.run()
    [mended] = story.cluster.objects(POLICY)
    assert mended["spec"] == policy["spec"]
    assert "istio.io/dry-run" not in mended["metadata"]["annotations"]


def test_a_route_waits_for_a_policy_that_became_a_dry_run_since_the_snapshot():
    story = Story()
    story.write("shop", Wish(("x",)))
    story.run()
    story.run()
    story.lag(POLICY)
    [policy] = story.cluster.objects(POLICY)
    story.cluster.apply(edit(policy, {"metadata": {"annotations": {"istio.io/dry-run": "true"}}}))
    story.run()
    assert story.routes() == set()
    story.rest()
    assert (story.routes(), story.guarded()) == ({("shop", "x")}, {"x": "one"})


@pytest.mark.parametrize("provider", ["one", ""])
@pytest.mark.parametrize("state", ["", "invalid", "paused", "release", "share-with"])
def test_one_run_shuts_the_pods_that_a_gateway_newly_selects(state, provider):
    story = served()
    story.write("shop", Wish(("x",), state=state))
    story.name(provider)
    story.settle()
    story.select("green")
    assert story.open() == {Served("shop", "x", "green")}
    story.run()
    assert (story.open(), story.providers()) == (set(), {("x", "green"): "one"})


def test_a_change_of_the_selector_wakes_the_hook():
    [binding] = [each for each in HOOK.bindings(HOOK.settings(ON)) if each.name == "gateways"]
    changed = edit(gateway(), {"spec": {"selector": {"app": "green"}}})
    before, after = (Run(HOOK, [each]).results["gateways"] for each in (gateway(), changed))
    assert "Modified" in binding.wakes_on
    assert before != after


def test_a_policy_follows_its_routes_gateway_though_the_settings_name_another():
    story = served()
    story.write("shop", Wish(("x",), state="paused"))
    story.gateway = {"name": "other"}
    story.select("green")
    story.run()
    assert story.providers() == {("x", "green"): "one"}


@pytest.mark.parametrize("state", ["", "invalid"])
def test_a_host_is_withdrawn_from_a_gateway_that_loses_its_selector(state):
    story = served()
    story.write("shop", Wish(("x",), state=state))
    story.select("")
    story.run()
    assert story.routes() == set()


def test_a_route_that_must_stay_on_a_gateway_with_no_selector_is_reported():
    story = served()
    story.write("shop", Wish(("x",), state="paused"))
    story.select("")
    story.rest()
    assert story.open() == {Served("shop", "x", "green")}
    assert "x.uds.dev with no login" in story.run().message("LoginNotPossible")


def test_a_host_keeps_both_while_its_gateway_is_missing():
    story = served()
    story.cluster.delete(gateway())
    story.rest()
    assert (story.routes(), story.guarded()) == ({("shop", "x")}, {"x": "one"})


@pytest.mark.parametrize("by_labels", [False, True])
@pytest.mark.parametrize("parent", ["last", "far"])
@pytest.mark.parametrize("state", ["", "paused"])
def test_a_login_leaves_a_gateway_only_after_its_route(state, parent, by_labels):
    story = served("gateway-api")
    story.write("shop", Wish(("x",), state=state))
    story.attach(parent, by_labels=by_labels)
    story.rest()
    pods = "next" if state else parent
    assert story.served() == {Served("shop", "x", pods)}
    assert story.providers() == {("x", pods): "one"}


def test_a_policy_changes_hands_only_once_the_earlier_holders_route_is_gone():
    story = served("gateway-api")
    story.delete("shop")  # the garbage collector is late
    story.write("farm", Wish(("x",)))
    for parent in ("far", "next", "far"):
        story.attach(parent)
        story.settle()
    assert story.served() == {Served("shop", "x", "next"), Served("farm", "x", "far")}
    assert story.open() == set()


def test_without_the_setting_a_route_does_not_move_away_from_its_login():
    story = served("gateway-api")
    story.name("")
    story.attach("last")
    story.rest()
    assert story.served() == set()


def test_a_login_stays_on_its_pods_while_a_move_waits_to_be_confirmed():
    story = Story("gateway-api")
    for name in "abcd":
        story.write(name, Wish((name,)))
    story.rest()
    story.attach("last", by_labels=True)
    story.rest()
    assert "ChangeNotConfirmed" in story.run().reasons
    assert story.providers() == {(name, "next"): "one" for name in "abcd"}


def test_a_policy_that_waits_to_be_swept_follows_the_provider():
    story = served()
    story.write("shop", Wish(("x",), login=False))
    story.run()
    story.name("two")
    story.run()
    assert story.guarded() == {"x": "two"}
    story.run()
    assert story.guarded() == {}


class WithAnOlderCrd(testing.Cluster):
    """Its AuthorizationPolicy has no `targetRefs`."""

    def _result(self, operation):
        stored = super()._result(operation)
        return stored and edit(stored, {"spec": {"targetRefs": None}})


def test_a_policy_that_the_api_server_would_prune_is_refused():
    story = Story("gateway-api")
    cluster = WithAnOlderCrd([*story.cluster.objects(), ASKING], now=NOW)
    last = cluster.settle(HOOK, story.settings, pause=31)[-1]
    assert cluster.objects(POLICY, "HTTPRoute") == []
    assert "drops `targetRefs`" in last.message("WriteRefused")


@pytest.fixture
def config(tmp_path):
    (tmp_path / "settings.json").write_text(json.dumps(ON))
    return "--config", tmp_path / "settings.json"


def test_plan_calls_a_dropped_login_an_opened_connection(meshhooks, tmp_path, config):
    before = write(tmp_path / "before.yaml", ASKING)
    after = write(tmp_path / "after.yaml", package(entry()))
    what = ["requests for app.uds.dev with no login"]
    assert effects(planned(meshhooks, after, "--base", before, *config), "opened") == what
    assert effects(planned(meshhooks, before, "--base", after, *config), "closed") == what


def test_explain_and_graph_show_the_login(meshhooks, tmp_path, config):
    neighbour = package(entry("open"), name="open")
    files = write(tmp_path / "in.yaml", gateway(), service(), ASKING, neighbour), *config
    assert (
        "Login: sso must first admit every" in meshhooks("explain", "http://app.uds.dev", *files)[1]
    )
    assert "Login" not in meshhooks("explain", "http://open.uds.dev", *files)[1]
    assert meshhooks("graph", *files)[1].count("with a login") == 1


class Seen:
    """What `doctor` is shown."""

    settings = HOOK.settings({"packages": {"gateways": {"tenant": LOGIN}}})

    def __init__(self, provider, homes=(HOME,), gateway_tls=""):
        mesh = json.dumps({"extensionProviders": [provider]})
        self._objects = {
            "ConfigMap": [
                manifest("v1", "ConfigMap", "istio-system", "istio", data={"mesh": mesh})
            ],
            "Pod": [manifest("v1", "Pod", home, "gateway") for home in homes],
        }
        self._gateway = gateway(tls={"mode": gateway_tls}) if gateway_tls else gateway()

    def objects(self, _, kind, *__):
        return self._objects[kind]

    def snapshots(self, _):
        own = {"gateways": {"tenant": LOGIN}}
        return Snapshots(Run(HOOK, [self._gateway], own).results)


HTTP = {"name": "sso", "envoyExtAuthzHttp": {"port": 4180}}


@pytest.mark.parametrize(
    ("seen", "level", "words"),
    [
        (Seen(HTTP), "ok", "has sso"),
        (Seen(HTTP | {"name": "other"}), "problem", "has no provider sso"),
        (Seen({"name": "sso", "zipkin": {"port": 1}}), "problem", "has no provider sso"),
        (Seen({"name": "sso", "envoyExtAuthzHttp": {"failOpen": True}}), "problem", "failOpen"),
        (Seen(HTTP, homes=(HOME, "edge")), "problem", "also selects pods in edge"),
        (Seen(HTTP, homes=()), "problem", "no pod of that gateway"),
        (Seen(HTTP, gateway_tls="PASSTHROUGH"), "ok", "has sso"),
        (
            Seen({"name": "sso", "envoyExtAuthzGrpc": {"port": 1}}, gateway_tls="PASSTHROUGH"),
            "problem",
            "TCP servers",
        ),
    ],
)
def test_doctor_checks_the_provider_and_the_pods(seen, level, words):
    [(found, text)] = doctor.checks(seen)
    assert found == level
    assert words in text
