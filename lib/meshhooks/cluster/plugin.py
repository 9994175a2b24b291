"""Exec credential plugins, run as kubectl runs them.

The `kubernetes` package runs them in another folder, hides their prompts, ignores
`interactiveMode`, and goes on anonymously when one fails.
"""

import json
import math
import os
import subprocess
import threading
import time
from base64 import b64encode
from datetime import datetime
from pathlib import Path

from meshhooks.cluster import certificates, tokens
from meshhooks.cluster.kubeconfig import Entry
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json

_GROUP = "client.authentication.k8s.io"
_CLUSTER_INFO = (
    "server",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "certificate-authority-data",
    "proxy-url",
    "disable-compression",
)


class Plugin:
    """A user's plugin. Its answer is kept until it expires or the server rejects it."""

    def __init__(self, user: Entry, cluster: Entry):
        self._config: Json = {key: value for key, value in user.fields["exec"].items() if value}
        self._cluster = cluster.fields
        self._command: str = self._config.get("command", "")
        if not self._command:
            raise InputError("exec has no command; name the plugin's program")
        if self._config.get("apiVersion") not in (f"{_GROUP}/v1", f"{_GROUP}/v1beta1"):
            raise InputError(f"exec.apiVersion must be {_GROUP}/v1 or v1beta1; update the plugin")
        if os.sep in self._command:
            self._command = os.path.join(os.path.dirname(user.file), self._command)
        self._title = f"the exec plugin {self._command.split(' ')[0]}"  # arguments may be secret
        self._lock = threading.Lock()
        self._authorization: str | None = None
        self._expiry = -math.inf
        self.tls = certificates.trusting(self._cluster)

    def authorization(self) -> str | None:
        """Return the Authorization header, if any, running the plugin when that is due."""
        with self._lock:
            if time.time() > self._expiry:
                self._accept(self._status(self._run()))
            return self._authorization

    def rejected(self) -> None:
        """Have the next request run the plugin again."""
        self._expiry = -math.inf

    def _run(self) -> bytes:
        interactive = self._is_interactive()
        spec: Json = {"interactive": interactive}
        if self._config.get("provideClusterInfo"):
            spec["cluster"] = _cluster_info(self._cluster)
        info = {"kind": "ExecCredential", "apiVersion": self._config["apiVersion"], "spec": spec}
        own = {each.get("name"): each.get("value") or "" for each in self._config.get("env", ())}
        if not all(own):
            raise InputError("a variable in exec.env has no name; give it one")
        try:
            # Its standard error stays ours, since that is where it asks the user to log in.
            process = subprocess.run(
                [self._command, *self._config.get("args", ())],
                env={**os.environ, **own, "KUBERNETES_EXEC_INFO": json.dumps(info)},
                stdin=None if interactive else subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                check=False,
            )
        except OSError as error:
            fix = " ".join(self._config.get("installHint", "install it").split())
            raise InputError(f"{self._title} cannot be run: {error.strerror}; {fix}") from None
        except ValueError:
            raise InputError("exec.args or exec.env has a NUL, or = in a name; remove it") from None
        if process.returncode:
            raise InputError(f"{self._title} exited with {process.returncode}; log in again")
        return process.stdout

    def _is_interactive(self) -> bool:
        mode = self._config.get("interactiveMode", "IfAvailable")
        if mode not in ("Never", "IfAvailable", "Always"):
            raise InputError("exec.interactiveMode must be Never, IfAvailable or Always")
        if mode == "Always" and not os.isatty(0):
            raise InputError(f"{self._title} has interactiveMode Always; run this in a terminal")
        return mode != "Never" and os.isatty(0)

    def _status(self, output: bytes) -> dict[str, str]:
        """The output holds secrets, so no error shows any of it."""
        version = self._config["apiVersion"]
        try:
            answer = json.loads(output)
            status = {key: value for key, value in answer["status"].items() if value}
            usable = answer["apiVersion"] == version and answer["kind"] == "ExecCredential"
        except (ValueError, LookupError, TypeError, AttributeError):
            usable = False
        if not usable:
            raise self._bad_answer(f"no ExecCredential of {version} with a status")
        return {key: value for key, value in status.items() if isinstance(value, str)}

    def _accept(self, status: dict[str, str]) -> None:
        token, expiry = status.get("token"), status.get("expirationTimestamp")
        certificate, key = status.get("clientCertificateData"), status.get("clientKeyData")
        if bool(certificate) != bool(key):
            raise self._bad_answer("only one of a certificate and its key")
        if not (token or certificate):
            raise self._bad_answer("neither a token nor a certificate")
        try:
            expires = datetime.fromisoformat(expiry).timestamp() if expiry else math.inf
        except ValueError:
            raise self._bad_answer("an expirationTimestamp that is not a time") from None
        authorization = tokens.bearer(token, f"the token of {self._title}") if token else None
        tls = certificates.trusting(self._cluster)  # a new one, as other threads use the old
        if certificate:
            pair = b64encode(f"{certificate}\n{key}".encode(errors="replace")).decode()
            certificates.present(tls, {"client-certificate-data": pair, "client-key-data": pair})
        self._authorization, self.tls, self._expiry = authorization, tls, expires

    def _bad_answer(self, what: str) -> InputError:
        return InputError(f"{self._title} printed {what}; run it by hand to see its output")


def _cluster_info(cluster: Json) -> Json:
    info = {key: cluster[key] for key in _CLUSTER_INFO if key in cluster}
    if authority := certificates.file_of(cluster, "certificate-authority"):
        info["certificate-authority-data"] = b64encode(Path(authority).read_bytes()).decode()
    extensions = {each.get("name"): each.get("extension") for each in cluster.get("extensions", ())}
    return info | {"config": extensions.get(f"{_GROUP}/exec")}
