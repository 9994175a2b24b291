"""What a ServiceEntry may capture, and the settings that shape it."""

import pytest

from meshhooks.packages import HOOK
from tests.builders import entry, gateway, manifest, service, stored
from tests.unit.harness import Run
from tests.unit.packages import of_kind, ready, served, settled, stored_package


def specs(kind, own, *entries, **options):
    run = Run(HOOK, [stored_package(*(entries or [entry()]), **options)], own)
    return [made["spec"] for made in run.created(kind)]


def of_tenant(**service_entry):
    return {"gateways": {"tenant": {"serviceEntry": service_entry}}}


@pytest.mark.parametrize(
    ("reserved", "host"),
    [("login.uds.dev", "Login"), ("*.corp.uds.dev", "a.b.corp"), ("*.corp.uds.dev", "*.corp")],
)
def test_no_package_takes_a_reserved_host(reserved, host):
    before = settled([stored_package(entry(host), entry("corp"))]).objects
    run = settled(before, {"reservedHosts": [reserved]})
    assert ready(run.objects)["reason"] == "HostReserved"
    assert ready(run.objects)["endpoints"] == ["corp.uds.dev"]
    assert served(run.objects, "ServiceEntry") == ["shop:corp.uds.dev"]


@pytest.mark.parametrize("reserved", ["login.uds.dev", "a.b.uds.dev", "*.corp.uds.dev"])
def test_a_wildcard_over_a_reserved_host_keeps_its_route_and_loses_its_service_entry(reserved):
    before = settled([stored_package(entry("*"))]).objects
    run = settled(before, {"reservedHosts": [reserved]})
    assert run.objects[1:] == of_kind(before, "VirtualService")
    assert run.reasons == ["ServiceEntryOmitted"]
    assert ready(run.objects)["phase"] == "Ready"


def test_any_other_wildcard_service_entry_is_a_warning():
    run = settled([stored_package(entry("*.pages"))], {"reservedHosts": ["login.uds.dev"]})
    assert served(run.objects, "ServiceEntry") == ["shop:*.pages.uds.dev"]
    assert "packages.reservedHosts" in run.message("WildcardServiceEntry")


def test_a_gateway_can_switch_its_service_entries_off():
    before = settled([stored_package(entry(), entry("ops", gateway="admin"))]).objects
    after = settled(before, of_tenant(enabled=False)).objects
    assert served(after, "ServiceEntry") == ["shop:ops.admin.uds.dev"]
    assert of_kind(after, "VirtualService") == of_kind(before, "VirtualService")


def test_a_host_on_two_gateways_then_points_at_the_other():
    [spec] = specs("ServiceEntry", of_tenant(enabled=False), entry(), entry(gateway="passthrough"))
    assert spec["endpoints"][0]["address"].startswith("passthrough-")


@pytest.mark.parametrize(
    ("given", "port"),
    [
        ({"port": 8443}, {"name": "https", "number": 8443, "protocol": "HTTPS"}),
        ({"port": 80}, {"name": "http", "number": 80, "protocol": "HTTP"}),
        ({"port": 81, "protocol": "HTTP"}, {"name": "http", "number": 81, "protocol": "HTTP"}),
    ],
)
def test_a_gateway_can_set_their_port(given, port):
    assert specs("ServiceEntry", of_tenant(**given))[0]["ports"] == [port]


@pytest.mark.parametrize(
    ("given", "of_route", "of_service_entry"),
    [
        ([], None, None),
        (["."], [".", "istio-tenant-gateway"], ["."]),
        (["a", "*"], ["*"], ["*"]),
        (["shop", ".", "a"], [".", "a", "istio-tenant-gateway"], [".", "a"]),
    ],
)
def test_export_to_names_no_namespace_twice_and_never_hides_a_route_from_its_gateway(
    given, of_route, of_service_entry
):
    own = {"exportTo": {"virtualServices": given, "serviceEntries": given}}
    assert specs("VirtualService", own)[0].get("exportTo") == of_route
    assert specs("ServiceEntry", own)[0].get("exportTo") == of_service_entry
    assert settled([stored_package(entry())], own).findings == []


def ports(run):
    [made] = of_kind(run.objects, "ServiceEntry")
    return [(port["number"], port["protocol"]) for port in made["spec"]["ports"]]


SECURE, BOTH = [(443, "HTTPS")], [(443, "HTTPS"), (80, "HTTP")]


@pytest.mark.parametrize(
    ("around", "expected"),
    [
        ([gateway()], BOTH),
        ([gateway("tenant", "./*.uds.dev", tls={"httpsRedirect": True})], BOTH),
        ([gateway("tenant", "other.uds.dev")], SECURE),
        ([gateway(protocol="HTTPS", tls={"mode": "SIMPLE"})], SECURE),
        ([gateway(), service("istio-tenant-gateway", "tenant-ingressgateway", 443)], SECURE),
        ([], SECURE),
    ],
)
def test_port_80_is_listed_where_the_gateway_takes_plain_http_for_the_host(around, expected):
    assert ports(settled([stored_package(entry()), *map(stored, around)])) == expected


def test_files_that_hold_no_gateway_do_not_take_port_80_away():
    before = settled([stored_package(entry()), stored(gateway())]).objects
    assert ports(settled([each for each in before if each["kind"] != "Gateway"])) == BOTH


def test_a_port_that_a_sidecar_cannot_tell_by_name_is_named_and_left_out():
    with_ssh = gateway()
    ssh = {"name": "ssh", "number": 22, "protocol": "TCP"}
    with_ssh["spec"]["servers"].append({"hosts": ["app.uds.dev"], "port": ssh})
    run = settled([stored_package(entry()), stored(with_ssh)])
    assert ports(run) == BOTH
    assert "app.uds.dev on port 22 are reset" in run.message("ServiceEntryLacksPort")


@pytest.mark.parametrize(
    ("audience", "ambient", "is_warned"),
    [
        (["."], "other", True),
        (["."], "shop", False),
        ([".", "other"], "other", False),
        (["*"], "other", False),
        ([], "other", False),
    ],
)
def test_the_status_says_that_ztunnel_ignores_export_to(audience, ambient, is_warned):
    labels = {"istio.io/dataplane-mode": "ambient"}
    namespace = stored(manifest("v1", "Namespace", None, ambient, labels=labels))
    run = settled([stored_package(entry()), namespace], {"exportTo": {"serviceEntries": audience}})
    assert ("ztunnel ignores `exportTo`" in ready(run.objects)["message"]) == is_warned


def test_they_use_no_waypoint_while_the_namespace_has_policies():
    def label(objects):
        return of_kind(objects, "ServiceEntry")[0]["metadata"]["labels"].get(
            "istio.io/use-waypoint"
        )

    before = settled([stored_package(entry())]).objects
    closed = settled(before, {"policies": {"enabled": True}}).objects
    assert [label(before), label(closed), label(settled(closed).objects)] == [None, "none", None]
