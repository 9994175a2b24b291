"""Seeded hosts whose rules overlap, and requests that tell their rules apart."""

import itertools
import random

SERVICES = ("red", "green", "blue")
_URIS = [
    None,
    *({"prefix": path} for path in ("/", "/a", "/a/", "/a/b", "/a.", "/admin")),
    *({"exact": path} for path in ("/", "/a", "/a/b", "/a.json", "/admin")),
    *({"regex": regex} for regex in ("/a/[a-z]+", ".*\\.json", "/(a|admin)")),
]
_CONDITIONS = [
    {"method": {"exact": "POST"}},
    {"headers": {"x-canary": {"exact": "yes"}}},
    {"headers": {"x-canary": {"prefix": "y"}}},
    {"headers": {"x-canary": {}}},
    {"queryParams": {"v": {"exact": "2"}}},
    {"queryParams": {"v": {}}},
    {"ignoreUriCase": True},
]
_REDIRECTS = [
    {"uri": "/moved"},
    {"uri": "/login", "authority": "sso.example.com", "redirectCode": 307},
    {"scheme": "http", "authority": "old.example.com:8080"},
    {"scheme": "https", "port": 8443, "redirectCode": 302},
]
_PATHS = ("/", "/a", "/A", "/a/", "/a/b", "/a/bc", "/ab", "/a.json", "/admin", "/admin;x", "/z")
_EXTRAS = [("GET", "", {}), ("POST", "", {}), ("GET", "?v=2", {"x-canary": "yes"})]
_EXTRAS += [("GET", "?v", {"x-canary": "no"}), ("POST", "", {"x-canary": "yep"})]

# Method, path with its query, headers.
REQUESTS = [
    (method, path + query, headers)
    for path, (method, query, headers) in itertools.product(_PATHS, _EXTRAS)
]


def entries(host, seed):
    """Each third host has only exact paths, so that the plain form is tried too."""
    pick = random.Random(seed)
    uris = [uri for uri in _URIS if seed % 3 or not uri or "exact" in uri]
    conditions = _CONDITIONS if seed % 3 else _CONDITIONS[:-1]
    return [_entry(host, number, pick, uris, conditions) for number in range(pick.randint(2, 6))]


def _entry(host, number, pick, uris, conditions):
    matches = []
    for _ in range(pick.randint(1, 2)):
        uri = pick.choice(uris)
        matches.append({"uri": uri} if uri else {})
        for condition in pick.sample(conditions, pick.choice((0, 0, 1, 2))):
            matches[-1] |= condition
    http = {"match": matches, "headers": {"response": {"set": {"x-rule": str(number)}}}}
    if pick.random() < 0.25:
        return {"host": host, "advancedHTTP": {**http, "redirect": pick.choice(_REDIRECTS)}}
    if all({"exact", "regex"} & set(each.get("uri", ())) for each in matches):
        http["rewrite"] = {"uri": "/rewritten", "authority": "inner.example.com"}
    return {"host": host, "service": pick.choice(SERVICES), "port": 80, "advancedHTTP": http}
