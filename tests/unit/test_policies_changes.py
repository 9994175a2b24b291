"""Policies come, change and go with no gap and no lock-out, and touch nothing of others'."""

import pytest

from meshhooks import clock
from meshhooks.engine import flow, startup
from meshhooks.engine.cache import RunCache
from meshhooks.packages import HOOK
from meshhooks.protocol.context import Snapshots
from tests.builders import NOW, manifest, stored
from tests.settings import section_of
from tests.unit.connections import End, gets_through
from tests.unit.harness import Run, edit
from tests.unit.policies import (
    DB,
    DNS,
    EXPOSED,
    GATEWAY,
    KINDS,
    ON,
    PROMETHEUS,
    STRANGER,
    WEB,
    changed,
    conditions,
    egress,
    ingress,
    package,
    policies_in,
    settle,
)
from tests.unit.scripted import Scripted

BUYER = End("till", "buyer", "ambient")
ENTRY = {**EXPOSED, "selector": {"app": "web"}}
RULES = (
    ingress(remoteNamespace="till", port=1),
    egress(remoteSelector={"app": "db"}),
    ingress("db", remoteGenerated="IntraNamespace"),
)
ALLOWED = [(GATEWAY, WEB, 8080), (BUYER, WEB, 1), (WEB, DB, 5432), (DB, DNS, 53, "UDP")]


def keeps(allowed=(), denied=()):
    def check(objects):
        assert [each for each in allowed if not gets_through(objects, *each)] == []
        assert [each for each in denied if gets_through(objects, *each)] == []

    return check


def in_force():
    return settle([package(*RULES, expose=[ENTRY])]).objects


def test_switching_on_loses_no_allowed_connection_at_any_write():
    run = settle([package(*RULES, expose=[ENTRY])], after_each_write=keeps(ALLOWED))
    assert not gets_through(run.objects, STRANGER, WEB, 1)
    assert [name for each in run.runs for name in each.deleted] == []
    assert conditions(run.objects)["PoliciesReady"] == ("True", "InPlace")


def test_there_is_one_object_for_each_layer_and_selector_and_the_narrowest_come_first():
    front = ingress(remoteNamespace="till", selector={"app": "web", "tier": "front"})
    run = settle([package(*RULES, front)])
    assert [each.targets("CreateIfNotExists") for each in run.runs] == [
        [
            "protect-web-web-front-pods",
            "protect-web-db-pods",
            "allow-web-web-front-pods",
            "allow-web-db-pods",
        ],
        ["protect-web-web-pods", "allow-web-web-pods"],
        ["protect-web-default-deny", "deny-web-default"],
        [],
    ]
    assert [each.after()[0]["status"]["phase"] for each in run.runs] == ["Pending"] * 3 + ["Ready"]


def test_the_deny_selects_by_labels_so_that_ztunnel_cuts_nothing():
    [deny] = [item for item in in_force() if item["metadata"]["name"].endswith("default-deny")]
    assert deny["spec"] == {"action": "ALLOW", "selector": {"matchLabels": {}}}


def test_an_edit_is_one_write_in_each_layer_and_a_description_is_none():
    def written(first):
        run = settle(changed(in_force(), first, *RULES[1:], expose=[ENTRY]))
        assert policies_in(run.objects) == policies_in(in_force())
        return [name for each in run.runs for name in each.targets("JSONPatch") if name != "web"]

    assert written(RULES[0] | {"description": "new"}) == []
    assert written(ingress(remoteNamespace="bank", port=2)) == [
        "protect-web-web-pods",
        "allow-web-web-pods",
    ]


@pytest.mark.parametrize(
    "off", [{}, {"policies": {"enabled": True, "namespaces": {"exclude": ["shop"]}}}]
)
def test_switching_off_removes_the_deny_first_and_loses_no_allowed_connection(off):
    run = settle(in_force(), off, after_each_write=keeps(ALLOWED))
    assert sorted(run.runs[0].deleted) == ["deny-web-default", "protect-web-default-deny"]
    assert policies_in(run.objects) == []
    assert "PoliciesReady" not in conditions(run.objects)


def test_a_package_that_is_refused_loses_its_policies_too_when_they_are_switched_off():
    broken = changed(in_force(), *RULES, expose=[{"host": "no backend"}])
    assert policies_in(settle(broken).objects) == policies_in(broken)
    assert policies_in(settle(broken, {}).objects) == []


def test_a_changed_rule_loses_nothing_that_both_allow_and_lets_no_stranger_in():
    wider = changed(
        in_force(), ingress(remoteNamespace="till", ports=[1, 2]), *RULES[1:], expose=[ENTRY]
    )
    run = settle(wider, after_each_write=keeps(ALLOWED, [(STRANGER, WEB, 1)]))
    assert gets_through(run.objects, BUYER, WEB, 2)
    assert len(run.objects) == len(wider)


def test_a_deleted_policy_comes_back_with_nothing_opened_meanwhile():
    objects = [item for item in in_force() if "deny" not in item["metadata"]["name"]]
    run = settle(objects, after_each_write=keeps(ALLOWED, [(STRANGER, WEB, 1)]))
    assert policies_in(run.objects) == policies_in(in_force())


def by_hand(kind, name, spec, namespace="shop"):
    group = "networking.k8s.io" if kind == "NetworkPolicy" else "security.istio.io"
    return stored(manifest(f"{group}/v1", kind, namespace, name, spec=spec))


@pytest.mark.parametrize(
    "guard",
    [
        by_hand("NetworkPolicy", "all", {"podSelector": {}, "policyTypes": ["Ingress"]}),
        by_hand(
            "NetworkPolicy",
            "db",
            {"podSelector": {"matchLabels": {"app": "db"}}, "policyTypes": ["Ingress"]},
        ),
        by_hand("AuthorizationPolicy", "db", {"selector": {"matchLabels": {"app": "db"}}}),
    ],
)
def test_what_a_hand_written_policy_shuts_out_stays_out_and_that_policy_is_untouched(guard):
    shut_out = keeps([(DB, DNS, 53, "UDP")], [(STRANGER, DB, 1)])
    on = settle([package(*RULES), guard], after_each_write=shut_out)
    off = settle(on.objects, {}, after_each_write=shut_out)
    assert off.objects[1:] == [guard]


def test_a_mesh_wide_deny_is_never_opened():
    runs = settle([package(), by_hand("AuthorizationPolicy", "deny", {}, "istio-system")]).runs
    made = [item["metadata"]["name"] for run in runs for item in run.created("AuthorizationPolicy")]
    assert made == ["protect-web-default-deny"]


def test_a_second_package_does_not_open_what_the_first_has_closed():
    second = package(name="second")
    settle([*in_force(), second], after_each_write=keeps(ALLOWED, [(STRANGER, WEB, 1)]))


def under_refusal(objects, refused, runs=6):
    cache = RunCache()
    for _ in range(runs):
        cluster = Scripted(admit=lambda target: "no" if refused in target.name else 0)
        objects = Run(HOOK, objects, ON, cluster=cluster, cache=cache).after()
    return objects


def deleted_in_each_run(objects, runs):
    own, cache, deleted = ON | {"maxActsPerRun": 1}, RunCache(), []
    for _ in range(runs):
        run = Run(HOOK, objects, own, cluster=Scripted(), cache=cache)
        deleted.append(run.deleted)
        objects = run.after()
    return [names for names in deleted if names]


def test_the_cap_holds_for_the_policies_that_were_asked_for():
    deleted = deleted_in_each_run(changed(in_force(), expose=[ENTRY]), runs=8)
    assert len(deleted) > 1
    assert {len(names) for names in deleted} == {1}


def test_one_refused_policy_leaves_no_revoked_rule_in_force():
    swapped = changed(
        in_force(), ingress("cold", remoteNamespace="till"), *RULES[1:], expose=[ENTRY]
    )
    objects = under_refusal(swapped, "cold")
    assert not gets_through(objects, BUYER, WEB, 1)
    assert conditions(objects)["PoliciesReady"] == ("False", "WriteRefused")
    assert conditions(objects)["RoutesReady"] == ("True", "InPlace")


def test_a_refused_allow_keeps_the_deny_away_and_locks_nobody_out():
    objects = under_refusal([package(*RULES, expose=[ENTRY])], "db-pods")
    keeps(ALLOWED)(objects)
    assert "deny-web-default" not in policies_in(objects)


def test_a_fault_in_allow_keeps_the_last_good_policies_and_holds_up_no_route():
    before = in_force()
    after = settle(changed(before, {"direction": "Up"}, expose=[{**ENTRY, "host": "new"}])).objects
    assert [o for o in after if o["kind"] in KINDS] == [o for o in before if o["kind"] in KINDS]
    assert after[0]["status"]["endpoints"] == ["new.uds.dev"]
    assert conditions(after)["PoliciesReady"] == ("False", "InvalidPolicies")
    assert conditions(after)["RoutesReady"] == ("True", "InPlace")


def test_with_the_feature_off_a_fault_in_allow_changes_nothing():
    objects = settle([package({"direction": "Up"}, expose=[ENTRY])], {}).objects
    assert conditions(objects) == {
        "Ready": ("True", "Exposed"),
        "FullyHandled": ("False", "NotHandled"),
    }


def test_a_section_is_checked_when_its_feature_comes_on_whatever_the_cache_says():
    cache, faulty = RunCache(), [package({"direction": "Up"})]
    Run(HOOK, faulty, {}, cache=cache)
    assert "InvalidPolicies" in Run(HOOK, faulty, ON, cache=cache).reasons
    assert "InvalidPolicies" in Run(HOOK, faulty, ON, cache=cache).reasons


def by_uds_core(owner, kind, name, spec):
    made = edit(by_hand(kind, name, spec), {"metadata": {"labels": {"uds/package": "web"}}})
    return stored(made, owner=owner)


def test_uds_cores_policies_are_adopted_in_place_and_the_rest_left():
    web = package(expose=[ENTRY], mode="sidecar")
    pods = {"matchLabels": {"app": "web"}}
    anyone = {"podSelector": pods, "policyTypes": ["Ingress"], "ingress": [{}]}
    theirs = [
        by_uds_core(
            web, "NetworkPolicy", "allow-web-ingress-8080-web-istio-tenant-gateway", anyone
        ),
        by_uds_core(
            web,
            "AuthorizationPolicy",
            "protect-web-ingress-8080-web-istio-tenant-gateway",
            {"selector": pods, "rules": [{}]},
        ),
        by_uds_core(
            web,
            "NetworkPolicy",
            "allow-web-egress-login",
            {"podSelector": {}, "policyTypes": ["Egress"]},
        ),
        by_uds_core(web, "AuthorizationPolicy", "login-jwt-authz", {"action": "DENY"}),
    ]
    assert settle([web, *theirs], {}).objects[1:5] == theirs

    run = settle([web, *theirs])
    adopted = run.objects[1:3]
    assert [item["metadata"]["uid"] for item in adopted] == [
        item["metadata"]["uid"] for item in theirs[:2]
    ]
    assert all("tenant-ingressgateway" in str(item["spec"]) for item in adopted)
    assert run.objects[3:5] == theirs[2:]
    assert "allow-web-egress-login" in run.message("PolicyNotAdopted")
    assert "jwt" not in run.message("PolicyNotAdopted")


def test_a_restore_finds_its_policies_again():
    web, *children = in_force()
    restored = [edit(web, {"metadata": {"uid": "new"}, "status": None})]
    restored += [edit(item, {"metadata": {"ownerReferences": None}}) for item in children]
    run = settle(restored)
    assert [item["metadata"]["uid"] for item in run.objects[1:]] == [
        item["metadata"]["uid"] for item in children
    ]
    assert {item["metadata"]["ownerReferences"][0]["uid"] for item in run.objects[1:]} == {"new"}


def test_a_release_leaves_the_policies_in_force_with_no_owner():
    web, *children = in_force()
    released = edit(web, {"metadata": {"annotations": {"meshhooks.dev/release": "true"}}})
    objects = settle([released, *children]).objects
    assert [item["metadata"]["ownerReferences"] for item in objects[1:]] == [[]] * len(children)
    assert settle(objects, {}).objects[1:] == objects[1:]


def without_kinds(objects, own, *snapshots):
    results = Run(HOOK, objects, own).results
    seen = Snapshots({name: found for name, found in results.items() if name not in snapshots})
    [report] = flow.run(
        HOOK, seen, section_of({"packages": own}, "packages"), clock.now(NOW)
    ).reports
    return [each.reason for each in report.findings], {write.target.kind for write in report.writes}


def test_network_policies_never_go_out_alone_for_want_of_the_other_kind():
    reasons, kinds = without_kinds([package(expose=[ENTRY])], ON, "authorizationpolicies")
    assert reasons == ["PolicyKindMissing"]
    assert kinds == {"VirtualService", "ServiceEntry", "Event", "Package"}


def test_policies_that_cannot_be_cleared_away_are_named():
    reasons, _ = without_kinds(in_force(), {}, "networkpolicies", "authorizationpolicies")
    assert "PoliciesLeftBehind" in reasons


def test_a_feature_that_is_off_is_not_watched_unless_the_cluster_allows_it():
    watches = startup.config(HOOK, module=False, online=False)["kubernetes"]
    names = {"packages", "virtualservices", "serviceentries", "gateways", "logins", "services"}
    assert {each["name"] for each in watches} == names


MONITORS = {"monitors": {"enabled": True, "labels": {"release": "kps"}}, **ON}
STATS = {
    "selector": {"app": "svc"},
    "podSelector": {"app": "web"},
    "portName": "stats",
    "targetPort": 9,
}


def test_each_monitor_is_written_and_may_be_scraped():
    token = {"type": "Bearer", "credentials": {"name": "scrape", "key": "token"}}
    entries = [
        STATS,
        {**STATS, "path": "/b", "authorization": token},
        {**STATS, "kind": "PodMonitor"},
    ]
    objects = settle([package(monitor=entries)], MONITORS).objects
    first, second, of_pods = (item for item in objects if "Monitor" in item["kind"])
    assert first["metadata"]["name"] == "web-svc-stats"
    assert first["metadata"]["labels"]["release"] == "kps"
    assert first["spec"]["selector"] == {"matchLabels": {"app": "svc"}}
    assert second["spec"]["endpoints"] == [{"port": "stats", "path": "/b", "authorization": token}]
    assert of_pods["spec"]["selector"] == {"matchLabels": {"app": "web"}}
    assert of_pods["spec"]["podMetricsEndpoints"] == [{"port": "stats", "path": "/metrics"}]
    assert gets_through(objects, PROMETHEUS, WEB, 9)
    assert not gets_through(objects, PROMETHEUS, WEB, 8080)
    assert conditions(objects)["MonitorsReady"] == ("True", "InPlace")
    assert "FullyHandled" not in conditions(objects)
    assert not any("Monitor" in item["kind"] for item in settle(objects, ON).objects)


def test_a_cluster_without_the_monitor_kinds_loses_nothing_else():
    wanted = [package(monitor=[STATS], expose=[ENTRY])]
    reasons, kinds = without_kinds(wanted, MONITORS, "servicemonitors", "podmonitors")
    assert reasons == ["BackendNotOpen", "MonitorKindMissing"]
    assert kinds >= set(KINDS)


def test_a_faulty_monitor_keeps_the_ones_that_are_there():
    only = {"monitors": {"enabled": True}}
    before = settle([package(monitor=[STATS])], only).objects
    after = settle(changed(before, monitor=[{"selector": {}}]), only).objects
    assert after[1:] == before[1:]
    assert conditions(after)["MonitorsReady"] == ("False", "InvalidMonitors")
