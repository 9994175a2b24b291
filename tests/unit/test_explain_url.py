"""`meshhooks explain URL`, on files."""

import json
from collections import Counter
from copy import deepcopy

import pytest

from meshhooks.cli.commands import explain_url
from meshhooks.cli.commands.explain_url import report
from meshhooks.traffic.ingress import ISTIO, Ingress
from meshhooks.traffic.routes import Routing
from tests import urls
from tests.builders import entry, manifest, package, stored
from tests.mesh.gateway_api import on
from tests.urls import API, NEXT, http_route, to, virtual_service

HOST, HOME = "app.uds.dev", "istio-tenant-gateway"
ALL = {"allowedRoutes": {"namespaces": {"from": "All"}}}


def gateway(name="tenant", hosts=("*.uds.dev",), mode="SIMPLE", **plain):
    servers = [
        {"port": {"name": "http", "number": 80, "protocol": "HTTP"}, "hosts": [*hosts], **plain},
        {"port": {"name": "https", "number": 443, "protocol": "HTTPS"}, "hosts": [*hosts]},
    ]
    servers[1]["tls"] = {"mode": mode}
    spec = {"selector": {"app": name}, "servers": servers}
    return manifest(f"{ISTIO}/v1", "Gateway", f"istio-{name}-gateway", f"{name}-gateway", spec=spec)


def successor(**more):
    sealed = {"port": 443, "protocol": "TLS", "tls": {"mode": "Passthrough"}, **ALL}
    listeners = [
        {"name": "https", "hostname": "*.uds.dev", "port": 443, "protocol": "HTTPS", **ALL},
        {"name": "tls", "hostname": "*.pages.uds.dev", **sealed},
        {"name": "private", "port": 80, "protocol": "HTTP"},
    ]
    spec = {"gatewayClassName": "istio", "listeners": listeners, **more}
    return manifest(API, "Gateway", *NEXT, spec=spec)


PODS = manifest(
    "apps/v1",
    "Deployment",
    HOME,
    "gw",
    spec={"template": {"metadata": {"labels": {"app": "tenant"}}}},
)


def istio(*rules, name="web", host=HOST, **more):
    return virtual_service("shop", name, host, list(rules), **more)


def rule(service, kind="PathPrefix", value="/", **more):
    matches = [{"path": {"type": kind, "value": value}}]
    return {"matches": matches, "backendRefs": [{"name": service, "port": 80}], **more}


def ask(url, *objects):
    url = url if "://" in url else f"https://{HOST}{url}"
    [answer] = report(Routing(Ingress(objects)), url)["gateways"]
    return answer


def served(*question):
    answer = ask(*question)
    assert not answer["dependsOn"]
    return answer["backends"][0]["name"] if answer["backends"] else answer["status"]


@pytest.mark.parametrize(
    ("match", "taken", "passed"),
    [
        ({"uri": {"prefix": "/a"}}, "/ab", "/A"),
        ({"uri": {"exact": "/a"}, "ignoreUriCase": True}, "/A?x", "/a/"),
        ({"uri": {"regex": "(?:)(?i)/a[0-9]"}}, "/A1", "/a12"),
        ({"queryParams": {"v": {"exact": "2"}}}, "/?v=2&v=3", "/?v=3&v=2"),
        ({"port": 80}, f"http://{HOST}", "/"),
        ({"authority": {"exact": HOST}}, "/", "https://APP.uds.dev"),
    ],
)
def test_a_match(match, taken, passed):
    objects = gateway(), istio(to("yes", match=[match]), to("no"))
    assert (served(taken, *objects), served(passed, *objects)) == ("yes", "no")


def test_virtual_services_merge_by_age_with_catch_alls_last_and_hide_a_wildcard():
    under_a = {"match": [{"uri": {"prefix": "/a"}}]}
    old = stored(istio(to("old"), to("cut", **under_a), name="z"), created="2020-01-01T00:00:00Z")
    new = stored(istio(to("new", **under_a), to("last")), created="2021-01-01T00:00:00Z")
    assert [served(path, gateway(), new, old) for path in ("/a", "/b")] == ["new", "old"]
    wild = istio(to("wild"), name="wild", host="*.uds.dev")
    assert served("/b", gateway(), wild) == "wild"
    assert served("/b", gateway(), wild, istio(to("own", **under_a))) == 404
    assert ask("/", gateway(), istio(to("a")), istio(to("b"), name="b"))["dependsOn"]


def test_gateway_api_goes_by_precedence_and_segment():
    rules = [rule("all"), rule("regex", "RegularExpression", "/r"), rule("a", value="/a/")]
    objects = successor(), http_route("shop", "web", HOST, [*rules, rule("b", "Exact", "/a/b")])
    found = [served(path, *objects) for path in ("/r", "/a", "/ab", "/a/b", f"http://{HOST}")]
    assert found == ["all", "a", "all", "b", 404]


def test_admission():
    assert served("/", gateway(hosts=["other/*.uds.dev"]), istio(to("web"))) == 404
    assert served("/", gateway(), PODS, istio(to("web"), exportTo=["."])) == 404
    assert served("/", gateway(), PODS, istio(to("web"), exportTo=[HOME])) == "web"
    listeners = [{"name": "own", "hostname": HOST, "port": 443, "protocol": "HTTPS"}]
    spec = {"parentRef": {"namespace": NEXT[0], "name": NEXT[1]}, "listeners": listeners}
    own = manifest(API, "ListenerSet", "shop", "own", spec=spec)
    route = http_route("shop", "web", HOST, [rule("web")], kind="ListenerSet")
    route["spec"]["parentRefs"] = [{"kind": "ListenerSet", "name": "own"}]
    assert served("/", successor(), own, route) == 404
    assert served("/", successor(allowedListeners=ALL["allowedRoutes"]), own, route) == "web"


def test_redirects_and_rewrites():
    answer = ask(f"http://{HOST}/a?b", gateway(tls={"httpsRedirect": True}), istio(to("web")))
    assert (answer["status"], answer["location"]) == (301, f"https://{HOST}/a?b")
    answer = ask("/a?b", gateway(), istio({"redirect": {"uri": "/c", "port": 8443}}))
    assert answer["location"] == f"https://{HOST}:8443/c?b"
    moved = {"match": [{"uri": {"prefix": "/old"}}], "redirect": {"prefixRewrite": "/new"}}
    assert ask("/old/a?b", gateway(), istio(moved))["location"] == f"https://{HOST}/new/a?b"
    assert ask("/a?b", gateway(), istio(to("web", rewrite={"uri": "/c"})))["path"] == "/ca?b"
    rewrite = {"uriRegexRewrite": {"match": "(.*)", "rewrite": r"/c\1"}}
    assert ask("/a?b", gateway(), istio(to("web", rewrite=rewrite)))["path"] == "/c/a?b"


@pytest.mark.parametrize(
    ("first", "why"),
    [
        (to("x", match=[{"method": {"exact": "POST"}}]), "the method POST"),
        (to("x", match=[{"headers": {"x-canary": {}}}]), "the header x-canary"),
        ({"delegate": {"name": "inner"}}, "VirtualService shop/inner"),
        (to("x", match=[{"uri": {"regex": "/(a+)+b"}}]), "takes too long"),
        (to("x", match=[{"uri": {"regex": "/[[:alpha:]]+"}}]), "not judged"),
    ],
)
def test_it_names_what_it_depends_on(first, why):
    [doubt] = ask("/" + "a" * 60, gateway(), istio(first, to("web")))["dependsOn"]
    assert doubt["object"] == "VirtualService shop/web"
    assert why in doubt["why"]


def test_an_envoy_filter_or_an_unread_kind_leaves_it_undecided():
    patch = manifest(f"{ISTIO}/v1alpha3", "EnvoyFilter", HOME, "lua", spec={})
    assert ask("/", gateway(), patch)["dependsOn"][0]["object"] == f"EnvoyFilter {HOME}/lua"
    blind = Ingress([gateway()], is_cluster=True, unread=[(ISTIO, "VirtualService")])
    assert not report(Routing(blind), f"https://{HOST}")["decided"]


def test_exposures_carry_the_gateways_pods():
    [found] = Routing(Ingress([gateway(), PODS, istio(to("web"))])).exposures()
    assert (found.host, found.namespace, found.service, found.port) == (HOST, "shop", "web", 80)
    assert found.proxy[:2] == (HOME, (("app", "tenant"),))


def test_odd_objects_give_an_answer():
    _, routes, _ = urls.generate("shop")
    objects = [gateway(), successor(), *routes[4:6]]

    def places(value):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    for holder, key in [place for each in objects for place in places(each["spec"])]:
        kept = holder[key]
        for holder[key] in (None, [[]], 7):
            assert "gateways" in report(Routing(Ingress(objects)), "https://vs1.uds.dev/a?v=2")
        holder[key] = kept


@pytest.fixture
def explain(meshhooks, tmp_path):
    def run(url, objects, *options, **settings):
        files = tmp_path / "objects.json", tmp_path / "settings.json"
        files[0].write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        files[1].write_text(json.dumps({"packages": {"domain": "uds.dev", **settings}}))
        return meshhooks("explain", url, files[0], "--config", files[1], *options)

    return run


def test_a_package_alone_is_followed_from_its_gateways_name(explain):
    status, output, _ = explain(f"https://{HOST}/cart", [package(entry())])
    assert status == 0
    assert "Listener: not known" in output
    assert "Backend: Service shop/web:80" in output


def test_a_refused_package_is_named_where_nothing_serves_the_url(explain):
    _, output, errors = explain(f"https://{HOST}", [package(entry(port="many"))])
    assert "Nothing in what was read serves it" in output
    assert "Package shop/web" in errors


@pytest.mark.parametrize("url", ["ftp://a", "https://", "https://a:x", "http://[a"])
def test_a_bad_url_is_refused(explain, url):
    status, _, errors = explain(url, [])
    assert status == 2
    assert "write it like https://" in errors


def test_the_mesh_tests_urls_are_decided_and_packages_mean_the_same_on_both_apis(
    explain, monkeypatch
):
    packages, routes, asked = urls.generate("shop")
    gateways = gateway(), gateway("passthrough", mode="PASSTHROUGH"), successor(), PODS
    seen = []
    monkeypatch.setattr(explain_url, "report", lambda *given: seen.append(given) or report(*given))
    objects = deepcopy([*gateways, *packages, *map(stored, routes)])
    assert explain(asked[0][1], objects, **on("both")["packages"])[0] == 0

    decided, outcomes = set(), Counter()
    for name, url in asked:
        answers = {each["gateway"]["name"]: each for each in report(seen[0][0], url)["gateways"]}
        if not answers[name]["dependsOn"]:
            decided.add(url)
            outcomes[answers[name]["outcome"]] += 1
        if "//pkg" in url:
            keys = ("status", "location", "authority", "path")
            old, new = answers["tenant-gateway"], answers["next"]
            assert [old[key] for key in keys] == [new[key] for key in keys], url
            assert [e["name"] for e in old["backends"]] == [e["name"] for e in new["backends"]]
        if "sealed" in url:
            assert answers[name]["backends"][0]["port"] == 443
    assert len(decided) >= 100
    assert set(outcomes) == {"backends", "redirect", "response", "notFound"}
