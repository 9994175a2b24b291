"""Entries that the CRD and the hook must judge alike."""

from tests.builders import entry, prefix

NO_BACKEND = {"service": None, "port": None, "selector": None}
UDP = {"host": None, "protocol": "UDP"}
UPTIME = {"uptime": {"checks": {"paths": ["/healthz"]}}}

EVERY_KEY = {
    "match": [
        {
            "name": "RPC Calls",
            "uri": {"prefix": "/api"},
            "method": {"exact": "POST"},
            "ignoreUriCase": True,
        },
        {
            "queryParams": {"debug": {"regex": "1|true"}},
            "headers": {"x-canary": {"exact": "yes"}},
            "withoutHeaders": {"x-stable": {}},
        },
    ],
    "corsPolicy": {
        "allowCredentials": False,
        "allowHeaders": ["x-a"],
        "allowMethods": ["GET"],
        "allowOrigin": ["https://a.example"],
        "allowOrigins": [{"exact": "https://b.example"}],
        "exposeHeaders": ["x-b"],
        "maxAge": "1h30m",
        "unmatchedPreflights": "IGNORE",
    },
    "headers": {
        "request": {"add": {"a": "1"}, "set": {"b": "2"}, "remove": ["c"]},
        "response": {"remove": ["server"]},
    },
    "rewrite": {"authority": "inner", "uriRegexRewrite": {"match": "^/api", "rewrite": "/"}},
    "retries": {
        "attempts": 3,
        "backoff": "25ms",
        "perTryTimeout": "1.5s",
        "retryOn": "5xx",
        "retryIgnorePreviousHosts": False,
        "retryRemoteLocalities": True,
    },
    "timeout": "10s",
}

VALID = {
    "the root host": [entry(".")],
    "a wildcard": [entry("*.pages")],
    "a host in capitals": [entry("Docs")],
    "the admin gateway": [entry("ops", gateway="admin")],
    "passthrough": [entry("tls", gateway="passthrough")],
    "a gateway that ends in a digit": [entry("edge", gateway="edge2", domain="uds.dev")],
    "every advancedHTTP key": [entry("keys", advancedHTTP=EVERY_KEY)],
    "a redirect": [
        entry(
            "old",
            **NO_BACKEND,
            advancedHTTP={"redirect": {"uri": "/new", "derivePort": "FROM_REQUEST_PORT"}},
        )
    ],
    "a direct response": [
        entry(
            "no",
            **NO_BACKEND,
            advancedHTTP={"directResponse": {"status": 403, "body": {"string": "no"}}},
        )
    ],
    "the deprecated keys": [
        entry(
            "past", selector=None, podLabels={"a": "b"}, **prefix("/a"), advancedHTTP={"weight": 5}
        )
    ],
    "names that repeat": [entry("a1", description="api v1"), entry("a2", description="api v2")],
    "UDP and uptime": [
        entry(**UDP, port=53),
        entry(**UDP, port=54),
        entry("up", **UPTIME),
        entry("up2", **UPTIME),
    ],
}

# The entries, and a word that both the API server's message and the hook's must have.
INVALID = {
    "no host": ([entry(None)], "host"),
    "an empty host": ([entry("")], "host"),
    "a host with a space": ([entry("Bad Host!")], "host"),
    "a host with a line break": ([entry("app\n")], "host"),
    "an empty gateway": ([entry(gateway="")], "gateway"),
    "a gateway in capitals": ([entry(gateway="Edge")], "gateway"),
    "a service elsewhere": ([entry(service="db.other")], "service"),
    "a port of 0": ([entry(port=0)], "port"),
    "a port with a fraction": ([entry(port=80.5)], "port"),
    "a service with no port": ([entry(port=None)], "service and port"),
    "no backend": ([entry(**NO_BACKEND, advancedHTTP={"timeout": "5s"})], "service and port"),
    "a domain on tenant": ([entry(gateway="tenant", domain="uds.dev")], "custom gateways"),
    "a domain with no gateway": ([entry(domain="uds.dev")], "custom gateways"),
    "HTTP rules on passthrough": (
        [entry(gateway="passthrough", advancedHTTP=prefix("/a"))],
        "passthrough",
    ),
    "the old match on passthrough": ([entry(gateway="passthrough", **prefix("/a"))], "passthrough"),
    "a direct response with a backend": (
        [entry(advancedHTTP={"directResponse": {"status": 403}})],
        "directResponse",
    ),
    "a redirect with a rewrite": (
        [entry(advancedHTTP={"redirect": {"uri": "/"}, "rewrite": {"uri": "/"}})],
        "rewrite",
    ),
    "a redirect with a direct response": (
        [
            entry(
                **NO_BACKEND,
                advancedHTTP={"redirect": {"uri": "/"}, "directResponse": {"status": 403}},
            )
        ],
        "redirect",
    ),
    "two ports of a redirect": (
        [entry(advancedHTTP={"redirect": {"port": 1, "derivePort": "FROM_REQUEST_PORT"}})],
        "derivePort",
    ),
    "two comparisons": (
        [entry(advancedHTTP={"match": [{"uri": {"exact": "/", "prefix": "/"}}]})],
        "uri",
    ),
    "a tiny duration": ([entry(advancedHTTP={"timeout": "10us"})], "1ms"),
    "no duration": ([entry(advancedHTTP={"timeout": "soon"})], "timeout"),
    "UDP with a host": ([entry(protocol="UDP")], "UDP"),
    "a UDP port twice": ([entry(**UDP), entry(**UDP, service="other")], "UDP"),
    "an uptime path with no slash": ([entry(uptime={"checks": {"paths": ["healthz"]}})], "paths"),
    "uptime twice for one host": ([entry(**UPTIME), entry(gateway="tenant", **UPTIME)], "uptime"),
    "too many entries": ([entry(f"h{number}") for number in range(201)], "200"),
}
