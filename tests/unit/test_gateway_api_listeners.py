"""Which listeners a route joins, and who else can have its host there."""

import pytest

from meshhooks import clock
from meshhooks.engine import flow
from meshhooks.packages import HOOK
from meshhooks.packages.doctor import of_istiod
from meshhooks.protocol.context import Snapshots
from tests.builders import NOW, entry, manifest
from tests.unit.harness import Run, edit
from tests.unit.packages import of_kind, ready, settled, stored_package

API = "gateway.networking.k8s.io/v1"
PLACE = {"namespace": "edge", "name": "public"}
WEB = stored_package(entry())


def on(**more):
    parent = PLACE | {key: more.pop(key) for key in ("listener",) if key in more}
    return {"gateways": {"tenant": {"api": "gateway-api", "kubernetesGateway": parent, **more}}}


def listener(name, port=443, hostname="*.uds.dev", admits="All", **more):
    protocol = "HTTP" if port == 80 else "HTTPS"
    allowed = {"namespaces": {"from": admits}}
    fields = {"name": name, "port": port, "hostname": hostname, "protocol": protocol}
    return fields | {"allowedRoutes": allowed} | more


HTTP, HTTPS = listener("http", 80), listener("https")


def public(*listeners, **spec):
    return manifest(API, "Gateway", "edge", "public", spec={"listeners": list(listeners), **spec})


def joined(run):
    [route] = of_kind(run.objects, "HTTPRoute", "shop")
    return [each.get("sectionName") for each in route["spec"]["parentRefs"]]


@pytest.mark.parametrize(
    ("listeners", "names"),
    [
        ([HTTP, HTTPS], ["https"]),
        ([HTTP], [None]),
        ([HTTP, listener("other", hostname="*.example.com")], [None]),
        ([HTTP, listener("closed", admits="Same")], ["closed"]),
        (
            [HTTPS, listener("exact", hostname="app.uds.dev"), listener("any", hostname="")],
            ["exact"],
        ),
        ([HTTP, HTTPS, listener("second", 8443)], ["https", "second"]),
    ],
)
def test_with_no_listener_named_a_route_joins_those_with_tls_alone(listeners, names):
    assert joined(settled([WEB, public(*listeners)], on())) == names


def test_a_route_on_every_listener_is_narrowed_and_a_typo_does_not_widen_it_again():
    web, gateway, *children = settled([WEB, public(HTTP)], on()).objects
    web, gateway, *children = settled([web, public(HTTP, HTTPS), *children], on()).objects
    mistyped = edit(gateway, {"spec": {"listeners": [HTTP, HTTPS | {"hostname": "*.usd.dev"}]}})
    assert joined(settled([web, mistyped, *children], on())) == ["https"]
    assert joined(settled([web, *children], on())) == ["https"]


@pytest.mark.parametrize("own", [on(), on(listener="https")], ids=["none named", "one named"])
@pytest.mark.parametrize(
    ("section", "conflicts"),
    [({"port": 80}, False), ({"sectionName": "http"}, False), ({"port": 443}, True), ({}, True)],
)
def test_only_a_route_on_our_listener_holds_the_host(own, section, conflicts):
    spec = {"parentRefs": [PLACE | section], "hostnames": ["app.uds.dev"]}
    theirs = manifest(API, "HTTPRoute", "edge", "theirs", spec=spec)
    run = settled([WEB, public(HTTP, HTTPS), theirs], own)
    assert ("HostConflict" in run.reasons) == conflicts


def listener_set(*listeners, accepted=None):
    made = manifest(API, "ListenerSet", "farm", "barn", spec={"parentRef": PLACE})
    status = {"conditions": [{"type": "Accepted", "status": accepted}]} if accepted else {}
    return edit(made, {"spec": {"listeners": list(listeners)}, "status": status})


EXACT = listener("exact", hostname="app.uds.dev")
OPEN = public(HTTPS, allowedListeners={"namespaces": {"from": "All"}})


@pytest.mark.parametrize(
    ("objects", "is_taken"),
    [
        ([OPEN, listener_set(EXACT)], True),
        ([public(HTTPS, EXACT)], True),
        ([public(HTTPS), listener_set(EXACT, accepted="True")], True),
        ([public(HTTPS), listener_set(EXACT)], False),
        ([OPEN, listener_set(EXACT, accepted="False")], False),
        ([OPEN, listener_set(EXACT | {"port": 8443})], False),
        ([OPEN, listener_set(HTTPS, listener("other", hostname="other.uds.dev"))], False),
    ],
)
def test_a_more_specific_listener_takes_the_host(objects, is_taken):
    run = settled([WEB, *objects], on(listener="https"))
    assert ready(run.objects)["reason"] == ("HostConflict" if is_taken else "Exposed")
    assert len(of_kind(run.objects, "HTTPRoute")) == (not is_taken)


def test_a_route_that_such_a_listener_outranks_stays_and_is_not_called_resolved():
    before = settled([WEB, OPEN], on()).objects
    run = settled([*before, listener_set(EXACT)], on())
    assert run.objects[2:-1] == before[2:]
    assert run.reasons == ["HostConflict", "HostNotAdmitted"]


@pytest.mark.parametrize(
    ("only", "reason"),
    [
        (HTTPS, "AwaitingGateway"),
        (listener("https", admits="Selector"), "AwaitingGateway"),
        (HTTPS | {"allowedRoutes": {}}, "HostNotAdmitted"),
        (HTTPS | {"hostname": "*.example.com"}, "HostNotAdmitted"),
        (HTTPS | {"protocol": "TLS"}, "HostNotAdmitted"),
        (HTTPS | {"name": "another"}, "HostNotAdmitted"),
        (edit(HTTPS, {"allowedRoutes": {"kinds": [{"kind": "GRPCRoute"}]}}), "HostNotAdmitted"),
    ],
)
def test_a_listener_that_cannot_admit_the_route_shows_with_no_cluster(only, reason):
    assert settled([WEB, public(only)], on(listener="https")).reasons == [reason]


@pytest.mark.parametrize("passthrough", [False, True])
def test_only_a_passthrough_gateway_needs_tlsroute(passthrough):
    own = on(passthrough=passthrough)
    results = Run(HOOK, [WEB], own).results
    results.pop("tlsroutes", None)
    run = flow.run(HOOK, Snapshots(results), HOOK.settings({"packages": own}), clock.now(NOW))
    reasons = [each.reason for each in run.reports[0].findings]
    assert reasons == ["GatewayApiMissing" if passthrough else "AwaitingGateway"]


@pytest.mark.parametrize(
    ("version", "passes_through", "words"),
    [
        ((1, 26, 8), False, "waits for TLSRoute v1alpha2"),
        ((1, 29, 1), False, "waits for TLSRoute v1alpha2"),
        ((1, 29, 2), False, ""),
        ((1, 28, 6), True, "ignores TLSRoutes"),
        ((1, 30, 0), True, ""),
    ],
)
def test_doctor_says_which_istiod_the_newer_crds_break(version, passes_through, words):
    lines = list(of_istiod("a/b", version, is_v1_alone=True, passes_through=passes_through))
    assert [words in text for _, text in lines] == [True] * bool(words)
    assert list(of_istiod("a/b", version, is_v1_alone=False, passes_through=False)) == []
