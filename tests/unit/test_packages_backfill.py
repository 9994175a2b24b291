"""A status with no `claims` gets them, unless the CRD prunes that field."""

import pytest

from meshhooks import testing
from meshhooks.cluster.api import ApiError
from meshhooks.engine import pruning
from meshhooks.packages import HOOK
from meshhooks.previews import preview
from meshhooks.protocol import operations
from meshhooks.sdk import clock
from tests.builders import NOW, entry, gateway, package, virtual_service
from tests.promises.story import Fault
from tests.promises.tenants import Tenants, Wish, forged
from tests.unit.harness import edit
from tests.unit.test_packages_tenants import HOST, X, contested

STATES = "", "paused", "invalid"


def without_claims(item):
    return edit(item, {"status": {"claims": None}})


def upgraded(story):
    story.upgrade()
    return story


def holder_is(state):
    story = contested()
    story.write("mill", X._replace(state=state))
    story.rest()
    return story


def outlasts_a_typo(story):
    story.admit("shop/*")
    story.restart()
    story.settle()
    story.rest()
    return (story.hosts_of("mill"), story.hosts_of("shop")) == ([HOST], [])


def status_of(story, namespace):
    return story.cluster.fresh(Wish().manifest(namespace))["status"]


class Pruning(testing.Cluster):
    """Its Package CRD has no `status.claims`."""

    dry_runs = 0

    def dry_run(self, operation, seconds):
        self.dry_runs += 1
        stored = super().dry_run(operation, seconds)
        return without_claims(stored) if stored and "status" in stored else stored

    def write(self, operation):
        super().write(operation)
        for each in self.objects("Package"):
            if "status" in each:
                self.world.put(without_claims(each))


@pytest.mark.parametrize("state", STATES)
def test_a_package_at_rest_gets_its_claims_and_no_other_change(state):
    story = upgraded(holder_is(state))
    before = status_of(story, "mill")
    run = story.run()
    assert {operations.target(each).kind for each in run.operations} == {"Package"}
    assert status_of(story, "mill") == before | {"claims": ["tenant/x"]}
    assert status_of(story, "shop")["claims"] == []
    assert story.run().operations == []


@pytest.mark.parametrize("kill_after", [None, 0, 1, 2, 3])
@pytest.mark.parametrize("state", STATES)
def test_so_it_keeps_its_host_through_a_typo_made_while_the_hook_was_down(state, kill_after):
    story = upgraded(holder_is(state))
    story.run(kill_after=kill_after)
    story.rest()
    assert outlasts_a_typo(story)


@pytest.mark.parametrize("state", STATES)
def test_a_typo_at_the_upgrade_only_delays_them(state):
    story = upgraded(holder_is(state))
    story.admit("farm/*")
    story.settle()
    assert not status_of(story, "mill").get("claims")
    story.rest()
    assert outlasts_a_typo(story)


@pytest.mark.parametrize("state", ["paused", "invalid"])
def test_and_so_it_does_where_another_has_that_host_on_another_gateway(state):
    story = holder_is(state)
    story.cluster.after_write = lambda _: None  # the stories know of one gateway
    story.cluster.apply(package(entry("x", gateway="passthrough"), namespace="other"))
    story.rest()
    assert status_of(story, "other")["endpoints"] == [HOST]
    upgraded(story).admit("farm/*")
    story.settle()
    story.rest()
    assert status_of(story, "mill")["claims"] == ["tenant/x"]


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("how", ["by hand", "on offer", "marked"])
def test_a_forged_route_does_not_keep_them_from_the_holder(state, how):
    story = holder_is(state)
    story.forge("farm", "x", how)
    upgraded(story).rest()
    assert status_of(story, "mill")["claims"] == ["tenant/x"]


@pytest.mark.parametrize("state", ["paused", "invalid"])
@pytest.mark.parametrize("is_upgraded", [False, True])
def test_a_forged_route_gains_its_package_none(state, is_upgraded):
    story = contested()
    story.write("shop", X._replace(state=state))
    story.forge("shop", "x", "marked")
    story.rest()
    (upgraded(story) if is_upgraded else story).rest()
    assert status_of(story, "shop")["claims"] == []


def forged_before_the_upgrade(story, then, route=None):
    """The older `shop` was invalid, so 0.1.0 left its route and listed the host."""
    story.write("shop", story.wishes["shop"]._replace(state="invalid"))
    story.rest()
    story.cluster.apply(route or forged(story.cluster.fresh(X.manifest("shop")), "x", "marked"))
    story.upgrade()
    assert HOST in status_of(story, "shop")["endpoints"]
    story.write("shop", X._replace(state=then))
    return story


def stays_with_mill(story):
    story.rest()
    assert "tenant/x" not in status_of(story, "shop").get("claims", ())
    for namespace in ("shop", "mill"):
        story.write(namespace, X)
        story.rest()
    return (story.hosts_of("mill"), story.hosts_of("shop")) == ([HOST], [])


@pytest.mark.parametrize("kill_after", [None, 1, 2, 3])
@pytest.mark.parametrize("forger", STATES)
@pytest.mark.parametrize("holder", STATES)
def test_nor_does_one_that_was_forged_and_listed_before_the_upgrade(holder, forger, kill_after):
    story = forged_before_the_upgrade(holder_is(holder), forger)
    story.run(kill_after=kill_after)
    assert stays_with_mill(story)


@pytest.mark.parametrize("forger", STATES)
def test_nor_when_the_holder_has_its_claims_first(forger):
    story = forged_before_the_upgrade(contested(), forger)
    holder = story.cluster.fresh(X.manifest("mill"))
    story.cluster.world.put(edit(holder, {"status": {"claims": ["tenant/x"]}}))
    assert stays_with_mill(story)


@pytest.mark.parametrize("forger", STATES)
@pytest.mark.parametrize("more", [{}, {"exportTo": ["."]}, {"hosts": [HOST, "y.uds.dev"]}])
def test_nor_an_older_route_that_was_edited_to_have_the_host(forger, more):
    story = Tenants({"shop": Wish(("y",))})
    story.rest()
    story.write("mill", X)
    story.rest()
    [older] = story.routes("shop")
    marks = {"annotations": {"meshhooks.dev/serves": "tenant/x"}}
    edited = edit(older, {"metadata": marks, "spec": {"hosts": [HOST], **more}})
    story.cluster.after_write = lambda _: None  # to the stories, that route is the hook's doing
    assert stays_with_mill(forged_before_the_upgrade(story, forger, edited))


def test_a_holder_that_was_invalid_keeps_its_host_from_a_forger_that_was_ready():
    story = forged_before_the_upgrade(holder_is("invalid"), "")
    forger = story.cluster.fresh(X.manifest("shop"))
    story.cluster.world.put(edit(forger, {"status": {"phase": "Ready"}}))
    assert stays_with_mill(story)


@pytest.mark.parametrize("holder_has_a_route", [True, False])
def test_nor_does_a_guest_gain_any_by_taking_off_its_mark(holder_has_a_route):
    story = contested(X._replace(shares=True))
    story.write("shop", X._replace(state="paused"))
    story.write("mill", X._replace(shares=True, state="paused"))
    [route] = story.routes("shop")
    story.cluster.apply(edit(route, {"metadata": {"annotations": {"meshhooks.dev/guest": None}}}))
    if not holder_has_a_route:
        story.cluster.delete(*story.routes("mill"))
    story.rest()
    assert status_of(story, "shop")["endpoints"] == [HOST]
    assert status_of(story, "shop")["claims"] == []


def test_a_new_invalid_package_gains_none_against_a_hand_written_route():
    theirs = virtual_service("mill", "by-hand", HOST)
    cluster = testing.Cluster([gateway("tenant", "*.uds.dev"), theirs], now=NOW)
    cluster.apply(invalid := X._replace(state="invalid").manifest("shop"))
    cluster.apply(forged(cluster.fresh(invalid), "x", "marked"))
    cluster.settle(HOOK)
    cluster.restart()
    cluster.settle(HOOK)
    assert cluster.fresh(invalid)["status"]["claims"] == []


@pytest.mark.parametrize("key", ["tenant/y", "admin/x", "tenant/x//more", "tenant", ""])
def test_a_key_that_is_not_its_routes_gains_nothing(key):
    story = holder_is("paused")
    [route] = story.routes("mill")
    story.cluster.apply(edit(route, {"metadata": {"annotations": {"meshhooks.dev/serves": key}}}))
    upgraded(story).rest()
    assert "claims" not in status_of(story, "mill")


@pytest.mark.parametrize("trouble", ["refuses", "loses"])
def test_a_write_that_fails_is_made_again(trouble):
    story = upgraded(contested())
    setattr(story.cluster, trouble, lambda _: "no")
    story.run()
    assert "claims" not in status_of(story, "mill")
    setattr(story.cluster, trouble, lambda _: "")
    story.run()
    assert status_of(story, "mill")["claims"] == ["tenant/x"]


def test_a_package_whose_route_is_refused_for_good_gets_them_too():
    story = contested()
    story.refuse(Fault(kind="VirtualService"))
    story.write("mill", X._replace(port=81))
    story.settle()
    upgraded(story).settle()
    assert story.reason("mill") == "WriteRefused"
    assert status_of(story, "mill")["claims"] == ["tenant/x"]


def test_a_package_that_was_edited_while_paused_gets_those_of_its_routes():
    story = holder_is("paused")
    story.write("mill", Wish(("y",), state="paused"))
    before = status_of(upgraded(story), "mill")
    story.rest()
    assert status_of(story, "mill") == before | {"claims": ["tenant/x"]}


@pytest.mark.parametrize("status", [None, {"observedGeneration": 1, "ssoClients": []}])
def test_a_paused_package_whose_status_is_not_ours_gets_no_write(status):
    paused = edit(X._replace(state="paused").manifest("mill"), {"status": status})
    assert testing.Cluster([paused], now=NOW).run(HOOK).operations == []


@pytest.mark.parametrize("state", STATES)
def test_a_crd_that_prunes_them_costs_one_dry_run_and_no_write(state):
    cluster = Pruning([gateway("tenant", "*.uds.dev"), X.manifest("mill")], now=NOW)
    cluster.settle(HOOK)
    cluster.apply(X._replace(state=state).manifest("mill"))
    cluster.settle(HOOK)
    cluster.restart()
    cluster.dry_runs = 0
    runs = [cluster.run(HOOK) for _ in range(3)]
    said = {"": [], "paused": ["PackagePaused"], "invalid": ["InvalidPackage"]}[state]
    assert [(run.operations, run.reasons) for run in runs] == [([], said)] * 3
    assert [run.gauge("packages", phase="Ready") for run in runs] == [1 if not state else 0] * 3
    assert cluster.dry_runs == 1


def test_a_plan_shows_the_write_only_where_some_package_has_claims():
    story = upgraded(contested())
    assert testing.plan(HOOK, story.cluster.objects(), now=NOW)["operations"] == []
    holder = story.cluster.fresh(Wish().manifest("mill"))
    story.cluster.world.put(edit(holder, {"status": {"claims": ["tenant/x"]}}))
    due = testing.plan(HOOK, story.cluster.objects(), now=NOW)["operations"]
    assert {each["namespace"] for each in due} == {"shop", "farm", "bystander0"}


def shown_by_apply(cluster):
    """The namespaces in which the preview of `apply` has a write."""
    asked = [HOOK], cluster.world, {}, clock.now(NOW)
    [shown] = preview.of(*asked, forecast=False, pruning=pruning.Pruning(cluster))
    return {write.target.namespace for case in shown.cases for write in case.writes}


def test_apply_shows_the_write_though_no_package_has_claims():
    cluster = upgraded(contested()).cluster
    before = cluster.objects()
    assert shown_by_apply(cluster) == {"mill", "shop", "farm", "bystander0"}
    assert cluster.objects() == before


def under_a_crd_that_prunes(kind=Pruning):
    packages = [Wish((name,)).manifest(name) for name in ("farm", "mill", "shop")]
    cluster = kind([gateway("tenant", "*.uds.dev"), *packages], now=NOW)
    cluster.settle(HOOK)
    cluster.dry_runs = 0
    return cluster


def test_apply_learns_by_one_dry_run_that_the_crd_prunes_them():
    cluster = under_a_crd_that_prunes()
    assert (shown_by_apply(cluster), cluster.dry_runs) == (set(), 1)


def test_a_dry_run_that_fails_leaves_only_its_own_namespace_in_doubt():
    class Failing(Pruning):
        namespace = None

        def dry_run(self, operation, seconds):
            if operations.target(operation).namespace == self.namespace:
                raise ApiError(403, "no")
            return super().dry_run(operation, seconds)

    cluster = under_a_crd_that_prunes(Failing)
    cluster.namespace = "farm"
    assert shown_by_apply(cluster) == {"farm"}


@pytest.mark.parametrize("state", ["paused", "invalid"])
def test_a_deleted_route_that_is_still_in_the_snapshot_wins_back_no_host(state):
    story = contested()
    story.lag("VirtualService")
    story.write("mill", Wish())
    story.run()
    story.run()
    story.write("mill", Wish(state=state))
    story.run()
    story.rest()
    assert (status_of(story, "mill")["claims"], story.hosts_of("shop")) == ([], [HOST])
