"""Drift, orphans, adoption and status."""

import pytest

from meshhooks.cluster.api import UnavailableError
from meshhooks.packages import HOOK
from meshhooks.protocol import operations
from tests.builders import (
    by_uds_core,
    entry,
    login,
    package,
    prefix,
    service_entry,
    stored,
    virtual_service,
)
from tests.settings import section_of
from tests.unit.harness import Run, edit, later
from tests.unit.packages import (
    alike,
    annotated,
    changed,
    exposing,
    names,
    of_kind,
    ready,
    served,
    settled,
    stored_package,
)
from tests.unit.scripted import Scripted

WEB = stored_package(entry())
AUTHSERVICE = {"spec": {"sso": [{"enableAuthserviceSelector": {}}]}}


@pytest.fixture
def objects():
    """The Package, its VirtualService and its ServiceEntry."""
    return settled([WEB]).objects


def legacy(owner, item):
    return stored(by_uds_core(item, owner))


def test_ready_means_that_the_objects_were_seen():
    first = Run(HOOK, [WEB])
    assert ready(first.after())["phase"] == "Pending"
    assert ready(first.after())["status"] == "False"
    assert ready(first.after())["endpoints"] == []
    assert Run(HOOK, first.after()[:2]).gauge("packages", phase="Pending") == 1

    second = Run(HOOK, first.after(), now=later(5))
    status = ready(second.after())
    assert [
        status[key] for key in ("phase", "status", "observedGeneration", "lastTransitionTime")
    ] == [
        "Ready",
        "True",
        1,
        later(5),
    ]
    assert (len(second.operations), second.operations[0]["subresource"]) == (1, "status")
    assert not Run(HOOK, second.after(), now=later(999)).busy


@pytest.mark.parametrize(("count", "pending"), [(100, 100), (101, 0)])
def test_in_a_flood_new_packages_go_straight_to_ready(count, pending):
    first = Run(HOOK, [stored_package(entry(f"app{n}x"), name=f"app{n}x") for n in range(count)])
    assert len(first.targets("JSONPatch")) == pending
    assert {
        each["status"]["phase"] for each in of_kind(Run(HOOK, first.after()).after(), "Package")
    } == {"Ready"}


def test_a_new_generation_alone_rewrites_no_object(objects):
    run = Run(HOOK, exposing(objects, entry(targetPort=8080)), now=later(60))
    assert run.targets("JSONPatch") == ["web"]
    assert ready(run.after())["lastTransitionTime"] == ready(objects)["lastTransitionTime"]


@pytest.mark.parametrize(
    "drift",
    [
        {"spec": {"hosts": ["evil.uds.dev"]}},
        {"spec": {"gateways": ["mesh"], "exportTo": ["."]}},
        {"spec": None},
        {"metadata": {"labels": {"uds/package": "other"}}},
        {"metadata": {"labels": None, "annotations": None}},
        {"metadata": {"ownerReferences": None, "labels": {"uds/package": None}}},
        {"metadata": {"ownerReferences": None}, "spec": {"hosts": ["evil.uds.dev"]}},
    ],
)
def test_drift_is_repaired_in_place(objects, drift):
    assert alike(settled(changed(objects, 1, drift)).objects, objects)


def test_a_repair_keeps_what_others_put_there_and_tests_the_generation(objects):
    theirs = {
        "labels": {"team": "a"},
        "annotations": {"a/b": "c"},
        "ownerReferences": [{"kind": "Other", "uid": "1"}],
    }
    run = Run(HOOK, changed(objects, 1, {"metadata": theirs, "spec": {"http": []}}))
    assert run.operations[0]["jsonPatch"][1] == {
        "op": "test",
        "path": "/metadata/generation",
        "value": 1,
    }
    meta = run.after()[1]["metadata"]
    assert (meta["labels"]["team"], meta["annotations"]["a/b"]) == ("a", "c")
    owners = settled(run.after()).objects[1]["metadata"]["ownerReferences"]
    assert [owner["kind"] for owner in owners] == ["Other", "Package"]


def test_a_suffixed_object_whose_host_was_edited_is_repaired_under_its_name():
    before = settled([stored_package(entry("app1"), entry("app2"))]).objects
    assert alike(settled(changed(before, 4, {"spec": {"hosts": ["app1.uds.dev"]}})).objects, before)


def test_a_changed_domain_moves_the_objects_in_place():
    before = settled([stored_package(entry("app1"), entry("app2"))]).objects
    run = Run(HOOK, before, {"domain": "example.com"})
    assert {each["operation"] for each in run.operations} == {"JSONPatch"}
    assert list(names(run.after(), "ServiceEntry")) == ["app1.example.com", "app2.example.com"]


def test_an_object_keeps_its_name_when_its_entry_changes(objects):
    assert names(settled(exposing(objects, entry(port=81, description="new"))).objects) == names(
        objects
    )


def test_an_unwanted_object_whose_name_is_wanted_is_changed_in_place():
    before = settled([stored_package(entry("a", description="main"))]).objects
    assert names(settled(exposing(before, entry("b", description="main"))).objects) == {
        "b.uds.dev": "web-tenant-main"
    }


def test_only_a_change_of_host_reads_the_package_again():
    before = settled([stored_package(entry("a", description="main"))]).objects
    assert Run(HOOK, exposing(before, entry("a", description="main", port=81))).preconditions == []
    moved = exposing(before, entry("b", description="main"))
    precondition = Run(HOOK, moved).preconditions[0]
    assert (precondition.holds(moved[0]), precondition.holds(exposing(moved)[0])) == (True, False)


def test_an_orphan_goes_only_once_its_replacement_is_seen(objects):
    first = Run(HOOK, exposing(objects, entry("new")))
    assert first.deleted == Run(HOOK, first.after()[:-1]).deleted == []
    second = Run(HOOK, first.after())
    assert second.deleted == ["web-tenant-app-80-web", "web-tenant-app"]
    assert ready(second.after())["phase"] == "Pending"
    assert not second.preconditions[-1].holds(exposing(second.objects)[0])


def test_a_dropped_host_goes_at_once_and_on_the_word_of_the_live_package(objects):
    run = Run(HOOK, exposing(objects, entry("new", service="other")))
    assert run.deleted == ["web-tenant-app-80-web", "web-tenant-app"]
    assert ready(run.after())["phase"] == "Pending"
    assert not run.preconditions[-1].holds(exposing(run.objects)[0])


def test_nothing_is_deleted_or_reused_on_the_word_of_an_older_package():
    old = stored_package(entry("app1"))
    newer = settled(exposing([old], entry("app2"))).objects
    run = settled([old, *newer[1:]])
    assert served(run.objects, "ServiceEntry") == ["shop:app1.uds.dev", "shop:app2.uds.dev"]


def test_an_orphan_that_is_already_going_is_not_deleted_again(objects):
    going = changed(exposing(objects), 1, {"metadata": {"deletionTimestamp": later(0)}})
    assert Run(HOOK, going).deleted == ["web-tenant-app"]


def test_what_is_not_ours_is_never_touched(objects):
    copy = edit(objects[1], {"metadata": {"name": "copy", "uid": "2", "ownerReferences": None}})
    foreign = [
        stored(
            virtual_service(
                "shop", "web-tenant-new-80-web", "x.example", labels={"uds/package": "web"}
            )
        ),
        legacy(WEB, service_entry("shop", "web-egress", "api.example", address="api.example")),
        legacy(WEB, virtual_service("shop", "left-by-uds-core", "gone.uds.dev")),
        edit(copy, {"spec": {"hosts": ["copy.uds.dev"]}}),
        edit(copy, {"metadata": {"name": "twin"}}),
    ]
    for entries in ([entry(), entry("new")], []):
        run = settled(exposing([*objects, *foreign], *entries))
        assert all(item in run.objects for item in foreign)
    assert "left-by-uds-core" in run.message("NotAdopted")
    assert "egress" not in run.message("NotAdopted")


def test_a_recreated_package_neither_takes_nor_waits_for_its_predecessors_objects(objects):
    run = settled([stored(package(entry()), uid="new"), *objects[1:]])
    assert (run.objects[1:3], len(run.objects), run.findings) == (objects[1:], 5, [])


@pytest.mark.parametrize(
    "change", [{"deletionTimestamp": later(0)}, {"annotations": {"meshhooks.dev/paused": "True"}}]
)
def test_a_terminating_or_paused_package_gets_no_writes(objects, change):
    assert not Run(HOOK, changed(exposing(objects, entry("new")), 0, {"metadata": change})).busy


def test_a_manifest_is_planned_against_the_objects_of_its_name(objects):
    run = Run(HOOK, [package(entry()), *objects[1:]])
    assert [operations.target(each).kind for each in run.operations] == ["Package"]


def test_uds_cores_objects_are_adopted_and_merged():
    web = stored_package(entry(), entry(service="api", **prefix("/api")))
    web["status"] = {
        "phase": "Ready",
        "observedGeneration": 1,
        "endpoints": ["app.uds.dev"],
        "networkPolicyCount": 5,
    }
    old = [
        legacy(web, virtual_service("shop", "web-tenant-app-80-api", "app.uds.dev", service="api")),
        legacy(web, virtual_service("shop", "web-tenant-app-80-web", "app.uds.dev")),
        legacy(web, service_entry("shop", "web-tenant-app", "app.uds.dev")),
    ]
    first = Run(HOOK, [web, *old])
    assert {each["operation"] for each in first.operations} == {"JSONPatch"}
    assert Run(HOOK, first.after()).deleted == ["web-tenant-app-80-api"]
    assert "networkPolicyCount" not in ready(settled(first.after()).objects)


def test_adoption_follows_a_listed_gateway():
    old = [
        legacy(WEB, virtual_service("shop", "web-tenant-app-80-web", "app.uds.dev")),
        legacy(
            WEB, service_entry("shop", "inner", "app.uds.dev", address="lb.in.svc.cluster.local")
        ),
    ]
    run = settled([WEB, *old], {"gateways": {"tenant": {"namespace": "in", "service": "lb"}}})
    assert (len(run.objects), run.objects[1]["spec"]["gateways"]) == (3, ["in/tenant-gateway"])


@pytest.mark.parametrize(
    ("host", "name", "old_host"),
    [("app", "app", "app.old.example"), (".", "root-domain", "old.example")],
)
def test_adoption_never_changes_a_host(host, name, old_host):
    web = stored_package(entry(host))
    old = legacy(web, virtual_service("shop", f"web-tenant-{name}-80-web", old_host))
    run = settled([web, old])
    assert run.objects[1:] == [old]
    assert run.reasons == ["DomainMismatch"]
    assert ready(run.objects)["endpoints"] == [old_host]


def test_a_namesake_for_another_host_is_no_wrong_domain():
    web = stored_package(entry("app2"))
    assert settled(
        [web, legacy(web, service_entry("shop", "web-tenant-app", "app1.uds.dev"))]
    ).reasons == ["NotAdopted"]


def test_a_hand_written_route_is_taken_over_only_when_it_says_so_and_loses_no_traffic():
    manual = [WEB, stored(virtual_service("shop", "manual", "app.uds.dev"))]
    beside = settled(manual)
    assert (beside.objects[1], beside.reasons) == (manual[1], ["HostAlsoRouted"])
    assert "meshhooks.dev/adopt-by=web" in beside.message("HostAlsoRouted")
    assert names(settled(annotated(beside.objects, 1, "adopt-by", "web")).objects) == {
        "app.uds.dev": "web-tenant-app-80-web"
    }

    offered = annotated(manual, 1, "adopt-by", "web")
    assert names(settled(offered).objects) == {"app.uds.dev": "manual"}
    assert settled(annotated(manual, 1, "adopt-by", "other")).reasons == ["HostAlsoRouted"]
    wider = settled(changed(offered, 1, {"spec": {"hosts": ["app.uds.dev", "more.uds.dev"]}}))
    assert (wider.reasons, len(wider.objects)) == (["TakeOverRefused"], 2)


def test_released_objects_keep_their_spec_and_lose_every_tie(objects):
    first = Run(HOOK, annotated(objects, 0, "release", "true"))
    assert ready(first.after())["reason"] == "Reconciling"
    run = settled(first.after())
    assert ready(run.objects)["reason"] == "Released"
    for before, after in zip(objects[1:], run.objects[1:], strict=True):
        assert after["spec"] == before["spec"]
        assert not any(after["metadata"][key] for key in ("ownerReferences", "labels"))
        assert after["metadata"]["annotations"] == {"meshhooks.dev/released-by": "web"}
    assert settled(annotated(run.objects, 0, "release", None)).objects[1:] == objects[1:]


def test_an_object_of_another_feature_is_no_orphan(objects):
    theirs = annotated(objects, 1, "feature", "later")
    assert settled(exposing(theirs)).objects[1:] == [theirs[1]]


@pytest.mark.parametrize("description", [{}, {"description": "main"}])
def test_a_dropped_host_goes_while_another_is_withheld(description):
    objects = changed(settled([stored_package(entry(**description))]).objects, 0, AUTHSERVICE)
    run = settled([*exposing(objects, entry("new", **description)), login()])
    assert (run.objects[1:], ready(run.objects)["reason"]) == ([login()], "AuthserviceNotHandled")


def test_authservice_keeps_what_it_has_and_gains_nothing():
    entries = entry(**prefix("/a")), entry(**prefix("/b"))
    objects = [*changed(settled([stored_package(*entries)]).objects, 0, AUTHSERVICE), login()]
    assert settled(objects).reasons == ["NotHandled"]
    assert len(settled(exposing(objects, entries[0])).objects[1]["spec"]["http"]) == 1

    for more, own in (
        ([*entries, entry(**prefix("/c"))], None),
        ([*entries, entry("new")], None),
        (entries, {"domain": "new.example"}),
    ):
        run = settled(exposing(objects, *more), own)
        assert (run.objects[1:], ready(run.objects)["reason"]) == (
            objects[1:],
            "AuthserviceNotHandled",
        )
    assert ready(settled(exposing(objects, *entries, entry())).objects)["endpoints"] == [
        "app.uds.dev"
    ]
    assert served(
        settled([edit(WEB, AUTHSERVICE)], {"exposeWithoutAuthservice": True}).objects
    ) == ["shop:app.uds.dev"]


def refusing(words):
    return Scripted(admit=lambda target: words if target.kind == "VirtualService" else 0)


def test_a_refusal_is_told_once_gets_a_dry_run_from_then_on_and_cannot_spin():
    refused = Run(HOOK, [WEB], cluster=refusing("request 1"))
    assert refused.events == ["WriteRefused"]
    assert ready(refused.after())["message"].endswith("web-tenant-app-80-web: request 1")
    assert Run(HOOK, refused.after()).steps[0].needs_dry_run
    assert Run(HOOK, refused.after(), now=later(59), cluster=refusing("request 2")).operations == []

    again = Run(HOOK, refused.after(), now=later(60), cluster=refusing("request 2"))
    assert again.events == []
    assert ready(again.after())["message"].endswith("request 2")
    assert ready(again.after())["lastTransitionTime"] == later(60)
    silent = Scripted(
        admit=lambda target: UnavailableError(0, "no answer") if target.kind != "Package" else 0
    )
    assert Run(HOOK, refused.after(), cluster=silent).operations == []
    assert Run(HOOK, refused.after()).events == ["Recovering"]


def test_an_event_that_a_kill_cut_off_is_sent_again():
    refused = Run(HOOK, [WEB], cluster=refusing("no"))
    assert Run(HOOK, refused.after_a_kill(), cluster=refusing("no")).events == ["WriteRefused"]
    assert Run(HOOK, Run(HOOK, refused.after()).after_a_kill()).events == ["Recovering"]


def test_a_dry_run_tells_a_default_from_drift(objects):
    defaulted = changed(objects, 1, {"spec": {"exportTo": ["*"]}})
    assert Run(HOOK, defaulted).steps[0].needs_dry_run
    assert alike(Run(HOOK, defaulted, cluster=Scripted(stores=objects[1])).after()[1:], objects[1:])

    run = settled(Run(HOOK, defaulted, cluster=Scripted(stores=defaulted[1])).after())
    assert (run.objects[1]["spec"], run.reasons) == (defaulted[1]["spec"], ["StoredDifferently"])
    repaired = settled(changed(run.objects, 1, {"spec": {"exportTo": ["."]}})).objects
    assert alike(repaired[1:], objects[1:])
    assert (
        of_kind(settled(exposing(run.objects, entry(port=81))).objects, "VirtualService")[0]["spec"]
        != defaulted[1]["spec"]
    )


def test_only_a_spec_that_changed_under_an_unchanged_package_always_gets_a_dry_run(objects):
    for edited in (
        exposing(objects, entry(port=81)),
        changed(objects, 1, {"metadata": {"labels": {"uds/package": "x"}}}),
    ):
        run = Run(HOOK, edited)
        assert not run.steps[0].needs_dry_run
        assert run.cases[0].pending


def test_a_release_keeps_other_owners(objects):
    other = {"kind": "Application", "uid": "1"}
    shared = changed(
        objects,
        1,
        {"metadata": {"ownerReferences": [*objects[1]["metadata"]["ownerReferences"], other]}},
    )
    assert settled(annotated(shared, 0, "release", "true")).objects[1]["metadata"][
        "ownerReferences"
    ] == [other]


def test_of_two_routes_for_a_host_the_one_that_was_never_offered_stays():
    offered = stored(
        virtual_service("shop", "a", "app.uds.dev", annotations={"meshhooks.dev/adopt-by": "web"})
    )
    old = legacy(WEB, virtual_service("shop", "z", "app.uds.dev"))
    assert names(settled([WEB, offered, old]).objects) == {"app.uds.dev": "z"}


def test_of_two_objects_written_for_an_entry_the_one_that_serves_it_stays(objects):
    twin = edit(objects[1], {"metadata": {"name": "twin", "uid": "2"}})
    run = settled([*changed(objects, 1, {"spec": {"hosts": ["edited.uds.dev"]}}), twin])
    assert names(run.objects) == {"app.uds.dev": "twin"}


def test_a_status_is_written_only_on_the_generation_that_it_is_about():
    assert {"op": "test", "path": "/metadata/generation", "value": 1} in Run(
        HOOK, [WEB]
    ).operations[-1]["jsonPatch"]


def test_a_refusal_is_the_reason_even_beside_another_error():
    objects = [
        stored_package(entry(), entry("taken")),
        stored(virtual_service("other", "a", "taken.uds.dev")),
    ]
    run = Run(HOOK, objects, cluster=refusing("no"))
    assert (run.reasons, ready(run.after())["reason"]) == (
        ["HostConflict", "WriteRefused"],
        "WriteRefused",
    )


def test_a_cluster_may_lack_any_of_the_kinds():
    bindings = HOOK.bindings(section_of({}, "packages"))
    assert all(binding.optional for binding in bindings if binding.api_version != "v1")
