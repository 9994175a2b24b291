"""Upgrades that go wrong. Each story checks promise 6 at every write, and ends at rest."""

import pytest

from tests.builders import injector_config
from tests.promises.upgrades import Upgrade
from tests.unit import world
from tests.unit.harness import edit


def rolling():
    """`dev` has begun its roll to green."""
    story = Upgrade("ad")
    story.move_tag("green")
    story.run()
    story.progress()
    return story


def soaking():
    story = rolling()
    story.finish()
    return story


def go_on(story):
    story.finish()
    story.soak()


def runs(story):
    """The proxies that `dev` and `prod` have, or are being rolled to."""
    apps = story.apps["a"], story.apps["d"]
    return [app.rolled_to or "".join({pod.revision for pod in app.pods}) for app in apps]


def test_by_default_a_wave_soaks_for_five_minutes():
    story = soaking()
    for seconds in (290, 1, 1, 10):
        story.run(seconds)
    assert runs(story) == ["green", "blue"]
    story.run()
    story.run()
    assert runs(story) == ["green", "green"]


def test_a_tag_that_goes_back_and_returns_starts_from_the_first_wave():
    story = soaking()
    story.move_tag("blue")
    story.deploy("a")
    story.progress()
    story.progress()
    story.finish()
    story.move_tag("green")
    story.run()
    assert runs(story) == ["green", "blue"]
    story.rest()


def test_a_third_revision_starts_from_the_first_wave_too():
    story = soaking()
    story.soak()
    story.progress()
    story.move_tag("red")
    story.run()
    assert (story.apps["a"].rolled_to, story.apps["d"].rolled_to) == ("red", "")
    story.rest()


def test_a_proxy_that_crashes_before_its_rollout_ends_has_failed():
    story = rolling()
    story.crash("a")
    go_on(story)
    assert "SoakFailed" in story.run().reasons
    assert runs(story) == ["green", "blue"]


@pytest.mark.parametrize("deed", ["made again", "deleted", "scaled to zero", "retreat"])
def test_a_halt_outlives_what_its_team_does(deed):
    story = soaking()
    story.crash("a")
    story.run()
    if deed == "retreat":
        story.retreat("dev")
    elif deed == "scaled to zero":
        story.scale("a", 0)
    else:
        story.delete("a")
    story.run(kill_after=0)
    if deed == "made again":
        story.create("a")
    go_on(story)
    go_on(story)
    assert "UpgradeHalted" in story.run().reasons
    assert runs(story)[1] == "blue"
    story.rest()


def test_moving_the_tag_back_ends_a_halt():
    story = soaking()
    story.crash("a")
    story.run()
    story.move_tag("blue")
    go_on(story)
    go_on(story)
    assert (runs(story), story.run().reasons) == (["blue", "blue"], [])


@pytest.mark.parametrize("seconds", [90, 7200])
def test_a_clock_that_is_set_back_ends_no_soak(seconds):
    story = soaking()
    story.set_clock_back(seconds)
    story.finish()
    assert runs(story) == ["green", "blue"]
    story.rest()


def test_an_owners_deploy_halts_nothing():
    story = soaking()
    story.deploy("a")
    go_on(story)
    assert runs(story) == ["green", "green"]


def test_nor_does_it_before_the_namespace_has_taken_over_the_soak():
    story = Upgrade("ad")
    story.refuse_the_record()
    story.move_tag("green")
    story.run()
    story.finish()
    story.deploy("a")
    story.finish()
    assert "SoakFailed" not in story.run().reasons


@pytest.mark.parametrize("gone", ["deleted", "scaled to zero"])
def test_a_soak_whose_workload_is_gone_proves_nothing(gone):
    story = soaking()
    story.delete("a") if gone == "deleted" else story.scale("a", 0)
    go_on(story)
    assert "no ready workload" in story.run().message("NotSoaked")
    assert runs(story)[1] == "blue"
    story.rest()


def test_no_wave_goes_on_while_the_soak_cannot_be_recorded():
    story = Upgrade("ad")
    story.refuse_the_record()
    story.move_tag("green")
    story.run()
    go_on(story)
    assert "WriteRefused" in story.run().reasons
    assert runs(story) == ["green", "blue"]
    story.rest()


def move_the_tag(story):
    story.move_tag("red")


def relabel_prod(story):
    live = story.cluster.fresh(world.namespace("prod"))
    story.cluster.apply(edit(live, {"metadata": {"labels": {"istio.io/rev": "red"}}}))


def upgrade_in_place(story):
    newer = edit(injector_config("green", "1.30.4"), {"metadata": {"resourceVersion": "2"}})
    story.cluster.apply(newer)


@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("MutatingWebhookConfiguration", move_the_tag),
        ("Namespace", relabel_prod),
        ("ConfigMap", upgrade_in_place),
    ],
)
def test_no_roll_goes_by_a_snapshot_that_lacks_a_change_of_its_target(kind, change):
    story = soaking()
    story.run(300)
    story.run()
    story.lag(kind)
    change(story)
    assert "out of date" in story.run().message("WorkHeld")
    assert runs(story) == ["green", "blue"]


def test_a_wave_whose_workloads_cannot_be_rolled_must_still_soak():
    story = Upgrade("ad")
    live = story.cluster.fresh(story.apps["a"].manifest)
    story.cluster.apply(edit(live, {"spec": {"strategy": {"type": "Recreate"}}}))
    story.move_tag("green")
    go_on(story)
    assert {"NotRolled", "NotSoaked"} <= set(story.run().reasons)
    assert runs(story) == ["blue", "blue"]
    story.deploy("a")
    story.finish()
    go_on(story)
    assert runs(story) == ["green", "green"]
