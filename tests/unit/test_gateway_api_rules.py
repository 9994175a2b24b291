"""An HTTPRoute sends each request where the VirtualService would, or is not written."""

import re
from urllib.parse import parse_qs

import pytest

from meshhooks.packages import HOOK
from tests import overlapping
from tests.builders import entry
from tests.unit.harness import Run
from tests.unit.packages import stored_package

BOTH = {"gateways": {"tenant": {"api": "both"}, "passthrough": {"api": "both"}}}


def run(*entries, more=()):
    return Run(HOOK, [stored_package(*entries), *more], BOTH)


def rules_of(*entries):
    [route] = run(*entries).created("HTTPRoute")
    return route["spec"]["rules"]


def matching(*matches, **http):
    return entry(advancedHTTP={"match": list(matches), **http})


def fits(comparison, text):
    if text is None:
        return False
    if "regex" in comparison:
        return bool(re.fullmatch(comparison["regex"].replace("(?:)", ""), text))
    return (
        text == comparison["exact"]
        if "exact" in comparison
        else text.startswith(comparison.get("prefix", ""))
    )


def takes(match, method, target, headers):
    """As Envoy reads a VirtualService's match."""
    path, _, query = target.partition("?")
    parameters = {name: values[0] for name, values in parse_qs(query, True).items()}
    uri = match.get("uri", {})
    if match.get("ignoreUriCase") and "regex" not in uri:
        path = path.lower()
    return (
        fits(uri, path)
        and fits(match.get("method", {}), method)
        and all(fits(each, headers.get(name)) for name, each in match.get("headers", {}).items())
        and all(fits(c, parameters.get(name)) for name, c in match.get("queryParams", {}).items())
    )


def as_istio_sorts(rules):
    """Each match in a VirtualService's words, with its rule's number."""
    words = {"Exact": "exact", "PathPrefix": "prefix", "RegularExpression": "regex"}
    found = []
    for rule in rules:
        number = rule["filters"][0]["responseHeaderModifier"]["set"][0]["value"]
        for each in rule["matches"]:
            kind, value = each["path"]["type"], each["path"]["value"]
            match = {"uri": {words[kind]: value}}
            match |= {"method": {"exact": each["method"]}} if "method" in each else {}
            for field in ("headers", "queryParams"):
                match[field] = {
                    c["name"]: {words[c["type"]]: c["value"]} for c in each.get(field, ())
                }
            counts = "method" in each, len(match["headers"]), len(match["queryParams"])
            found.append(((-list(words).index(kind), len(value), *counts), match, number))
    return [each[1:] for each in sorted(found, key=lambda each: each[0], reverse=True)]


def test_seeded_hosts_send_each_request_to_the_same_rule():
    packages = [stored_package(*overlapping.entries(f"h{n}", n), name=f"p{n}") for n in range(300)]
    made = Run(HOOK, packages, BOTH)
    routes = {
        each["spec"]["hostnames"][0]: each["spec"]["rules"] for each in made.created("HTTPRoute")
    }
    assert len(routes) == 300
    for service in made.created("VirtualService"):
        written = [
            (match, rule["headers"]["response"]["set"]["x-rule"])
            for rule in service["spec"]["http"]
            for match in rule["match"]
        ]
        translated = as_istio_sorts(routes[service["spec"]["hosts"][0]])
        for request in overlapping.REQUESTS:
            first, second = (
                next((number for match, number in listed if takes(match, *request)), None)
                for listed in (written, translated)
            )
            assert first == second, (service["spec"]["hosts"], request)


def test_a_plain_host_has_every_default_written_out():
    [route] = run(entry()).created("HTTPRoute")
    parent = {"group": "gateway.networking.k8s.io", "kind": "Gateway"}
    backend = {"group": "", "kind": "Service", "name": "web", "port": 80, "weight": 1}
    assert route["spec"] == {
        "parentRefs": [{**parent, "namespace": "istio-tenant-gateway", "name": "tenant-gateway"}],
        "hostnames": ["app.uds.dev"],
        "rules": [
            {"matches": [{"path": {"type": "PathPrefix", "value": "/"}}], "backendRefs": [backend]}
        ],
    }


def paths(*entries):
    return [match["path"]["value"] for rule in rules_of(*entries) for match in rule["matches"]]


def test_the_plain_form_is_used_only_where_it_is_exact():
    exact, on_post = matching({"uri": {"exact": "/a"}}), matching({"method": {"exact": "POST"}})
    assert paths(exact, on_post, entry()) == ["/a", "/", "/"]
    assert paths(on_post, exact, entry()) == ["(?:)(?:).*", "(?:)/a", ".*"]
    assert paths(matching({"uri": {"prefix": "/admin"}}), entry()) == ["/admin.*", ".*"]
    assert paths(matching({"uri": {"exact": "/a b.c"}})) == ["/a b\\.c"]


@pytest.mark.parametrize(
    ("http", "expected"),
    [
        ({"timeout": "1.5s"}, {"timeouts": {"request": "1s500ms"}}),
        ({"timeout": "90m2000us"}, {"timeouts": {"request": "1h30m2ms"}}),
        (
            {"redirect": {"authority": "a.example:8443"}},
            {"requestRedirect": {"statusCode": 301, "hostname": "a.example", "port": 8443}},
        ),
        (
            {"corsPolicy": {"allowOrigins": [{"regex": ".*"}, {"exact": "https://a.example"}]}},
            {"cors": {"maxAge": 5, "allowOrigins": ["*"]}},
        ),
    ],
)
def test_each_field_is_carried_over(http, expected):
    [rule] = rules_of(entry(advancedHTTP=http))
    assert expected.items() <= {**rule, **rule.get("filters", [{}])[0]}.items()


@pytest.mark.parametrize(
    ("http", "field"),
    [
        ({"retries": {"attempts": 0}}, "retries"),
        ({"match": [{"withoutHeaders": {"a": {}}}]}, "match[0].withoutHeaders"),
        ({"match": [{}, {"method": {"regex": "GET|PUT"}}]}, "match[1].method"),
        ({"match": [{"headers": {":authority": {"exact": "a"}}}]}, "match[0].headers"),
        ({"match": [{"queryParams": {f"q{n}": {} for n in range(17)}}]}, "match[0].queryParams"),
        ({"match": [{"uri": {"prefix": "/" + "a" * 1024}}]}, "match"),
        ({"rewrite": {"uri": "/app/"}}, "rewrite.uri"),
        ({"match": [{"uri": {"prefix": "/a"}}], "rewrite": {"uri": "/b"}}, "rewrite.uri"),
        ({"match": [{"uri": {"exact": "/a"}}], "rewrite": {"uri": "/\\1"}}, "rewrite.uri"),
        (
            {"rewrite": {"uriRegexRewrite": {"match": "a", "rewrite": "b"}}},
            "rewrite.uriRegexRewrite",
        ),
        ({"rewrite": {"authority": "a.example:80"}}, "rewrite.authority"),
        (
            {"redirect": {"scheme": "https", "derivePort": "FROM_REQUEST_PORT"}},
            "redirect.derivePort",
        ),
        ({"headers": {"request": {"set": {"a": ""}}}}, "headers.request.set"),
        ({"corsPolicy": {"allowOrigins": [{"prefix": "https://"}]}}, "corsPolicy.allowOrigins"),
        ({"corsPolicy": {"unmatchedPreflights": "FORWARD"}}, "corsPolicy.unmatchedPreflights"),
    ],
)
def test_what_cannot_be_expressed_withholds_that_host_and_names_the_field(http, field):
    made = run(entry("other"), entry(advancedHTTP=http))
    assert f"spec.network.expose[1].advancedHTTP.{field} " in made.message("NotExpressible")
    assert [each["spec"]["hostnames"] for each in made.created("HTTPRoute")] == [["other.uds.dev"]]
    assert len(made.created("VirtualService")) == 2


def test_a_direct_response_and_a_host_that_is_too_large_are_withheld():
    blocked = {"host": "app", "advancedHTTP": {"directResponse": {"status": 403}}}
    many = [matching({"uri": {"exact": f"/{n}"}}) for n in range(17)]
    assert "advancedHTTP.directResponse" in run(blocked).message("NotExpressible")
    assert "16 entries" in run(*many).message("NotExpressible")
    assert len(rules_of(*many[:16])) == 16


def test_cors_warns_until_its_one_difference_is_accepted():
    cors = {"allowOrigin": ["https://a.example"]}
    assert "PreflightsNotForwarded" in run(entry(advancedHTTP={"corsPolicy": cors})).reasons
    accepted = {"corsPolicy": {**cors, "unmatchedPreflights": "IGNORE"}}
    assert "PreflightsNotForwarded" not in run(entry(advancedHTTP=accepted)).reasons


SPLIT = [{"service": "old", "port": 80, "weight": 90}, {"service": "new", "port": 81, "weight": 10}]


@pytest.mark.parametrize(
    ("gateway", "kind"), [("tenant", "HTTPRoute"), ("passthrough", "TLSRoute")]
)
def test_backends_are_weighted_under_both_apis(gateway, kind):
    made = run({"host": "app", "gateway": gateway, "backends": SPLIT})
    [route], [service] = made.created(kind), made.created("VirtualService")
    references = route["spec"]["rules"][0]["backendRefs"]
    assert [(each["name"], each["port"], each["weight"]) for each in references] == [
        ("old", 80, 90),
        ("new", 81, 10),
    ]
    assert [
        each["weight"] for each in service["spec"].get("tls", service["spec"]["http"])[0]["route"]
    ] == [90, 10]
    assert "NotHandled" not in made.reasons


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"backends": []}, "must not be empty"),
        ({"backends": [{"service": "a"}]}, "needs `port`"),
        ({"backends": [{"service": "a", "port": 1, "wieght": 1}]}, "did you mean `weight`"),
        ({"backends": [SPLIT[0], {"service": "a", "port": 1}]}, "a weight for each"),
        ({"backends": [{"service": "a", "port": 1, "weight": 0}]}, "above 0"),
        ({"backends": [{"service": "a", "port": 1, "weight": -1}]}, "at least 0"),
        ({"backends": SPLIT, "port": 80}, "give each backend its own"),
    ],
)
def test_backends_that_are_unclear_are_refused(fields, message):
    assert message in run({"host": "app", **fields}).message("InvalidPackage")


def test_a_service_beside_backends_keeps_its_route_and_the_backends_are_named():
    made = run(entry(backends=SPLIT))
    assert (
        made.created("VirtualService")[0]["spec"]
        == run(entry()).created("VirtualService")[0]["spec"]
    )
    assert "network.expose[0].backends" in made.message("NotHandled")
