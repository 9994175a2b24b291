"""`redirect.prefixRewrite` is written where it keeps its meaning, and never in another form."""

import pytest

from meshhooks.packages import HOOK
from meshhooks.protocol import operations
from tests.builders import entry, prefix
from tests.unit.harness import Run, edit, later, settled
from tests.unit.packages import stored_package
from tests.unit.scripted import Scripted

GATEWAY_API = {"gateways": {"tenant": {"api": "gateway-api"}}}


class Storing(Scripted):
    """Its dry run of a create gives the object back, less one field of each redirect."""

    def __init__(self, pruned):
        super().__init__()
        self.pruned = pruned

    def dry_run(self, operation, seconds):
        item = operations.created(operation) or {}
        http = [
            rule | {"redirect": {k: v for k, v in rule["redirect"].items() if k != self.pruned}}
            for rule in item.get("spec", {}).get("http", ())
            if "redirect" in rule
        ]
        return item | {"spec": {"http": http}}


def moved(http, **redirect):
    return entry(advancedHTTP=http | {"redirect": {"prefixRewrite": "/new/", **redirect}})


def hosts(run, kind):
    return [host for item in run.created(kind) for host in item["spec"]["hosts"]]


def test_a_crd_that_prunes_it_costs_only_that_host():
    wanted = stored_package(moved(prefix("/old/")), entry("other"))
    run = Run(HOOK, [wanted], cluster=Storing(pruned="prefixRewrite"))
    assert hosts(run, "VirtualService") == hosts(run, "ServiceEntry") == ["other.uds.dev"]
    assert "app.uds.dev" in run.message("WriteRefused")
    assert "upgraded to 1.31" in run.message("WriteRefused")

    run = Run(HOOK, [wanted], cluster=Storing(pruned=None))
    assert hosts(run, "VirtualService") == ["app.uds.dev", "other.uds.dev"]


def test_a_route_that_a_stale_watch_shows_pruned_is_changed_by_each_try():
    wanted, route, service_entry = settled(HOOK, [stored_package(moved({}))]).objects
    stale = [wanted, edit(route, {"spec": {"http": [{"redirect": {}}]}}), service_entry]
    first, second = (Run(HOOK, stale, now=later(n)).steps[0].writes for n in (0, 60))
    assert first != second
    assert Run(HOOK, [wanted, route, service_entry], now=later(60)).steps == []


@pytest.mark.parametrize(
    ("given", "port"),
    [
        ({}, {"derivePort": "FROM_PROTOCOL_DEFAULT"}),
        ({"derivePort": "FROM_REQUEST_PORT"}, {"derivePort": "FROM_REQUEST_PORT"}),
        ({"port": 8443}, {"port": 8443}),
    ],
)
def test_its_host_gets_both_objects_and_keeps_the_port_that_it_asks_for(given, port):
    _, route, service_entry = settled(HOOK, [stored_package(moved({}, **given))]).objects
    assert route["spec"]["http"] == [{"redirect": {"prefixRewrite": "/new/", **port}}]
    assert service_entry["kind"] == "ServiceEntry"


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        (moved({}, uri="/a"), "has both uri and prefixRewrite"),
        (moved({}, prefixRewrite="/a\n"), "has a line break"),
        (moved({}, prefixRewrite=""), "leads nowhere"),
        (moved({"match": [{"uri": {"exact": "/a"}}]}), "match[0].uri must be a prefix"),
        (moved({"match": [{"uri": {"regex": "/a"}}]}), "match[0].uri must be a prefix"),
    ],
)
def test_what_istiod_or_envoy_would_refuse_is_invalid(wrong, words):
    assert words in Run(HOOK, [stored_package(wrong)]).message("InvalidPackage")


def test_gateway_api_replaces_the_prefix_of_a_whole_host():
    [route] = Run(HOOK, [stored_package(moved({}))], GATEWAY_API).created("HTTPRoute")
    [rule] = route["spec"]["rules"]
    assert rule["matches"] == [{"path": {"type": "PathPrefix", "value": "/"}}]
    path = {"type": "ReplacePrefixMatch", "replacePrefixMatch": "/new/"}
    assert rule["filters"][0]["requestRedirect"]["path"] == path


@pytest.mark.parametrize(
    "entries",
    [
        [moved(prefix("/old/"))],
        [moved({}), entry(advancedHTTP=prefix("/api"))],
        [moved({}, prefixRewrite="/new")],
        [moved({"match": [{"method": {"exact": each}} for each in ("GET", "PUT")]})],
    ],
)
def test_gateway_api_gets_no_route_that_would_redirect_elsewhere(entries):
    run = Run(HOOK, [stored_package(*entries)], GATEWAY_API)
    assert "expose[0].advancedHTTP.redirect.prefixRewrite" in run.message("NotExpressible")
    assert run.created("HTTPRoute") == []
