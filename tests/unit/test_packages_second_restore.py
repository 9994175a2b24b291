"""A Package that is restored again while it takes its objects back loses none of them."""

import pytest

from tests.promises.asks import Spec
from tests.promises.story import Story
from tests.unit.policies import KINDS
from tests.unit.test_packages_tenants import contested

FROM_FARM = {
    "direction": "Ingress",
    "selector": {"app": "web"},
    "remoteNamespace": "farm",
    "ports": [],
}


def at_rest():
    story = Story()
    story.write("a", Spec((FROM_FARM,), backend="web"))
    story.rest()
    return story


def owners(story):
    """The UIDs of each object's owners, by its own."""
    made = (e["metadata"] for e in story.cluster.objects("VirtualService", "ServiceEntry", *KINDS))
    return {e["uid"]: [owner["uid"] for owner in e.get("ownerReferences", ())] for e in made}


def package_uid(story):
    return story.cluster.fresh(story.tenants["a"].manifest)["metadata"]["uid"]


def test_an_object_is_its_own_owner_until_the_next_run():
    story = at_rest()
    story.restore("a")
    story.run()
    assert owners(story) == {uid: [package_uid(story), uid] for uid in owners(story)}
    assert story.condition("a", "Ready")[0] != "True"
    story.run()
    assert owners(story) == {uid: [package_uid(story)] for uid in owners(story)}


@pytest.mark.parametrize("runs", [0, 1])
@pytest.mark.parametrize("runs_before_the_collector", [0, 1, 2, 3])
def test_the_garbage_collector_takes_nothing(runs, runs_before_the_collector):
    story = at_rest()
    before, was_open = owners(story), story.open["shop"]
    story.restore_twice("a", runs)
    for _ in range(runs_before_the_collector):
        story.run()
    story.collect_garbage()
    assert owners(story).keys() >= before.keys()
    assert story.open["shop"] == was_open
    story.rest()
    assert list(owners(story).values()) == [[package_uid(story)]] * len(before)


def test_a_release_in_between_leaves_no_owner():
    story = at_rest()
    story.restore("a")
    story.run()
    story.mark("a", "release")
    story.settle()
    assert list(owners(story).values()) == [[]] * 6


@pytest.mark.parametrize("trouble", ["paused", "allow", "expose"])
def test_a_pause_or_a_typo_in_between_leaves_no_object_its_own_owner(trouble):
    story = at_rest()
    story.restore("a")
    story.run()
    if trouble == "paused":
        story.mark("a", "paused")
    else:
        story.write("a", story.tenants["a"].spec._replace(typo=trouble))
    story.settle()
    assert list(owners(story).values()) == [[package_uid(story)]] * 6
    story.delete("a")
    story.collect_garbage()
    assert owners(story) == {}


def test_the_holder_keeps_its_very_route_while_the_collector_is_late():
    story = contested()
    [before] = story.routes("mill")
    story.restore("mill", twice=True)
    story.settle()
    story.rest()
    assert [each["metadata"]["uid"] for each in story.routes("mill")] == [before["metadata"]["uid"]]
    assert story.hosts_of("shop") == []
