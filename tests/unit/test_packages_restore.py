"""After a restore or an orphaning delete, a Package takes back its own objects and no others."""

import pytest

from meshhooks.packages import HOOK
from tests.builders import entry, prefix
from tests.unit.harness import Run, edit
from tests.unit.packages import annotated, exposing, of_kind, ready, served, settled, stored_package
from tests.unit.scripted import Scripted


def restored(objects):
    """With new UIDs, and no owner, status or generation."""

    def anew(item):
        meta = {"uid": f"new-{item['metadata']['uid']}", "ownerReferences": None, "generation": 1}
        return edit(item, {"metadata": meta, "status": None})

    return [anew(item) for item in objects]


def backup(*entries):
    """Of a Package at its third generation."""
    return restored(settled(exposing(exposing([stored_package()]), *entries)).objects)


def identities(objects):
    return [(item["metadata"]["uid"], item["spec"]) for item in objects]


@pytest.mark.parametrize("host", ["app", ".", "*.pages", "Docs"])
def test_restored_objects_are_taken_back_in_place(host):
    objects = backup(entry(host), entry("app2"))
    run = settled(objects)
    assert identities(run.objects) == identities(objects)
    assert ready(run.objects)["phase"] == "Ready"
    uid = objects[0]["metadata"]["uid"]
    for child in run.objects[1:]:
        assert [owner["uid"] for owner in child["metadata"]["ownerReferences"]] == [uid]
        assert child["metadata"]["labels"]["meshhooks.dev/package-uid"] == uid
        assert child["metadata"]["labels"]["uds/generation"] == "1"


def test_a_host_that_was_withdrawn_meanwhile_goes_though_its_generation_was_higher():
    objects = backup(entry("app"), entry("debug"))
    objects[0]["spec"]["network"]["expose"].pop()
    after = settled(objects).objects
    assert served(after) == ["shop:app.uds.dev"]
    assert served(after, "ServiceEntry") == ["shop:app.uds.dev"]


def test_objects_that_were_doubled_after_a_restore_are_made_one():
    web, *old = backup(entry())
    new = [
        edit(child, {"metadata": {"name": f"{child['metadata']['name']}-2"}})
        for child in settled([web]).objects[1:]
    ]
    assert settled([web, *old, *new]).objects[1:] == new


def test_a_shared_host_stays_shared():
    owner = stored_package(
        entry(), namespace="owner", annotations={"meshhooks.dev/share-with": "*"}
    )
    guest = stored_package(entry(**prefix("/api")), namespace="a-guest")
    objects = restored(settled([guest, *settled([owner]).objects]).objects)
    run = settled(objects)
    assert identities(run.objects) == identities(objects)
    assert run.findings == []
    assert settled(annotated(objects, 1, "paused", "true")).reasons == ["PackagePaused"]


def test_an_incumbent_keeps_its_host_from_one_who_waited():
    waiting = stored_package(entry(), namespace="a-waiting")
    objects = restored(settled([waiting, *settled([stored_package(entry())]).objects]).objects)
    assert served(settled(objects).objects) == ["shop:app.uds.dev"]


@pytest.mark.parametrize(
    "change",
    [
        {"metadata": {"namespace": "other"}},
        {"metadata": {"labels": {"uds/package": "another"}}},
        {"metadata": {"labels": {"meshhooks.dev/package-uid": None}}},
        {"metadata": {"name": "copy"}, "spec": {"hosts": ["copy.uds.dev"]}},
    ],
    ids=["another namespace", "another package", "no mark", "an edited copy"],
)
def test_nothing_else_is_taken_or_deleted(change):
    web, route, _ = backup(entry())
    foreign = edit(route, change)
    assert settled(exposing([web, foreign])).objects[1:] == [foreign]


def test_an_invalid_package_keeps_and_lists_its_restored_routes():
    objects = exposing(backup(entry()), entry(port=None))
    run = settled(objects)
    assert run.objects[1:] == objects[1:]
    assert ready(run.objects)["endpoints"] == ["app.uds.dev"]


def test_no_object_is_given_to_a_package_that_has_gone():
    """The garbage collector would delete it, and so undo an orphaning delete."""
    web, *children = settled([stored_package(entry())]).objects
    orphans = [edit(child, {"metadata": {"ownerReferences": None}}) for child in children]
    run = Run(HOOK, [web, *orphans], cluster=Scripted(live=orphans))
    assert of_kind(run.after(), "VirtualService") == orphans[:1]
    assert of_kind(run.after(), "ServiceEntry") == orphans[1:]
