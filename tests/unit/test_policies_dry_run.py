"""Istio does not enforce a policy that is annotated as a dry run, so ours lose that annotation."""

import pytest

from tests.promises.asks import Detour, Spec
from tests.promises.story import Fault, Story
from tests.unit import egress, test_policies_waypoints
from tests.unit.harness import edit
from tests.unit.policies import ON, ingress, package, settle

DRY_RUN = {"metadata": {"annotations": {"istio.io/dry-run": "true"}}}
ADMITS = ingress(remoteNamespace="till", port=8080)


@pytest.mark.parametrize(
    ("objects", "settings"),
    [
        ([package(ADMITS)], ON),
        ([package(ADMITS), *test_policies_waypoints.own()], ON),
        ([package(egress.to()), *egress.proxies()], egress.ON),
    ],
    ids=["on pods", "at a waypoint", "of egress"],
)
def test_each_is_put_back_in_force_and_the_status_says_so_meanwhile(objects, settings):
    at_rest = settle(objects, settings).objects
    policies = [each for each in at_rest if each["kind"] == "AuthorizationPolicy"]
    assert len(policies) > 1
    for policy in policies:
        edited = [edit(each, DRY_RUN) if each is policy else each for each in at_rest]
        mended = settle(edited, settings)
        assert "istio.io/dry-run" not in str(mended.objects)
        assert "'False'" in str(mended.runs[0].operations), policy["metadata"]["name"]


def admitting(namespace):
    return Spec((ingress(remoteNamespace=namespace, ports=[1]),))


@pytest.mark.parametrize("refused", ["", "protect-a", "protect-b", "service"])
@pytest.mark.parametrize("detour", [Detour(), Detour("own", has_own=True)], ids=["direct", "own"])
def test_several_are_put_back_in_an_order_that_shuts_out_nobody(detour, refused):
    story = Story()
    story.reroute("shop", detour)
    story.write("a", admitting("till"))
    story.write("b", admitting("bank"))
    story.rest()
    asked = story.open["shop"]
    story.mark_as_dry_run("shop", "")
    assert story.open["shop"] > asked
    story.refuse(Fault("patch", text=refused))
    story.settle()
    assert story.open["shop"] >= asked
    story.rest()
    assert story.open["shop"] == asked


def test_a_rule_that_moves_stays_if_its_new_policy_has_since_become_a_dry_run():
    story = Story()
    story.write("a", admitting("till"))
    story.write("b", Spec())
    story.rest()
    story.write("b", admitting("till"))
    story.rest()
    before = story.open["shop"]
    story.lag("AuthorizationPolicy")
    story.mark_as_dry_run("shop", "-b-")
    story.write("a", Spec())
    story.run()
    assert story.open["shop"] == before


class WithoutFirewall(Story):
    """No NetworkPolicy shows that the namespace was closed."""

    @property
    def settings(self):
        return {"packages": edit(ON, {"policies": {"networkPolicies": False}})}

    def _check_write(self, operation):
        self._look()  # the promises' judge expects both layers

    def _check_status(self, tenant):
        pass


@pytest.mark.parametrize("kind", [Story, WithoutFirewall])
@pytest.mark.parametrize("text", ["", "-a-", "deny"])
@pytest.mark.parametrize("trouble", ["none", "paused", "invalid", "stricter"])
@pytest.mark.parametrize("detour", [Detour(), Detour("own", has_own=True)], ids=["direct", "own"])
def test_each_returns_only_where_a_deleted_one_would(detour, trouble, text, kind):
    def open_after(*, is_deleted):
        story = kind()
        story.reroute("shop", detour)
        story.write("a", admitting("till"))
        story.write("b", admitting("bank"))
        story.settle()
        if trouble == "paused":
            story.mark("b", "paused")
        elif trouble == "invalid":
            story.write("b", admitting("bank")._replace(typo="allow"))
        elif trouble == "stricter":
            story.demand_token("shop")
        story.mark_as_dry_run("shop", text)
        for policy in story.policies("shop") if is_deleted else ():
            if "istio.io/dry-run" in policy["metadata"].get("annotations", ()):
                story.cluster.delete(policy)
        story.settle()
        return story.open["shop"]

    assert open_after(is_deleted=False) == open_after(is_deleted=True)
