"""Each routing feature of a Package carries a request through the real Envoy."""

import json

import pytest

from tests.builders import entry, package, prefix, virtual_service
from tests.e2e.kube import eventually
from tests.mesh.istiod import istioctl
from tests.mesh.pods import backends, client


def rule(host, service="web", **advanced):
    return entry(host, service=service, selector=None, advancedHTTP=advanced or None)


def answer(host, **advanced):
    return entry(host, service=None, port=None, selector=None, advancedHTTP=advanced)


HEADER_EDITS = {
    "request": {"set": {"x-set": "new"}, "add": {"x-add": "new"}, "remove": ["x-remove"]},
    "response": {"set": {"x-frame-options": "DENY"}, "remove": ["content-type"]},
}
CORS = {
    "allowOrigins": [{"exact": "https://app.uds.dev"}],
    "allowMethods": ["PUT"],
    "maxAge": "1m",
}
ENTRIES = [
    rule("app"),
    rule(".", "api"),
    rule("*.pages", "api"),
    rule("home.pages"),
    entry("vault", gateway="passthrough", service="api", port=443, selector=None),
    rule("order"),
    rule("order", "web", **prefix("/api/old")),
    rule("order", "api", **prefix("/api")),
    rule("match", "api", match=[{"uri": {"exact": "/exact"}}, {"uri": {"regex": "/id/[0-9]+"}}]),
    rule("match", "api", match=[{"uri": {"prefix": "/docs"}, "ignoreUriCase": True}]),
    rule("match", "api", match=[{"method": {"exact": "DELETE"}}]),
    rule("match", "api", match=[{"queryParams": {"beta": {"exact": "1"}}}]),
    rule("match"),
    answer("moved", redirect={"authority": "app.uds.dev", "uri": "/new", "redirectCode": 308}),
    rule("rewrite", rewrite={"uri": "/v2/", "authority": "inner.uds.dev"}, **prefix("/v1/")),
    rule("rewrite", rewrite={"uriRegexRewrite": {"match": "^/u/(.+)$", "rewrite": r"/users/\1"}}),
    rule("headers", headers=HEADER_EDITS),
    answer("closed", directResponse={"status": 403, "body": {"string": "Closed today."}}),
    rule("cors", corsPolicy=CORS),
    rule("slow", timeout="1s"),
    rule("flaky", retries={"attempts": 2, "retryOn": "5xx"}),
]


@pytest.fixture(scope="module", autouse=True)
def _routes(kube, shared_ns, publish):
    backends(kube, shared_ns, "web", "api")
    publish(package(*ENTRIES, namespace=shared_ns))


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_host_reaches_its_service(tenant, scheme):
    echo = tenant.request(f"{scheme}://app.uds.dev/cart?item=1").echo

    assert echo["service"] == "web"
    assert echo["host"] == "app.uds.dev"
    assert echo["path"] == "/cart?item=1"
    assert echo["headers"]["x-forwarded-proto"] == scheme


def test_a_host_that_no_package_has_is_not_found(tenant):
    assert tenant.request("https://nobody.uds.dev").status == 404


def test_passthrough_leaves_tls_to_the_backend(passthrough):
    echo = passthrough.request("https://vault.uds.dev").echo

    assert echo["service"] == "api"
    assert echo["sni"] == "vault.uds.dev"
    assert "x-forwarded-proto" not in echo["headers"]


def test_a_host_is_served_only_on_its_own_gateway(tenant, passthrough):
    assert tenant.request("https://vault.uds.dev").status == 404
    with pytest.raises(OSError, match=r"EOF|reset"):
        passthrough.request("https://app.uds.dev")


def test_a_dot_is_the_root_host(tenant):
    assert tenant.request("https://uds.dev").echo["service"] == "api"


def test_a_wildcard_takes_the_hosts_that_have_no_route_of_their_own(tenant):
    assert tenant.request("https://any.pages.uds.dev").echo["service"] == "api"
    assert tenant.request("https://home.pages.uds.dev").echo["service"] == "web"
    assert tenant.request("https://pages.uds.dev").status == 404


def test_rules_keep_their_order_and_the_catch_all_goes_last(tenant):
    assert tenant.request("https://order.uds.dev/api/old").echo["service"] == "web"
    assert tenant.request("https://order.uds.dev/api/new").echo["service"] == "api"
    assert tenant.request("https://order.uds.dev/other").echo["service"] == "web"


@pytest.mark.parametrize(
    ("method", "path", "service"),
    [
        ("GET", "/exact", "api"),
        ("GET", "/exact/more", "web"),
        ("GET", "/id/42", "api"),
        ("GET", "/id/me", "web"),
        ("GET", "/DOCS/start", "api"),
        ("DELETE", "/", "api"),
        ("POST", "/", "web"),
        ("GET", "/?beta=1", "api"),
        ("GET", "/?beta=2", "web"),
    ],
)
def test_a_match_chooses_the_service(tenant, method, path, service):
    assert tenant.request(f"https://match.uds.dev{path}", method).echo["service"] == service


def test_a_redirect_needs_no_backend(tenant):
    reply = tenant.request("https://moved.uds.dev/old")

    assert reply.status == 308
    assert reply.headers["location"] == "https://app.uds.dev/new"


def test_a_rewrite_changes_the_prefix_and_the_host(tenant):
    echo = tenant.request("https://rewrite.uds.dev/v1/cart").echo

    assert echo["path"] == "/v2/cart"
    assert echo["host"] == "inner.uds.dev"


def test_a_rewrite_by_regex_keeps_its_group(tenant):
    assert tenant.request("https://rewrite.uds.dev/u/ann").echo["path"] == "/users/ann"


def test_headers_are_edited_both_ways(tenant):
    sent = {"x-set": "old", "x-add": "old", "x-remove": "old"}
    reply = tenant.request("https://headers.uds.dev", headers=sent)

    assert reply.echo["headers"]["x-set"] == "new"
    assert reply.echo["headers"]["x-add"] == "old,new"
    assert "x-remove" not in reply.echo["headers"]
    assert reply.headers["x-frame-options"] == "DENY"
    assert "content-type" not in reply.headers


def test_a_direct_response_comes_from_the_gateway(tenant):
    reply = tenant.request("https://closed.uds.dev")

    assert reply.status == 403
    assert reply.body == "Closed today."


def test_cors_admits_the_listed_origin_alone(tenant):
    def preflight(origin):
        asked = {"origin": origin, "access-control-request-method": "PUT"}
        return tenant.request("https://cors.uds.dev", "OPTIONS", asked).headers

    admitted = preflight("https://app.uds.dev")

    assert admitted["access-control-allow-origin"] == "https://app.uds.dev"
    assert admitted["access-control-allow-methods"] == "PUT"
    assert admitted["access-control-max-age"] == "60"
    assert "access-control-allow-origin" not in preflight("https://other.uds.dev")


def test_a_timeout_ends_a_slow_request(tenant):
    assert tenant.request("https://slow.uds.dev/?delay=2s").status == 504
    assert tenant.request("https://app.uds.dev/?delay=2s").status == 200


def test_retries_hide_as_many_failures_as_they_allow(tenant):
    assert tenant.request("https://flaky.uds.dev/?fail=2").status == 200
    assert tenant.request("https://flaky.uds.dev/?fail=3").status == 500
    assert tenant.request("https://app.uds.dev/?fail=1").status == 500


def test_a_sidecar_keeps_a_call_to_the_public_name_in_the_cluster(kube, ns):
    """DNS gives public names an address where nothing answers."""
    meshed = client(kube, ns, "meshed", sidecar=True)
    plain = client(kube, ns, "plain")

    assert eventually(lambda: meshed.request("https://app.uds.dev").echo)["service"] == "web"
    assert meshed.request("https://vault.uds.dev").echo["sni"] == "vault.uds.dev"
    assert meshed.request("https://nobody.uds.dev", timeout=2).status == 0
    assert plain.request("https://app.uds.dev", timeout=2).status == 0


def test_istioctl_finds_nothing_in_what_we_generate(kube, shared_ns, ns):
    # A route to no Service, which shows that the analysis sees routes.
    kube.create(virtual_service(ns, "broken", "broken.uds.dev"))

    done = istioctl("analyze", "--all-namespaces", "--output=json")

    assert done.stdout, done.stderr
    findings = json.loads(done.stdout)
    assert f"VirtualService {ns}/broken" in [each["origin"] for each in findings]
    assert [each for each in findings if f" {shared_ns}/" in each["origin"]] == []
