"""Hosts on Gateway API: who owns them, what the Gateway says, and how they move."""

import pytest

from meshhooks import clock, testing
from meshhooks.engine import flow
from meshhooks.errors import InputError
from meshhooks.packages import HOOK
from meshhooks.protocol.context import Snapshots
from tests.builders import NOW, entry, gateway, manifest, stored, virtual_service
from tests.settings import section_of
from tests.unit.connections import End, gets_through
from tests.unit.harness import Run, edit
from tests.unit.packages import exposing, of_kind, stored_package
from tests.unit.policies import GATEWAY, WEB, conditions, settle

API = "gateway.networking.k8s.io/v1"
PARENT = {"namespace": "edge", "name": "public", "listener": "https"}
OLD, NEW = "tenant-ingressgateway.istio-tenant-gateway.", "public-istio.edge."


def on(api, **more):
    return {"gateways": {"tenant": {"api": api, "kubernetesGateway": PARENT}}, **more}


def public(port=443, **annotations):
    listeners = [
        {"name": "https", "port": port, "protocol": "HTTPS", "hostname": "*.uds.dev"},
        {"name": "http", "port": 80, "protocol": "HTTP", "hostname": "*.uds.dev"},
    ]
    spec = {"gatewayClassName": "istio", "listeners": listeners}
    return manifest(API, "Gateway", "edge", "public", annotations=annotations, spec=spec)


def judged(objects, accepted="Accepted", refs="ResolvedRefs", lag=0):
    """The objects once the Gateway has given these reasons for each route."""

    def verdict(route):
        seen = {"observedGeneration": route["metadata"]["generation"] - lag, "message": "so it is"}
        said = [
            {"type": kind, "status": str(reason == kind), "reason": reason, **seen}
            for kind, reason in (("Accepted", accepted), ("ResolvedRefs", refs))
        ]
        parents = [{"parentRef": route["spec"]["parentRefs"][0], "conditions": said}]
        return edit(route, {"status": {"parents": parents}})

    return [verdict(item) if item["kind"].endswith("Route") else item for item in objects]


def kinds(objects):
    return sorted(
        item["kind"] for item in objects if item["kind"] in ("VirtualService", "HTTPRoute")
    )


def address(objects):
    [inner] = of_kind(objects, "ServiceEntry")
    return inner["spec"]["endpoints"][0]["address"].removesuffix("svc.cluster.local")


def served(api, *entries, more=()):
    return settle([stored_package(*(entries or [entry()])), *more], on(api)).objects


@pytest.mark.parametrize(
    ("verdict", "condition"),
    [
        ({}, ("True", "Resolved")),
        ({"lag": 1}, ("Unknown", "AwaitingGateway")),
        ({"accepted": "NotAllowedByListeners", "lag": 1}, ("Unknown", "AwaitingGateway")),
        ({"accepted": "NotAllowedByListeners"}, ("False", "RouteNotAccepted")),
        ({"refs": "BackendNotFound"}, ("False", "BackendNotFound")),
        ({"refs": "InvalidFilter"}, ("False", "RouteNotAccepted")),
    ],
)
def test_resolved_carries_the_gateways_verdict_on_this_generation(verdict, condition):
    objects = settle(judged(served("gateway-api"), **verdict), on("gateway-api")).objects
    assert conditions(objects)["Resolved"] == condition


def test_a_verdict_on_the_old_spec_does_not_count_for_the_new():
    changed = exposing(judged(served("gateway-api")), entry(port=81))
    first = Run(HOOK, changed, on("gateway-api")).after()
    assert conditions(first)["Resolved"] == ("Unknown", "AwaitingGateway")


def test_a_gateway_that_is_not_there_is_named():
    other = edit(public(), {"metadata": {"name": "other"}})
    assert conditions(served("gateway-api", more=[other]))["Resolved"] == (
        "False",
        "GatewayNotFound",
    )


def test_both_serves_the_two_and_only_a_person_ends_it():
    objects = settle(judged(served("both")), on("both")).objects
    assert (kinds(objects), address(objects)) == (["HTTPRoute", "VirtualService"], OLD)


@pytest.mark.parametrize(
    "verdict", [{"lag": 1}, {"accepted": "NoMatchingParent"}, {"refs": "InvalidFilter"}]
)
def test_the_old_route_stays_until_the_new_one_is_accepted(verdict):
    moving = settle(served("istio"), on("gateway-api")).objects
    waiting = settle(judged(moving, **verdict), on("gateway-api"))
    assert (kinds(waiting.objects), address(waiting.objects)) == (
        ["HTTPRoute", "VirtualService"],
        OLD,
    )
    assert "MoveWaiting" in waiting.reasons


def test_the_service_entry_moves_before_the_old_route_goes_either_way():
    def is_routed(objects):
        assert {OLD: "VirtualService", NEW: "HTTPRoute"}[address(objects)] in kinds(objects)

    moving = judged(settle(served("istio"), on("gateway-api")).objects)
    there = settle(moving, on("gateway-api"), is_routed).objects
    assert (kinds(there), address(there)) == (["HTTPRoute"], NEW)
    assert address(settle(there, on("both"), is_routed).objects) == NEW
    back = settle(there, on("istio"), is_routed).objects
    assert (kinds(back), address(back)) == (["VirtualService"], OLD)


def test_going_back_waits_for_an_istio_gateway_that_admits_the_host():
    elsewhere = edit(gateway(), {"metadata": {"name": "other"}})
    waiting = settle([*judged(served("gateway-api")), elsewhere], on("istio")).objects
    assert (kinds(waiting), address(waiting)) == (["HTTPRoute", "VirtualService"], NEW)
    assert kinds(settle([*waiting, gateway()], on("istio")).objects) == ["VirtualService"]


def test_a_host_that_cannot_be_expressed_keeps_what_it_has_under_either_api():
    retrying = entry(advancedHTTP={"retries": {"attempts": 1}})
    assert kinds(settle(served("istio", retrying), on("gateway-api")).objects) == ["VirtualService"]
    before = judged(served("gateway-api"))
    after = settle(exposing(before, retrying), on("gateway-api")).objects
    assert after[1:] == before[1:]
    assert conditions(after)["Ready"] == ("False", "NotExpressible")


def test_missing_crds_are_a_finding_and_cost_no_virtual_service():
    results = Run(HOOK, [stored_package(entry())], on("both")).results
    del results["httproutes"]
    own = section_of({"packages": on("both")}, "packages")
    [report] = flow.run(HOOK, Snapshots(results), own, clock.now(NOW)).reports
    assert [each.reason for each in report.findings] == ["GatewayApiMissing"]
    assert "v1.2" in report.findings[0].message
    assert {write.target.kind for write in report.writes} & {"VirtualService", "HTTPRoute"} == {
        "VirtualService"
    }


def test_a_redirect_that_would_gain_the_listeners_port_is_withheld():
    moved = {"host": "app", "advancedHTTP": {"redirect": {"uri": "/new"}}}
    assert kinds(served("gateway-api", moved, more=[public()])) == ["HTTPRoute"]
    assert kinds(served("gateway-api", moved, more=[public(8443)])) == []


def test_the_service_entry_and_the_policies_follow_the_new_gateway():
    names = {"gateway.istio.io/name-override": "door", "gateway.istio.io/service-account": "porter"}
    door = End("edge", "public", "sidecar", "porter", key="gateway.networking.k8s.io/gateway-name")
    split = [
        {"service": app, "port": 80, "weight": 1, "selector": {"app": app}} for app in ("web", "db")
    ]
    objects = [stored_package({"host": "app", "backends": split}), public(**names)]
    policies = {"policies": {"enabled": True}}

    both = settle(objects, on("both", **policies)).objects
    moved = settle(judged(both), on("gateway-api", **policies)).objects
    for callee in (WEB, WEB._replace(app="db")):
        assert [gets_through(both, each, callee, 80) for each in (GATEWAY, door)] == [True, True]
        assert [gets_through(moved, each, callee, 80) for each in (GATEWAY, door)] == [False, True]
    assert address(moved) == "door.edge."


def by_hand(kind="HTTPRoute", hosts=("app.uds.dev",), annotations=None, **reference):
    parent = {"namespace": "edge", "name": "public", **reference}
    spec = {"parentRefs": [parent], "hostnames": list(hosts)}
    return stored(manifest(API, kind, "other", "theirs", annotations=annotations, spec=spec))


@pytest.mark.parametrize("api", ["istio", "both", "gateway-api"])
@pytest.mark.parametrize(
    ("theirs", "holds"),
    [
        *((by_hand(kind), True) for kind in ("HTTPRoute", "GRPCRoute", "TLSRoute")),
        (by_hand(sectionName="https"), True),
        (by_hand(sectionName="http"), False),
        (by_hand(name="another"), False),
        (by_hand(kind="HTTPRoute", group=""), False),
        (judged([by_hand()], accepted="NotAllowedByListeners")[0], False),
        (stored(virtual_service("other", "theirs", "app.uds.dev")), True),
    ],
)
def test_one_host_has_one_owner_across_both_apis(api, theirs, holds):
    run = settle([stored_package(entry()), theirs], on(api))
    assert ("HostConflict" in run.reasons) == holds
    assert bool(kinds(run.objects[2:])) != holds
    assert run.objects[1] == theirs


def test_a_route_with_no_hostname_holds_its_listeners():
    run = settle([stored_package(entry("*")), by_hand(hosts=()), public()], on("gateway-api"))
    assert "HostConflict" in run.reasons


def test_an_older_package_does_not_take_a_host_as_it_moves():
    rival = stored(stored_package(entry(), namespace="rival"), created="2020-01-01T00:00:00Z")
    objects = [*served("istio"), rival]
    for api in ("both", "gateway-api", "both", "istio"):
        objects = settle(judged(settle(objects, on(api)).objects), on(api)).objects
        assert {item["metadata"]["namespace"] for item in objects if kinds([item])} == {"shop"}


def test_on_a_shared_host_neither_catch_all_outranks_the_others_rules():
    owner = edit(
        stored_package(entry()), {"metadata": {"annotations": {"meshhooks.dev/share-with": "*"}}}
    )
    on_post = entry(advancedHTTP={"match": [{"method": {"exact": "POST"}}]})
    objects = settle(
        [*settle([owner], on("gateway-api")).objects, stored_package(on_post, namespace="guest")],
        on("gateway-api"),
    ).objects
    paths = [
        route["spec"]["rules"][0]["matches"][0]["path"] for route in of_kind(objects, "HTTPRoute")
    ]
    assert paths == [{"type": "RegularExpression", "value": ".*"}] * 2


def test_a_guest_is_withheld_where_a_hand_written_prefix_would_outrank_it():
    login = entry(advancedHTTP={"match": [{"uri": {"prefix": "/login"}}]})
    sharing = by_hand(annotations={"meshhooks.dev/share-with": "shop"})
    assert "would outrank" in settle([stored_package(login), sharing], on("gateway-api")).message(
        "NotExpressible"
    )


def test_a_login_that_is_not_handled_gets_no_route_here_either():
    guarded = stored_package(entry(), sso=[{"enableAuthserviceSelector": {}}])
    assert kinds(settle([guarded], on("gateway-api")).objects) == []


def test_two_gateways_cannot_share_a_listener():
    twice = {name: {"kubernetesGateway": PARENT} for name in ("tenant", "admin")}
    with pytest.raises(InputError, match="give each its own `listener`"):
        Run(HOOK, [], {"gateways": twice})


def test_a_gateway_that_is_only_renamed_keeps_its_usual_account():
    objects = [stored_package(entry()), public(**{"gateway.istio.io/name-override": "door"})]
    written = settle(objects, on("gateway-api", policies={"enabled": True})).objects
    assert "cluster.local/ns/edge/sa/public-istio" in str(written)


def test_the_old_route_stays_while_the_service_entry_cannot_move():
    cluster = testing.Cluster(judged(served("both")), now=NOW)
    cluster.refuses = lambda operation: "no" if operation.get("kind") == "ServiceEntry" else ""
    cluster.settle(HOOK, {"packages": on("gateway-api")})
    assert kinds(cluster.objects()) == ["HTTPRoute", "VirtualService"]


@pytest.mark.parametrize(("accepted", "claims"), [("Accepted", 1), ("NotAllowedByListeners", 0)])
def test_a_paused_package_of_the_last_release_claims_what_its_gateway_accepts(accepted, claims):
    older = {
        "metadata": {"annotations": {"meshhooks.dev/paused": "true"}},
        "status": {"claims": None},
    }
    objects = judged(served("gateway-api", more=[public()]), accepted)
    objects = [edit(each, older) if each["kind"] == "Package" else each for each in objects]
    cluster = testing.Cluster(objects, now=NOW)
    cluster.settle(HOOK, {"packages": on("gateway-api")})
    [status] = (each["status"] for each in cluster.objects("Package"))
    assert status.get("claims", []) == [f"tenant/{entry()['host']}"] * claims
