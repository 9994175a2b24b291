"""A new kind of child is one feature: here, a ConfigMap for each word of an entry's description."""

import pytest

from meshhooks.engine import clock, flow, settings
from meshhooks.packages import HOOK
from meshhooks.packages.feature import Feature, Want
from meshhooks.packages.features import FEATURES
from meshhooks.protocol.context import Snapshots
from tests.builders import NOW, entry
from tests.unit.harness import Run, edit
from tests.unit.packages import annotated, exposing, of_kind, ready, served, settled, stored_package


def wants(context):
    words = [word for each in context.package.expose for word in each["description"].split()]
    if "invalid" in words:
        return None
    return [
        Want(word, {"word": word}, lambda word=word: [word], stage=1 if word == "deny" else 0)
        for word in words
    ]


@pytest.fixture(autouse=True)
def _with_notes():
    FEATURES.append(Feature("notes", "example.com/v1", "Note", "notes", wants))
    yield
    FEATURES.pop()


def saying(words, host="app"):
    return entry(host, description=words)


def notes(objects):
    return [item["metadata"]["name"] for item in of_kind(objects, "Note")]


def test_its_objects_are_created_marked_repaired_and_deleted():
    objects = settled([stored_package(saying("one two"))]).objects
    one, _ = of_kind(objects, "Note")
    assert one["metadata"]["annotations"] == {
        "meshhooks.dev/serves": "one",
        "meshhooks.dev/feature": "notes",
    }
    drifted = [edit(item, {"spec": {"word": "?"}}) if item is one else item for item in objects]
    assert settled(drifted).objects == objects
    assert notes(settled(exposing(objects, saying("two"))).objects) == ["two"]


def test_a_stage_waits_until_the_one_before_is_seen_and_deletes_come_last():
    before = settled([stored_package(saying("old"))]).objects
    first = Run(HOOK, exposing(before, saying("deny allow")))
    assert notes(first.after()) == ["old", "allow"]
    second = Run(HOOK, first.after())
    assert notes(second.after()) == ["old", "allow", "deny"]
    assert ready(second.after())["phase"] == "Pending"
    assert notes(Run(HOOK, second.after()).after()) == ["allow", "deny"]


def test_a_feature_that_is_invalid_keeps_what_it_has_and_holds_up_no_other():
    before = settled([stored_package(saying("one"))]).objects
    after = settled(exposing(before, saying("invalid", "new"))).objects
    assert notes(after) == ["one"]
    assert served(after) == ["shop:new.uds.dev"]


def test_a_feature_that_lacks_its_crd_holds_up_no_other():
    results = Run(HOOK, [stored_package(saying("one"))]).results
    del results["notes"]
    run = flow.run(HOOK, Snapshots(results), settings.section({}, "packages"), clock.now(NOW))
    kinds = [write.target.kind for write in run.reports[0].writes]
    assert kinds == ["VirtualService", "ServiceEntry", "Package"]


def test_an_object_of_another_feature_is_no_orphan():
    web, route, inner, note = settled([stored_package(saying("one"))]).objects
    theirs = edit(route, {"metadata": {"annotations": {"meshhooks.dev/feature": "later"}}})
    assert settled(exposing([web, theirs, inner, note])).objects[1:] == [theirs]


def test_a_release_lets_go_of_them_too():
    objects = annotated(settled([stored_package(saying("one"))]).objects, 0, "release", "true")
    [note] = of_kind(settled(objects).objects, "Note")
    assert note["metadata"]["ownerReferences"] == []
    assert note["metadata"]["annotations"] == {}
