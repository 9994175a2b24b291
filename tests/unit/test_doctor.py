"""What `doctor` makes of a cluster's Gateways and of its Package CRD."""

import pytest

from meshhooks.engine import settings
from meshhooks.packages import HOOK
from meshhooks.packages.doctor import missing_gateways, proposed_gateways, pruned_from_match
from tests.builders import manifest
from tests.settings import section_of

PODS = {"istio": "ingress"}
KEEP = {"x-kubernetes-preserve-unknown-fields": True}


def listing(**gateways):
    return section_of({"packages": {"gateways": gateways}}, "packages")


def server(*hosts, protocol="HTTPS", tls="SIMPLE"):
    return {"hosts": list(hosts), "port": 443, "protocol": protocol, "tls": tls}


def gateway(path, *servers):
    namespace, name = path.split("/")
    return {"namespace": namespace, "name": name, "servers": list(servers), "selector": PODS}


def service(name, selector, namespace="edge", **spec):
    return manifest("v1", "Service", namespace, name, spec={"selector": selector, **spec})


def entry_for(*servers, services=()):
    return proposed_gateways(listing(), [gateway("edge/main", *servers)], services)["main"]


def test_a_listed_gateway_that_is_not_there_is_named():
    given = listing(here={"namespace": "edge", "name": "main"}, gone={})
    missing = missing_gateways(given, [gateway("edge/main")])
    assert missing == {"gone": "istio-gone-gateway/gone-gateway"}


def test_nothing_is_proposed_for_a_gateway_that_a_name_leads_to_or_that_takes_no_routes():
    found = [
        gateway("edge/main"),
        gateway("istio-tenant-gateway/tenant-gateway"),
        gateway("edge/east-west", server("*.local", protocol="TLS", tls="AUTO_PASSTHROUGH")),
    ]
    given = listing(public={"namespace": "edge", "name": "main"})
    assert proposed_gateways(given, found, []) == {}


def test_a_proposal_takes_no_name_that_is_in_use():
    paths = [
        "istio-tenant-gateway/tenant-gateway",
        "a/tenant",
        "a/tenant-gateway",
        "a/x.y",
        "b/own",
    ]
    block = proposed_gateways(listing(own={}), [gateway(path) for path in paths], [])
    assert list(block) == ["a-tenant", "tenant-2", "x-y", "b-own"]


def test_the_proposal_once_pasted_leaves_nothing_to_say():
    found = [gateway("a/" + "n" * 60), gateway("b/" + "n" * 60), gateway("a/1", server("*"))]
    block = proposed_gateways(listing(), found, [])
    assert settings.checked({"packages": {"gateways": block}}, "the block", [HOOK])
    assert max(map(len, block)) == 48
    assert proposed_gateways(listing(**block), found, []) == {}
    assert missing_gateways(listing(**block), found) == {}


@pytest.mark.parametrize(
    ("hosts", "domain"),
    [
        (["shop/*.a.example"], "a.example"),
        (["x.b.example", "y.b.example", "*.a.example"], "a.example"),
        (["x.c.example", "x.b.example", "y.b.example"], "b.example"),
        (["a.example"], "a.example"),
        (["*", "*/*"], None),
        (["*.not a domain"], None),
    ],
)
def test_the_domain_comes_from_the_hosts(hosts, domain):
    assert entry_for(server(*hosts)).get("domain") == domain


@pytest.mark.parametrize(
    ("servers", "passthrough"),
    [
        ([server(tls="PASSTHROUGH"), server(protocol="HTTP", tls="")], True),
        ([server(tls="PASSTHROUGH"), server()], False),
        ([server(protocol="HTTP", tls="PASSTHROUGH")], False),
    ],
)
def test_it_is_passthrough_if_it_ends_no_tls(servers, passthrough):
    assert entry_for(*servers)["passthrough"] is passthrough


def test_the_service_is_found_by_the_selector():
    strangers = [service("a", {"app": "web"}), service("b", None), service("c", PODS, "elsewhere")]
    metrics = service("metrics", PODS)
    public = service("public", {**PODS, "app": "edge"}, type="LoadBalancer")
    assert "service" not in entry_for(services=strangers)
    assert entry_for(services=[*strangers, metrics])["service"] == "metrics"
    assert entry_for(services=[metrics, public])["service"] == "public"


def having(**properties):
    return {"type": "object", "properties": properties}


def crd_with(entry):
    schema = having(spec={**having(network=having(expose={"items": entry})), **KEEP})
    version = {"name": "v1alpha1", "schema": {"openAPIV3Schema": schema}}
    return {"spec": {"group": "uds.dev", "versions": [version]}}


def matching(match, advanced_match=None):
    return having(match=match, advancedHTTP=having(match=advanced_match or match))


URI_ONLY = {"items": having(uri=KEEP)}
WITH_HEADERS = {"items": having(headers=KEEP, withoutHeaders=KEEP)}


@pytest.mark.parametrize(
    ("entry", "pruned"),
    [
        (matching(URI_ONLY), ["headers", "withoutHeaders"]),
        (matching(WITH_HEADERS, URI_ONLY), ["headers", "withoutHeaders"]),
        (matching({"items": having(headers=KEEP)}), ["withoutHeaders"]),
        (matching(WITH_HEADERS), []),
        (matching({"items": {**having(uri=KEEP), **KEEP}}), []),
        (matching({**URI_ONLY, **KEEP}), []),
        ({**matching(URI_ONLY), **KEEP}, ["headers", "withoutHeaders"]),
        (KEEP, []),
    ],
)
def test_what_a_crd_prunes_from_a_match(entry, pruned):
    assert pruned_from_match(crd_with(entry)) == pruned


def test_where_only_listed_gateways_count_a_conventional_one_is_proposed_too():
    given = {**listing(), "listedGatewaysOnly": True}
    found = [gateway("istio-tenant-gateway/tenant-gateway")]
    assert list(proposed_gateways(given, found, [])) == ["tenant"]
