"""A status with no `claims` gets them, unless the CRD prunes that field."""

import pytest

from meshhooks import testing
from meshhooks.packages import HOOK
from meshhooks.protocol import operations
from tests.builders import NOW, entry, gateway, package
from tests.promises.story import Fault
from tests.promises.tenants import Wish
from tests.unit.harness import edit
from tests.unit.test_packages_tenants import HOST, X, contested


def without_claims(item):
    return edit(item, {"status": {"claims": None}})


def upgraded(story):
    """Leave the statuses as 0.1.0 wrote them."""
    story.undisturbed.clear()
    for each in story.cluster.objects("Package"):
        story.cluster.world.put(without_claims(each))
    story.restart()
    return story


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


def test_a_package_at_rest_gets_its_claims_and_no_other_change():
    story = upgraded(contested())
    before = status_of(story, "mill")
    run = story.run()
    assert {operations.target(each).kind for each in run.operations} == {"Package"}
    assert status_of(story, "mill") == before | {"claims": ["tenant/x"]}
    assert status_of(story, "shop")["claims"] == []
    assert story.run().operations == []


@pytest.mark.parametrize("kill_after", [None, 0, 1, 2, 3])
def test_so_it_keeps_its_host_through_a_typo_made_while_the_hook_was_down(kill_after):
    story = upgraded(contested())
    story.run(kill_after=kill_after)
    story.rest()
    story.admit("shop/*")
    story.restart()
    story.settle()
    story.rest()
    assert (story.hosts_of("mill"), story.hosts_of("shop")) == ([HOST], [])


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


def test_a_paused_package_gets_no_write():
    story = upgraded(contested())
    story.write("mill", X._replace(state="paused"))
    story.rest()
    assert "claims" not in status_of(story, "mill")


def test_a_crd_that_prunes_them_costs_one_dry_run_and_no_write():
    cluster = Pruning([gateway("tenant", "*.uds.dev"), package(entry("x"))], now=NOW)
    cluster.settle(HOOK)
    cluster.restart()
    cluster.dry_runs = 0
    runs = [cluster.run(HOOK) for _ in range(3)]
    assert [(run.operations, run.reasons) for run in runs] == [([], [])] * 3
    assert [run.gauge("packages", phase="Ready") for run in runs] == [1] * 3
    assert cluster.dry_runs == 1


def test_a_plan_shows_the_write_only_where_some_package_has_claims():
    story = upgraded(contested())
    assert testing.plan(HOOK, story.cluster.objects(), now=NOW)["operations"] == []
    holder = story.cluster.fresh(Wish().manifest("mill"))
    story.cluster.world.put(edit(holder, {"status": {"claims": ["tenant/x"]}}))
    due = testing.plan(HOOK, story.cluster.objects(), now=NOW)["operations"]
    assert {each["namespace"] for each in due} == {"shop", "farm", "bystander0"}
