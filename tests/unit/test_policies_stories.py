"""Stories in which a promise once broke. `Story` checks the promises after each write."""

import pytest

from tests.promises.asks import BANKER, CLERK, GUEST, STRANGER, Flow, Spec
from tests.promises.story import Fault, Story
from tests.unit.connections import End
from tests.unit.policies import GATEWAY, INTERNET, KINDS, PROMETHEUS

WEB, DB, CRON = (End("shop", app, "ambient") for app in ("web", "db", "cron"))
READY = "True", "InPlace"


def rule(app="web", namespace="till", port=1, **fields):
    selector = {"app": app} if app else {}
    remote = {"direction": "Ingress", "remoteNamespace": namespace}
    return {**remote, "selector": selector, "ports": [port], **fields}


def by_labels(app="web", label="buyer", port=2):
    return rule(app, "*", port, remoteSelector={"app": label})


def at_rest(**specs):
    story = Story()
    for name, spec in specs.items():
        story.write(name, spec)
    story.rest()
    return story


def is_open(story, *flow):
    return Flow(*flow) in story.open["shop"]


def uids(story):
    return {each["metadata"]["uid"] for each in story.policies("shop")}


INTERRUPTIONS = {
    "invalid": lambda story: story.write("a", Spec((rule(),), typo="expose")),
    "invalid in allow": lambda story: story.write("a", Spec((rule(),), typo="allow")),
    "paused": lambda story: story.mark("a", "paused"),
    "released": lambda story: story.mark("a", "release"),
    "orphaned": lambda story: story.delete("a", orphan=True),
    "over a quota": lambda story: story.refuse(Fault("create", text="-a-")),
}


@pytest.mark.parametrize("writes", range(1, 4))
@pytest.mark.parametrize("how", INTERRUPTIONS)
def test_a_package_that_stops_midway_leaves_no_neighbour_ready_in_an_open_namespace(how, writes):
    story = Story()
    story.write("a", Spec((rule(),)))
    story.run(kill_after=writes)
    INTERRUPTIONS[how](story)
    story.write("b", Spec((rule("db"),)))
    story.settle()
    assert story.condition("b") != READY


@pytest.mark.parametrize("fault", [Fault("create"), Fault("patch"), None])
def test_a_new_description_changes_no_object(fault):
    story = at_rest(a=Spec((rule(description="old"),)))
    before = story.policies("shop")
    story.refuse(fault)
    story.write("a", Spec((rule(description="new"),)))
    story.settle()
    assert (story.policies("shop"), story.condition("a")) == (before, READY)


def test_policies_that_are_taken_back_do_not_double_and_a_rule_can_be_revoked():
    story = at_rest(a=Spec((rule(), rule("db")), "web"))
    before = uids(story)
    for _ in ("release", "take back"):
        story.mark("a", "release")
        story.settle()
    assert uids(story) == before
    story.write("a", Spec())
    story.rest()
    assert not is_open(story, CLERK, WEB, 1)


def test_an_edited_deny_is_repaired_while_an_allow_is_refused():
    story = at_rest(a=Spec())
    story.refuse(Fault("create"))
    story.write(
        "a",
        Spec(
            (
                {
                    "direction": "Egress",
                    "selector": {"app": "db"},
                    "remoteCidr": "203.0.113.0/24",
                    "ports": [1],
                },
            )
        ),
    )
    story.edit_deny("a")
    assert is_open(story, CRON, INTERNET, 1)
    story.settle()
    assert not is_open(story, CRON, INTERNET, 1)


def test_a_typo_in_monitor_holds_up_no_allow_and_shuts_out_no_scrape():
    story = at_rest(a=Spec((rule(),), monitored=True))
    story.write("a", Spec((rule("db", "bank"),), typo="monitor"))
    story.rest()
    assert (is_open(story, CLERK, WEB, 1), is_open(story, BANKER, DB, 1)) == (False, True)
    assert is_open(story, PROMETHEUS, DB, 9)
    assert story.condition("a") == ("False", "InvalidMonitors")


@pytest.mark.parametrize("kind", [*KINDS, "VirtualService"])
def test_a_new_backend_leaves_no_live_route_at_a_shut_pod_whichever_write_fails(kind):
    story = at_rest(a=Spec(backend="web"))
    story.write("a", Spec(backend="db"))
    story.run(lose=Fault(kind=kind))
    story.refuse(Fault(kind=kind))
    story.settle()
    assert is_open(story, GATEWAY, WEB, 8080)
    assert story.condition("a", "RoutesReady")[0] == story.condition("a")[0] == "False"
    story.rest()
    assert (is_open(story, GATEWAY, WEB, 8080), is_open(story, GATEWAY, DB, 8081)) == (False, True)


@pytest.mark.parametrize("lagging", [*KINDS, "VirtualService"])
@pytest.mark.parametrize("runs", range(4))
def test_nor_does_a_backend_that_is_changed_back_while_a_snapshot_lags(lagging, runs):
    story = at_rest(a=Spec(backend="web"))
    story.write("a", Spec(backend="db"))
    for number in range(4):
        if number == runs:
            story.lag(lagging)
        story.run()
    story.write("a", Spec(backend="web"))
    story.run()
    story.run()
    assert story.cut_off["shop"] == set()


def test_a_route_that_cannot_follow_keeps_its_backend_as_policies_come_on():
    story = Story(on=False)
    story.write("a", Spec(backend="web"))
    story.rest()
    story.refuse(Fault("patch", "VirtualService"))
    story.write("a", Spec(backend="db"))
    story.switch()
    story.settle()
    assert (is_open(story, GATEWAY, WEB, 8080), is_open(story, GUEST, WEB, 1)) == (True, False)


def test_a_route_to_a_new_backend_waits_while_the_policies_are_invalid():
    story = at_rest(a=Spec(backend="web"))
    story.write("a", Spec(backend="db", typo="allow"))
    story.settle()
    assert story.condition("a", "RoutesReady") == ("False", "BackendNotOpen")


@pytest.mark.parametrize("is_closed", [False, True])
def test_no_allow_undoes_a_policy_that_demands_a_token(is_closed):
    story = at_rest(a=Spec()) if is_closed else Story()
    story.demand_token("shop")
    story.write("a", Spec((rule("db"), rule("web"))))
    story.settle()
    assert not is_open(story, CLERK, DB, 1)
    assert is_open(story, CLERK, WEB, 1)
    assert story.condition("a") == ("False", "StricterPolicy")


@pytest.mark.parametrize(("old", "new"), [("", "web"), ("web", "")])
@pytest.mark.parametrize("fault", [None, Fault("create"), Fault("patch", text="-b-")])
def test_a_rule_that_moves_to_a_neighbour_has_no_gap(old, new, fault):
    story = at_rest(a=Spec((rule(old),)), b=Spec())
    story.refuse(fault)
    story.write("b", Spec((rule(new),)))
    story.write("a", Spec())
    story.settle()
    assert is_open(story, CLERK, WEB, 1)


def test_a_package_is_not_ready_while_a_deleted_neighbours_rules_are_in_force():
    story = at_rest(a=Spec(backend="db"), b=Spec())
    story.delete("a")
    assert "garbage collector" in story.settle().message("NamespaceNotReady")
    story.rest()
    assert story.condition("b") == READY


@pytest.mark.parametrize("mark", ["paused", "release"])
def test_no_first_policy_shuts_out_a_neighbour_that_has_none(mark):
    story = Story(on=False)
    story.write("a", Spec(backend="web"))
    story.rest()
    story.mark("a", mark)
    story.write("b", Spec())
    story.switch()
    story.rest()
    assert (story.policies("shop"), story.condition("b")) == ([], ("False", "PoliciesHeld"))


def test_two_packages_come_and_go_with_each_others_wide_rules():
    story = at_rest(a=Spec((rule("web"),)), b=Spec((rule("", "bank", 2),)))
    story.switch()
    story.rest()
    assert story.policies("shop") == []


def test_policies_stay_while_those_of_a_paused_neighbour_would_shut_their_callers_out():
    story = at_rest(a=Spec((rule(),)), b=Spec())
    story.mark("b", "paused")
    story.switch()
    assert "shop/b, which is paused" in story.settle().message("PoliciesLeftBehind")
    assert is_open(story, CLERK, WEB, 1)


def test_a_selector_whose_object_may_not_be_deleted_loses_its_rules():
    story = at_rest(a=Spec((rule(),)))
    story.refuse(Fault("delete"))
    story.write("a", Spec())
    story.settle()
    assert not is_open(story, CLERK, WEB, 1)


def test_a_rule_by_labels_gives_its_port_to_no_gateway_and_to_no_other_rules_caller():
    story = at_rest(a=Spec((by_labels(),), "web"))
    assert story.condition("a") == READY
    story.write("b", Spec((rule("web", "till", 1),)))
    run = story.rest()
    assert [is_open(story, each, WEB, 2) for each in (STRANGER, GUEST)] == [True, False]
    assert "no caller from the namespace till" in run.message("CallersNotToldApart")
    story.delete("b")
    story.run()  # its NetworkPolicy is still there
    story.rest()
    assert [is_open(story, each, WEB, 2) for each in (CLERK, GUEST)] == [True, False]


def test_a_caller_waits_outside_the_tunnel_while_a_paused_neighbours_rule_would_admit_it():
    story = at_rest(a=Spec((by_labels(),)), b=Spec())
    story.mark("a", "paused")
    story.write("b", Spec((rule("web", "till", 1),)))
    story.settle()
    assert not is_open(story, GUEST, WEB, 2)


@pytest.mark.parametrize("how", ["orphaned", "released", "paused"])
def test_a_rule_by_labels_leaves_out_the_namespace_of_an_account_that_a_neighbour_still_admits(how):
    story = at_rest(a=Spec((rule(remoteServiceAccount="clerk"),)))
    INTERRUPTIONS[how](story)
    story.write("b", Spec((by_labels(port=1),)))
    story.settle()
    assert [is_open(story, each, WEB, 1) for each in (CLERK, GUEST)] == [True, False]
    assert story.condition("b") == ("False", "CallersNotToldApart")


@pytest.mark.parametrize("how", ["invalid", "paused", "released"])
def test_a_rule_that_is_held_for_a_neighbour_stays_when_that_one_stops(how):
    story = Story(on=False)
    story.write("a", Spec((rule(),), "web"))
    story.write("b", Spec((rule("web", "bank"),)))
    story.rest()
    story.switch()
    story.run(lose=Fault(text="-a-"))
    INTERRUPTIONS[how](story)
    story.settle()
    assert is_open(story, GATEWAY, WEB, 8080)
    story.delete("a")
    story.rest()
    assert not is_open(story, GATEWAY, WEB, 8080)


@pytest.mark.parametrize("typo", ["", "allow"])
def test_a_route_waits_until_a_deleted_packages_policies_are_collected(typo):
    story = at_rest(a=Spec())
    story.delete("a")
    if not typo:
        story.switch()
    story.write("b", Spec(backend="web", typo=typo))
    assert "BackendNotOpen" in story.settle().reasons
    story.rest()
    assert len(story.cluster.objects("VirtualService")) == 1


def test_a_rule_that_a_neighbour_took_on_the_way_out_stays_while_its_package_is_paused():
    story = at_rest(a=Spec(), b=Spec((rule("", "bank"), rule())))
    story.switch()
    story.run()
    story.mark("a", "release")
    story.settle()
    story.mark("a", "release")
    story.mark("b", "paused")
    story.switch()
    story.settle()
    assert is_open(story, BANKER, CRON, 1)
