"""One host, one owner."""

import pytest

from meshhooks.packages import HOOK
from tests.builders import by_uds_core, entry, service_entry, stored, virtual_service
from tests.unit.harness import Run, edit
from tests.unit.packages import annotated, exposing, of_kind, ready, served, settled, stored_package

OLD = stored_package(entry(), entry("own"), namespace="z-old", created="2026-01-01T00:00:00Z")
YOUNG = stored_package(entry(), namespace="young", created="2026-02-01T00:00:00Z")
YOUNG_HAS_IT = ["young:app.uds.dev", "z-old:own.uds.dev"]


def contested():
    """The younger Package came first. The two are the first objects."""
    return settled([OLD, *settled([YOUNG]).objects]).objects


def test_among_newcomers_the_older_wins():
    run = settled([YOUNG, OLD])
    assert (
        served(run.objects)
        == served(run.objects, "ServiceEntry")
        == ["z-old:app.uds.dev", "z-old:own.uds.dev"]
    )
    assert run.findings[0][:2] == ("error", "HostConflict")
    assert (
        "Package z-old/web already has app.uds.dev on the tenant gateway"
        in ready(run.objects)["message"]
    )


def test_the_incumbent_wins_and_the_loser_keeps_its_other_hosts():
    assert served(contested()) == served(contested(), "ServiceEntry") == YOUNG_HAS_IT
    assert (ready(contested())["phase"], ready(contested())["endpoints"]) == (
        "Failed",
        ["own.uds.dev"],
    )


def test_neither_a_deleted_object_nor_a_new_domain_hands_the_host_over():
    assert served(settled(of_kind(contested(), "Package")).objects) == YOUNG_HAS_IT
    assert served(settled(contested(), {"domain": "a.example"}).objects) == [
        "young:app.a.example",
        "z-old:own.a.example",
    ]


@pytest.mark.parametrize(
    "stall",
    [lambda o: annotated(o, 1, "paused", "true"), lambda o: exposing(o, entry("!"), index=1)],
)
def test_a_paused_or_invalid_incumbent_still_holds_its_host(stall):
    assert served(settled(stall(contested())).objects) == YOUNG_HAS_IT


def test_the_loser_takes_over_once_the_host_is_free_and_not_before():
    freed = Run(HOOK, exposing(contested(), index=1))
    assert (len(freed.deleted), freed.created("VirtualService")) == (2, [])
    assert served(settled(freed.after()).objects) == ["z-old:app.uds.dev", "z-old:own.uds.dev"]


def test_two_packages_can_swap_hosts():
    objects = settled(
        [stored_package(entry("a"), name="one"), stored_package(entry("b"), name="two")]
    ).objects
    run = settled(exposing(exposing(objects, entry("b")), entry("a"), index=1))
    assert (run.findings, ready(run.objects)["endpoints"]) == ([], ["b.uds.dev"])


def test_two_packages_in_one_namespace_conflict_too():
    objects = settled([stored_package(entry(), name="b")]).objects
    assert settled([stored_package(entry(), name="a"), *objects]).reasons == ["HostConflict"]
    assert (
        settled(
            [stored_package(entry(), name="a"), *annotated(objects, 0, "paused", "true")]
        ).reasons[0]
        == "HostConflict"
    )


def test_where_uds_core_let_both_serve_the_older_wins_and_nothing_unadopted_is_deleted():
    routes = [
        stored(by_uds_core(virtual_service(p["metadata"]["namespace"], "r", "app.uds.dev"), p))
        for p in (OLD, YOUNG)
    ]
    run = settled([OLD, YOUNG, *routes])
    assert (run.reasons, run.objects[3]) == (["HostConflict", "NotAdopted"], routes[1])


@pytest.mark.parametrize("invitation", ["z-old", "*", "a, z-old/web"])
def test_a_host_is_shared_until_its_owner_says_otherwise(invitation):
    shared = settled(annotated(contested(), 1, "share-with", invitation))
    assert (
        shared.findings,
        len(served(shared.objects)),
        served(shared.objects, "ServiceEntry"),
    ) == (
        [],
        3,
        YOUNG_HAS_IT,
    )
    assert settled(annotated(shared.objects, 0, "paused", "true")).reasons == ["PackagePaused"]
    assert (
        served(settled(annotated(shared.objects, 1, "share-with", "z-old/other")).objects)
        == YOUNG_HAS_IT
    )


def test_a_guest_cannot_invite_itself():
    assert served(settled(annotated(contested(), 0, "share-with", "*")).objects) == YOUNG_HAS_IT


@pytest.mark.parametrize(
    ("namespace", "gateway", "conflict"),
    [
        ("other", "istio-tenant-gateway/tenant-gateway", True),
        ("other", "tenant-gateway.istio-tenant-gateway.svc.cluster.local", True),
        ("istio-tenant-gateway", "tenant-gateway", True),
        ("istio-tenant-gateway", "./tenant-gateway", True),
        ("other", "tenant-gateway", False),
        ("other", "istio-admin-gateway/admin-gateway", False),
        ("other", "mesh", False),
    ],
)
def test_a_hand_written_route_holds_its_gateway_and_host(namespace, gateway, conflict):
    manual = stored(virtual_service(namespace, "manual", "App.uds.dev", gateway))
    run = settled([YOUNG, manual])
    assert (run.reasons, len(run.objects)) == ((["HostConflict"], 2) if conflict else ([], 4))
    assert settled(annotated([YOUNG, manual], 1, "share-with", "young")).findings == []


def test_a_later_hand_written_route_evicts_no_one():
    objects = [
        *settled([YOUNG]).objects,
        stored(virtual_service("other", "squatter", "app.uds.dev")),
    ]
    run = settled(objects)
    assert (run.objects[1:], run.reasons) == (objects[1:], ["HostContested"])
    assert settled(annotated(objects, 0, "share-with", "other")).findings == []


def test_service_entries_conflict_by_host_alone():
    other_gateway = stored_package(
        entry(gateway="passthrough"), namespace="young", created="2026-02-01T00:00:00Z"
    )
    run = settled([OLD, other_gateway])
    assert "the ServiceEntry of app.uds.dev" in run.message("HostConflict")
    assert (len(served(run.objects)), served(run.objects, "ServiceEntry")) == (
        3,
        ["z-old:app.uds.dev", "z-old:own.uds.dev"],
    )

    manual = stored(service_entry("other", "manual", "app.uds.dev"))
    assert settled([YOUNG, manual]).reasons == ["HostConflict"]
    assert settled([YOUNG, edit(manual, {"spec": {"exportTo": ["."]}})]).reasons == []
    assert settled([YOUNG, edit(manual, {"metadata": {"namespace": "young"}})]).reasons == []


@pytest.mark.parametrize(
    ("wildcard", "host", "warned"),
    [
        ("*.pages", "a.pages", True),
        ("*", "a.b", True),
        ("*", "*.b", True),
        ("*.pages", "pages", False),
        ("*.pages", "a.xpages", False),
    ],
)
def test_a_host_under_anothers_wildcard_is_a_warning(wildcard, host, warned):
    packages = [stored_package(entry(wildcard), namespace="wide"), stored_package(entry(host))]
    own = {"gateways": {"tenant": {"serviceEntry": {"enabled": False}}}}
    expected = ["HostUnderWildcard"] if warned else []
    assert Run(HOOK, packages, own).reasons == expected
    assert settled(packages, own).reasons == expected
    assert len(served(settled(packages, own).objects)) == 2
    assert settled([stored_package(entry(wildcard), entry(host))], own).findings == []


def test_the_loser_is_told_whom_to_ask_and_only_that_packages_word_counts():
    paused = annotated(contested(), 1, "paused", "true")
    assert "Package young/web already has" in settled(paused).message("HostConflict")
    assert "meshhooks.dev/share-with=z-old" in settled(paused).message("HostConflict")
    assert settled(annotated(paused, 1, "share-with", "z-old")).reasons == ["PackagePaused"]


def test_a_guest_does_not_mind_a_service_entry_that_is_not_shared():
    route = stored(
        virtual_service(
            "other", "manual", "app.uds.dev", annotations={"meshhooks.dev/share-with": "*"}
        )
    )
    run = settled([YOUNG, route, stored(service_entry("other", "manual", "app.uds.dev"))])
    assert (run.findings, served(run.objects, "ServiceEntry")) == ([], ["other:app.uds.dev"])
    assert ready(run.objects)["endpoints"] == ["app.uds.dev"]


def test_a_conflict_is_found_after_a_host_that_has_none():
    first = stored_package(entry("own"), entry(), namespace="first")
    assert served(settled([first, YOUNG]).objects) == ["first:app.uds.dev", "first:own.uds.dev"]


def test_a_packages_second_route_for_its_host_is_no_rival():
    routes = [
        stored(by_uds_core(virtual_service("young", name, "app.uds.dev"), YOUNG)) for name in "ab"
    ]
    other = stored(by_uds_core(virtual_service("z-old", "a", "app.uds.dev"), OLD))
    assert Run(HOOK, [OLD, YOUNG, other, *routes]).reasons.count("HostContested") == 0


def test_a_catch_all_route_is_named_with_its_namespace():
    run = settled([YOUNG, stored(virtual_service("other", "everything", "*"))])
    assert "takes requests from *, which the namespace other serves" in run.message(
        "HostUnderWildcard"
    )
