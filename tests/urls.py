"""Seeded Packages and hand-written routes on both APIs, and URLs that tell their rules apart."""

import random

from tests import overlapping
from tests.builders import entry, manifest, package

API = "gateway.networking.k8s.io/v1"
TENANT, NEXT = "istio-tenant-gateway/tenant-gateway", ("istio-next-gateway", "next")
_PATHS = ("/", "/a", "/A", "/a/", "/a/b", "/a/bc", "/ab", "/a.json", "/admin", "/admin;x", "/z")
_QUERIES = ("", "", "?v=2", "?v", "?w=1&v=3")
_URIS = [
    *({"prefix": path} for path in ("/", "/a", "/a/", "/a/b", "/admin")),
    *({"exact": path} for path in ("/", "/a", "/a/b")),
    *({"regex": regex} for regex in ("/a/[a-z]+", ".*\\.json")),
]
_TYPES = {"prefix": "PathPrefix", "exact": "Exact", "regex": "RegularExpression"}
_HOSTS = 5


def virtual_service(namespace, name, host, rules, gateway=TENANT, **more):
    spec = {"hosts": [host], "gateways": [gateway], "http": rules, **more}
    return manifest("networking.istio.io/v1", "VirtualService", namespace, name, spec=spec)


def http_route(namespace, name, host, rules, **parent):
    parents = [{"namespace": NEXT[0], "name": NEXT[1], **parent}]
    spec = {"parentRefs": parents, "hostnames": [host], "rules": rules}
    return manifest(API, "HTTPRoute", namespace, name, spec=spec)


def to(service, **more):
    return {"route": [{"destination": {"host": service, "port": {"number": 80}}}], **more}


def _istio_rule(pick):
    conditions = [
        *({}, {}, {}),
        {"ignoreUriCase": True},
        {"queryParams": {"v": {"regex": "[23]"}}},
        {"port": 443},
        {"authority": {"prefix": "vs1."}},
        {"method": {"exact": "GET"}},
    ]
    service = pick.choice(overlapping.SERVICES)
    split = [{**to(each)["route"][0], "weight": 50} for each in ("red", "blue")]
    actions = [
        to(service),
        to(service, rewrite={"uri": "/new/", "authority": "inner.example.com"}),
        to(service, rewrite={"uriRegexRewrite": {"match": "^/(a)(.*)$", "rewrite": r"/x\2/\1"}}),
        {"route": split},
        {"redirect": {"uri": "/moved", "redirectCode": 308}},
        {"redirect": {"scheme": "https", "authority": "sso.example.com", "port": 8443}},
        {"directResponse": {"status": 418, "body": {"string": "tea"}}},
    ]
    return {
        "match": [{"uri": pick.choice(_URIS), **pick.choice(conditions)}],
        **pick.choice(actions),
    }


def _gateway_api_rule(pick):
    [(how, value)] = pick.choice(_URIS).items()
    conditions = [{}, {}, {"queryParams": [{"name": "v", "value": "2"}]}, {"method": "GET"}]
    match = {"path": {"type": _TYPES[how], "value": value}, **pick.choice(conditions)}
    paths = [{"type": "ReplaceFullPath", "replaceFullPath": "/whole"}]
    if how == "prefix":
        paths += [{"type": "ReplacePrefixMatch", "replacePrefixMatch": e} for e in ("/", "/new")]
    backends = {"backendRefs": [{"name": pick.choice(overlapping.SERVICES), "port": 80}]}
    rewrite = {"type": "URLRewrite", "urlRewrite": {"path": pick.choice(paths)}}
    redirects = [{"path": paths[0]}, {"scheme": "http", "hostname": "old.example.com"}]
    redirect = {"type": "RequestRedirect", "requestRedirect": pick.choice(redirects)}
    actions = [backends, {**backends, "filters": [rewrite]}, {"filters": [redirect]}]
    return {"matches": [match], **pick.choice(actions)}


def generate(namespace, seed=1):
    """Give the Packages, the routes, and each URL with the name of the Gateway to ask."""
    pick = random.Random(seed)
    sealed = entry("sealed.pages", gateway="passthrough", service="blue", port=443, selector=None)
    packages = [package(sealed, namespace=namespace, name="sealed")]
    routes, asked = [], []
    for n in range(_HOSTS):
        entries = overlapping.entries(f"pkg{n}", seed + n)
        packages.append(package(*entries, namespace=namespace, name=f"p{n}"))
        asked += [(name, "https", f"pkg{n}.uds.dev") for name in ("tenant-gateway", "next")]
    for n in range(_HOSTS):
        start = f"vs{n}" if n else "*.wild"
        for part in "ab":  # two objects for each host, which the gateway merges
            rules = [_istio_rule(pick) for _ in range(3)]
            routes.append(virtual_service(namespace, f"v{n}{part}", f"{start}.uds.dev", rules))
            rules = [_gateway_api_rule(pick) for _ in range(3)]
            routes.append(http_route(namespace, f"h{n}{part}", f"{start}.uds.dev", rules))
        host = f"{start.replace('*', 'any')}.uds.dev"
        asked += [("tenant-gateway", pick.choice(("http", "https")), host), ("next", "https", host)]
    only = to("red", match=[{"uri": {"prefix": "/a"}}])
    routes.append(virtual_service(namespace, "own", "own.wild.uds.dev", [only]))
    routes.append(virtual_service(namespace, "kept", "kept.uds.dev", [to("red")], exportTo=["."]))
    asked += [("tenant-gateway", "https", f"{each}.uds.dev") for each in ("own.wild", "kept")]
    asked += [("next", "http", "vs1.uds.dev")]  # that listener admits only its own namespace
    urls = [
        (name, f"{scheme}://{host}{path}{pick.choice(_QUERIES)}")
        for name, scheme, host in asked
        for path in pick.sample(_PATHS, 9)
    ]
    urls += [(name, "https://sealed.pages.uds.dev/") for name in ("passthrough-gateway", "next")]
    return packages, routes, urls
