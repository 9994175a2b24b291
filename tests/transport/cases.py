"""Kubeconfigs and what must come of them. The unit tests hold us to that, and kubectl checks it.

A case is a function that writes its files and returns the value of KUBECONFIG.
"""

import json

import yaml

from tests.transport.servers import Answer
from tests.transport.sites import FUTURE, SECRET, V1, data, jwt, pem

ALICE = {"client-certificate": "alice.crt", "client-key": "client.key"}
ALICE_ABOVE = {key: f"../{name}" for key, name in ALICE.items()}
AS_ALICE = {"certificate": ["alice"]}
BOB = {"clientCertificateData": pem("bob.crt"), "clientKeyData": pem("client.key")}
TOKEN = {"token": SECRET}
NO_CA = {"certificate-authority": None}


def bearer(token=SECRET):
    return {"authorization": [f"Bearer {token}"]}


def user(fields, **files):
    def build(site):
        for name, content in files.items():
            site.write(name, content)
        return site.config(fields)

    return build


def cluster(fields, certificate="server"):
    def build(site):
        site.server = site.serve(certificate)
        return site.config(cluster=fields)

    return build


def address(template, certificate="server", fields=None):
    def build(site):
        site.server = site.serve(certificate)
        return site.config(fields, {"server": template.format(site.server.server_port)})

    return build


def plugin(status, exit_status=0, beside=None, **fields):
    return lambda site: site.config(site.plugin(status, exit_status, **fields) | (beside or {}))


def text(change):
    return lambda site: site.write("config", change(yaml.safe_dump(site.document())))


def top(changes):
    return lambda site: site.write("config", site.document() | changes)


def listed(*names):
    """Each context has a token of its own name, and only staging leads to the site's server."""

    def build(site):
        elsewhere = {"server": site.serve().url}
        site.write("staging", site.document({"token": "staging"}, name="staging"))
        prod = site.document({"token": "prod"}, elsewhere, "prod")
        site.write("prod", prod)
        site.write("blank", prod | {"current-context": ""})
        site.write("namesake", site.document({"token": "other", "as": "x"}, elsewhere, "staging"))
        site.write("choice", {"current-context": "staging"})
        site.write("empty", "")
        site.write("comment", "# nothing\n")
        site.write("nulls", {"clusters": None, "users": None, "contexts": None})
        site.write("broken", "a: [")
        site.write("sub/user", {"users": [{"name": "staging", "user": ALICE_ABOVE}]})
        return ":".join(name and str(site.folder / name) for name in names)

    return build


def tilde_first(site):
    return "~/site/prod:" + listed("staging")(site)


def as_json(site):
    return site.write("config", json.dumps(site.document(), indent="\t"))


IMPERSONATING = {
    "as": "zoë",
    "as-uid": "7",
    "as-groups": ["readers", "a, b"],
    "as-user-extra": {"acme.com/my project": ["one", "two"]},
}
IMPERSONATED = {
    "impersonate-user": ["zoë"],
    "impersonate-uid": ["7"],
    "impersonate-group": ["readers", "a, b"],
    "impersonate-extra-acme.com%2fmy%20project": ["one", "two"],
}
FRESH = jwt(2**33)
OIDC = {"id-token": FRESH, "client-id": "cli", "idp-issuer-url": "unused"}

# Each case, and the identity that the site's server must see.
ACCEPTED = {
    "first current-context": (listed("staging", "prod"), bearer("staging")),
    "blank context first": (listed("blank", "staging"), bearer("staging")),
    "blank context last": (listed("staging", "blank"), bearer("staging")),
    "context chosen by a third file": (listed("choice", "prod", "staging"), bearer("staging")),
    "empty files": (listed("empty", "comment", "nulls", "staging"), bearer("staging")),
    "absent and blank names": (listed("absent", "", "staging", "staging"), bearer("staging")),
    "first entry, whole": (listed("staging", "namesake"), bearer("staging")),
    "paths from the user's own file": (listed("sub/user", "staging"), AS_ALICE),
    "tilde in a list": (tilde_first, bearer("staging")),
    "JSON with tabs": (as_json, bearer()),
    "UTF-16": (text(lambda t: t.encode("utf-16")), bearer()),
    "BOM and CRLF": (text(lambda t: "\ufeff" + t.replace("\n", "\r\n")), bearer()),
    "second document": (text(lambda t: f"{t}---\ncurrent-context: other\n"), bearer()),
    "date as a name": (text(lambda t: t.replace(": test", ": 2026-01-31")), bearer()),
    "kind": (top({"apiVersion": "v1", "kind": "Config"}), bearer()),
    "impersonation": (user(TOKEN | IMPERSONATING), bearer() | IMPERSONATED),
    "tokenFile with a newline": (user({"tokenFile": "t"}, t=f"{SECRET}\r\n"), bearer()),
    "tokenFile before token": (user({"token": "x", "tokenFile": "t"}, t=SECRET), bearer()),
    "token for an absent tokenFile": (user(TOKEN | {"tokenFile": "absent"}), bearer()),
    "blank fields": (user(TOKEN | {"as": "", "exec": None, "client-key-data": ""}), bearer()),
    "password": (user({"username": "é", "password": "p"}), {"authorization": ["Basic w6k6cA=="]}),
    "no password": (user({"username": "u"}), {"authorization": ["Basic dTo="]}),
    "certificate": (user(ALICE), AS_ALICE),
    "certificate and token": (user(ALICE | TOKEN), AS_ALICE | bearer()),
    "certificate as data": (
        user({"client-certificate-data": data("alice.crt"), "client-key-data": data("client.key")}),
        AS_ALICE,
    ),
    "plugin's token": (plugin(TOKEN | {"expirationTimestamp": FUTURE}), bearer()),
    "plugin's certificate": (plugin(BOB), {"certificate": ["bob"]}),
    "plugin's token and certificate": (plugin(BOB | TOKEN), {"certificate": ["bob"]} | bearer()),
    "token before plugin": (plugin({"token": "x"}, beside=TOKEN), bearer()),
    "certificate before plugin": (plugin(TOKEN, beside=ALICE), AS_ALICE),
    "fresh oidc token": (user({"auth-provider": {"name": "oidc", "config": OIDC}}), bearer(FRESH)),
    "no credential in the clear": (
        address("http://127.0.0.1:{}", None, TOKEN | {"as": "viewer"}),
        {"impersonate-user": ["viewer"]},
    ),
    "server with no scheme": (address("127.0.0.1:{}", None), {}),
    "server with a path": (address("HTTPS://127.0.0.1:{}/k8s/me@c-1/?a=b"), bearer()),
    "CA as data": (cluster(NO_CA | {"certificate-authority-data": data("ca.crt")}), bearer()),
    "intermediate as the anchor": (
        cluster({"certificate-authority": "intermediate.crt"}, "under-intermediate"),
        bearer(),
    ),
    "leaf as the anchor": (cluster({"certificate-authority": "server.crt"}), bearer()),
    "CA with no key identifiers": (
        cluster({"certificate-authority": "bare-ca.crt"}, "under-bare-ca"),
        bearer(),
    ),
    "tls-server-name": (cluster({"tls-server-name": "api.test"}), bearer()),
    "no verification": (cluster(NO_CA | {"insecure-skip-tls-verify": True}), bearer()),
}

_OTHER_VERSION = json.dumps({"apiVersion": f"{V1}beta1", "kind": "ExecCredential", "status": TOKEN})
_TWINS = [{"name": "test", "user": TOKEN}] * 2

# Each case, and what our message must say. No request may reach the server.
REFUSED = {
    "broken file in the list": (listed("staging", "broken"), "broken is not valid YAML at line"),
    "folder in the list": (listed("sub", "staging"), "sub cannot be read"),
    "open quote": (text(lambda t: t.replace(SECRET, f'"{SECRET}')), "is not valid YAML"),
    "token as an alias": (text(lambda t: t.replace(SECRET, f"*{SECRET}")), "YAML at line 15"),
    "token with a tag": (text(lambda t: t.replace(SECRET, f"!!int {SECRET}")), "is not YAML text"),
    "binary": (text(lambda t: b"\xff" + t.encode()), "is not YAML text"),
    "only a token": (text(lambda t: SECRET), "config must be a mapping"),
    "another kind": (top({"apiVersion": "v1", "kind": "Pod"}), "its kind must be Config"),
    "two of one name": (top({"users": _TWINS}), "has two users named 'test'"),
    "unknown context": (top({"current-context": "x"}), "no context 'x'; choose one"),
    "undefined user": (top({"users": []}), "needs the user 'test', which is not defined"),
    "token as a list": (user({"token": [SECRET]}), "token must be text"),
    "quoted flag": (cluster({"insecure-skip-tls-verify": "false"}), "must be true or false"),
    "token of two lines": (user({"token": f"{SECRET}\nx"}), "token has a line break"),
    "absent tokenFile": (user({"tokenFile": SECRET}), "tokenFile cannot be read"),
    "empty tokenFile": (user({"tokenFile": "t"}, t="\n"), "tokenFile is empty"),
    "UTF-16 tokenFile": (user({"tokenFile": "t"}, t=SECRET.encode("utf-16")), "is not text"),
    "token and password": (user(TOKEN | {"username": "u", "password": SECRET}), "are both set"),
    "groups with no user": (user(TOKEN | {"as-groups": ["g"]}), "need a user; set `as`"),
    "extra as text": (user(TOKEN | {"as": "u", "as-user-extra": {"a": "bc"}}), "must be a list"),
    "users as text": (top({"users": [SECRET]}), "each user must be a mapping"),
    "arguments as text": (plugin(TOKEN, args=SECRET), "args must be a list"),
    "line break in a group": (user(TOKEN | {"as": "u", "as-groups": ["a\nb"]}), "line break"),
    "certificate with no key": (user({"client-certificate": "alice.crt"}), "has no key"),
    "wrong key": (user(ALICE | {"client-key": "server.key"}), "give a matching pair"),
    "encrypted key": (user(ALICE | {"client-key": "encrypted.key"}), "with no passphrase"),
    "key in place of a path": (user(ALICE | {"client-key": SECRET}), "client-key names no file"),
    "key twice": (user(ALICE | {"client-key-data": data("client.key")}), "are both set"),
    "not base64": (cluster(NO_CA | {"certificate-authority-data": "a"}), "is not base64"),
    "CA that is none": (cluster({"certificate-authority": "generate"}), "holds no certificate"),
    "CA and no verification": (cluster({"insecure-skip-tls-verify": True}), "are both set"),
    "another CA": (cluster({"certificate-authority": "bare-ca.crt"}), "verify failed"),
    "the system's CAs": (cluster(NO_CA), "verify failed"),
    "another name": (cluster({"tls-server-name": "other.test"}), "Hostname mismatch"),
    "common name only": (
        cluster({"tls-server-name": "api.test"}, "common-name-only"),
        "Hostname mismatch",
    ),
    "failing plugin": (plugin(TOKEN, 3), "plugin failed"),
    "absent plugin": (plugin(TOKEN, command="./absent", installHint="ask ops"), "; ask ops"),
    "empty exec": (user({"exec": {}}), "exec has no command"),
    "old plugin": (plugin(TOKEN, apiVersion=f"{V1}alpha1"), "exec.apiVersion must be"),
    "plugin that needs a terminal": (plugin(TOKEN, interactiveMode="Always"), "in a terminal"),
    "unknown mode": (plugin(TOKEN, interactiveMode="never"), "interactiveMode must be"),
    "variable with no name": (plugin(TOKEN, env=[{"value": SECRET}]), "has no name"),
    "NUL in an argument": (plugin(TOKEN, args=[f"{SECRET}\0"]), "with its args and env"),
    "plugin's bare token": (plugin(SECRET), "printed no valid ExecCredential"),
    "plugin's other version": (plugin(_OTHER_VERSION), "printed no valid ExecCredential"),
    "plugin's empty status": (plugin({}), "must print a token"),
    "plugin's lone key": (plugin(TOKEN | {"clientKeyData": SECRET}), "a certificate and its key"),
    "plugin's bad time": (
        plugin(TOKEN | {"expirationTimestamp": SECRET}),
        "no valid ExecCredential",
    ),
    "plugin and provider": (plugin(TOKEN, beside={"auth-provider": {}}), "are both set"),
    "gcp": (user({"auth-provider": {"name": "gcp"}}), "gke-gcloud-auth-plugin"),
    "azure": (user({"auth-provider": {"name": "azure"}}), "kubelogin"),
}

RENEWED = Answer(body={"access_token": "a", "id_token": FRESH, "refresh_token": "new"})

# What kubectl accepts and we do not, and what our message must say.
REFUSED_BY_US = {
    "variable with a dash": (plugin(TOKEN, env=[{"name": "a-b", "value": SECRET}]), "rename it"),
    "issuer in the clear": (
        lambda site: site.config(site.oidc(site.serve(None), RENEWED)),
        "idp-issuer-url is not https://",
    ),
}

# HTTPS_PROXY, NO_PROXY, and whether the proxy is used for a server at 0.0.0.0. That address leads
# to our own loopback server, though it does not count as loopback, which is never proxied.
PROXIED = [
    ("http://{proxy}", "", True),
    ("{proxy}", "", True),
    ("me:p%40ss@{proxy}", "", True),
    ("{proxy}", "*", False),
    ("{proxy}", "a.test, 0.0.0.0", False),
    ("{proxy}", "0.0.0.9/8", False),
    ("{proxy}", "10.0.0.0/8,::/0,bad/range", True),
    ("{proxy}", "0.0.0.0:{port}", False),
    ("{proxy}", "0.0.0.0:1", True),
    ("{proxy}", ".0", True),
]


def behind_proxy(site, monkeypatch, address, exceptions):
    """Set up a row of PROXIED. Return the proxy and the kubeconfig."""
    proxy, port = site.proxy(), site.server.server_port
    monkeypatch.setenv("HTTPS_PROXY", address.format(proxy=f"127.0.0.1:{proxy.server_port}"))
    monkeypatch.setenv("NO_PROXY", exceptions.format(port=port))
    fields = {"server": f"https://0.0.0.0:{port}", "tls-server-name": "api.test"}
    return proxy, site.config(cluster=fields)
