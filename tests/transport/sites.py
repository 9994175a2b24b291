"""A folder of kubeconfigs, with servers for them to lead to."""

import json
import os
import shutil
from base64 import b64encode, urlsafe_b64encode
from contextlib import ExitStack

import pytest
import yaml

from meshhooks.cluster import connect
from meshhooks.cluster.api import Api
from tests.transport.servers import CERTIFICATES, Answer, Server

SECRET = "s3cr3t"
V1 = "client.authentication.k8s.io/v1"
PAST, FUTURE = "2001-01-01T00:00:00Z", "2200-01-01T00:00:00.123456789Z"
_PLUGIN = """#!/bin/sh
here=$(dirname "$0")
printf '%s\\n' "$KUBERNETES_EXEC_INFO" | grep . >>"$here/runs"
printf '%s\\n' "$(pwd)" "$GREETING" "$@" >"$here/call"
cat "$here/output"
exit "$(cat "$here/status")"
"""


def pem(name):
    return (CERTIFICATES / name).read_text()


def data(name):
    return b64encode(pem(name).encode()).decode()


def jwt(expiry):
    claims = urlsafe_b64encode(json.dumps({"exp": expiry}).encode()).decode().rstrip("=")
    return f"e30.{claims}.{SECRET}"


class Site:
    def __init__(self, folder, servers):
        self.folder, self._servers = folder, servers
        shutil.copytree(CERTIFICATES, folder)
        self.server = self.serve()

    def serve(self, certificate="server"):
        """Start another server; with no certificate, a plain one."""
        return self._servers.enter_context(Server(certificate))

    def proxy(self):
        """Start a proxy that leads to the server."""
        proxy = self.serve(None)
        proxy.upstream = self.server
        return proxy

    def write(self, name, content):
        """Write text, bytes or a value as YAML, and return the path."""
        if isinstance(content, dict):
            content = yaml.safe_dump(content)
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    def document(self, user=None, cluster=None, name="test"):
        """Build a kubeconfig whose context, cluster and user have one name."""
        cluster = {"server": self.server.url, "certificate-authority": "ca.crt"} | (cluster or {})
        return {
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": SECRET} if user is None else user}],
        }

    def config(self, user=None, cluster=None):
        """Write a kubeconfig, and return its path."""
        return self.write("config", self.document(user, cluster))

    def api(self, user=None, cluster=None):
        """Write a kubeconfig, and connect by it."""
        return Api(connect.of_kubeconfig(self.config(user, cluster), None), 30)

    def plugin(self, status, exit_status=0, **fields):
        """Write a plugin that prints this status, or this text. Return a user who runs it."""
        if not isinstance(status, str):
            status = json.dumps({"apiVersion": V1, "kind": "ExecCredential", "status": status})
        self.write("output", status)
        self.write("status", str(exit_status))
        os.chmod(self.write("plugin", _PLUGIN), 0o755)
        usual = {"apiVersion": V1, "command": "./plugin", "interactiveMode": "IfAvailable"}
        return {"exec": usual | fields}

    def plugin_runs(self):
        """Return what the plugin was told at each run."""
        return [json.loads(line) for line in (self.folder / "runs").read_text().splitlines()]

    def oidc(self, issuer, answer, changes=None):
        """Have the issuer give this answer once. Return a user whose ID token has expired."""
        issuer.answers = [Answer(body={"token_endpoint": f"{issuer.url}/token"}), answer]
        config = {
            "id-token": jwt(1),
            "refresh-token": f"old-{SECRET}",
            "client-id": "cli",
            "client-secret": SECRET,
            "idp-issuer-url": issuer.url,
            "idp-certificate-authority-data": data("ca.crt"),
        }
        config = {key: value for key, value in (config | (changes or {})).items() if value}
        return {"auth-provider": {"name": "oidc", "config": config}}

    def saved_oidc(self):
        """Return the provider's settings as the kubeconfig now has them."""
        user = yaml.safe_load((self.folder / "config").read_text())["users"][0]["user"]
        return user["auth-provider"]["config"]


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A site, in an environment that leads to no other cluster or proxy."""
    for name in list(os.environ):
        if name.startswith("KUBE") or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    with ExitStack() as servers:
        yield Site(tmp_path / "site", servers)
