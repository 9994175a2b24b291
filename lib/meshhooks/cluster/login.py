"""A kubeconfig's credentials, from the `kubernetes` package, guarded where it is not like kubectl.

The package's errors may hold secrets, so none is passed on as it is.
"""

import json
import logging
import math
import os
import shutil
import ssl
import sys
import threading
import time
from base64 import b64encode, urlsafe_b64decode
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import certifi
from kubernetes.client import Configuration
from kubernetes.config import ConfigException, load_kube_config_from_dict
from kubernetes.config.dateutil import parse_rfc3339
from kubernetes.config.exec_provider import ExecProvider
from kubernetes.config.kube_config import ConfigNode, FileOrData

from meshhooks.cluster import kubeconfig, proxy
from meshhooks.cluster.credentials import Credentials, TokenFile, bearer, tls_context
from meshhooks.cluster.kubeconfig import Entry
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json, dig

_GROUP = "client.authentication.k8s.io"
_FILES = ("certificate-authority", "client-certificate", "client-key")
_EXCLUSIVE = [
    *((key, f"{key}-data") for key in _FILES),
    *((key, other) for key in ("token", "tokenFile") for other in ("username", "password")),
    ("certificate-authority", "insecure-skip-tls-verify"),
    ("certificate-authority-data", "insecure-skip-tls-verify"),
    ("exec", "auth-provider"),
]
_EXPIRED = "e30.eyJleHAiOjB9."  # an ID token whose claims are {"exp":0}
_MARGIN_SECONDS = 10  # as in kubectl; the package's five minutes are some tokens' whole life

logging.getLogger("requests_oauthlib").setLevel(logging.INFO)  # its debug lines show tokens


class _Login(NamedTuple):
    authorization: str | None
    tls: ssl.SSLContext
    expiry: float


class _Expiring:
    """A login that is kept until it expires or the server rejects it."""

    def __init__(self, log_in: Callable[[], _Login], tls: ssl.SSLContext):
        self._log_in, self._login = log_in, _Login(None, tls, -math.inf)
        self._lock = threading.Lock()

    def authorization(self) -> str | None:
        with self._lock:
            if time.time() > self._login.expiry:
                self._login = self._log_in()
            return self._login.authorization

    def tls(self) -> ssl.SSLContext:
        return self._login.tls

    def rejected(self) -> None:
        self._login = self._login._replace(expiry=-math.inf)


def credentials(context: Entry, cluster: Entry, user: Entry) -> Credentials:
    """Choose the user's credential as kubectl does: a plugin runs only if there is no other."""
    server = _server(cluster)
    found = Credentials(
        server=server,
        tls=lambda: tls_context(None),
        authorization=lambda: None,
        context=context.name,
        namespace=context.fields.get("namespace", ""),
        tls_name=cluster.fields.get("tls-server-name", ""),
        proxy=proxy.choose(server, cluster.fields.get("proxy-url", "")),
        impersonation=_impersonation(user.fields),
        compression="disable-compression" not in cluster.fields,
    )
    if server.startswith("http://"):  # kubectl sends no credential in the clear
        return found
    for one, other in _EXCLUSIVE:
        if {one, other} <= cluster.fields.keys() or {one, other} <= user.fields.keys():
            raise InputError(f"{one} and {other} are both set; remove one")
    tls = _tls(cluster.fields, user.fields)
    found = found._replace(tls=lambda: tls)
    if authorization := _token_or_password(user.fields):
        return found._replace(authorization=authorization)
    certificate = user.fields.keys() & {"client-certificate", "client-certificate-data"}
    if "auth-provider" in user.fields:
        login = _Expiring(lambda: _oidc(user, tls), tls)
    elif "exec" in user.fields and not certificate:
        login = _Expiring(lambda: _run_plugin(user, cluster.fields), tls)
    else:
        return found
    return found._replace(tls=login.tls, authorization=login.authorization, rejected=login.rejected)


def _server(cluster: Entry) -> str:
    text = cluster.fields.get("server", "")
    subject = f"the server of the cluster {cluster.name!r}"
    malformed = f"{subject} is missing or not a URL; write it as https://HOST:PORT"
    try:
        url = urlsplit(text if "://" in text else f"http://{text}")
        usable = url.scheme in ("http", "https") and url.hostname and url.port != 0
    except ValueError:
        raise InputError(malformed) from None
    if "@" in url.netloc:
        raise InputError(f"{subject} holds a login; move it to the user's username and password")
    if not usable or " " in text or not text.isprintable():
        raise InputError(malformed)
    return f"{url.scheme}://{url.netloc}{url.path.rstrip('/')}"


def _impersonation(user: Json) -> list[tuple[str, str]]:
    """The package ignores `as`, and would act with the user's own rights."""
    if "as" not in user:
        if any(user.get(key) for key in ("as-uid", "as-groups", "as-user-extra")):
            raise InputError("as-uid, as-groups and as-user-extra need a user; set `as`")
        return []
    headers = [("Impersonate-User", user["as"])]
    if "as-uid" in user:
        headers.append(("Impersonate-Uid", user["as-uid"]))
    headers += [("Impersonate-Group", group) for group in user.get("as-groups", ())]
    for key, values in user.get("as-user-extra", {}).items():
        if not isinstance(values, list | None):
            raise InputError("each value of as-user-extra must be a list")
        name = "Impersonate-Extra-" + quote(str(key), safe="!#$&'*+^`|")
        headers += [(name, value) for value in values or ()]
    # A blank name would be sent as no name, and the server would then not impersonate.
    usable = all(isinstance(value, str) and value.isprintable() for _, value in headers)
    if not usable or not user["as"].strip():
        raise InputError("`as` is blank, or an as- field is not text or has a line break; fix it")
    return headers


def _file(fields: Json, key: str) -> str | None:
    """Return the file that `key` names, or a temporary one with what `key`-data holds."""
    try:
        path: str | None = FileOrData(fields, key).as_file()
    except ConfigException:  # it shows the path, which may be a key in the wrong field
        raise InputError(f"{key} names no file; correct it, or use {key}-data") from None
    except ValueError:
        raise InputError(f"{key}-data is not base64; encode the PEM file with `base64`") from None
    except OSError:
        raise InputError(f"{key}-data needs a temporary file; set a writable TMPDIR") from None
    return path


def _tls(cluster: Json, user: Json) -> ssl.SSLContext:
    try:
        tls = tls_context(_file(cluster, "certificate-authority"))
    except OSError:
        problem = "certificate-authority holds no certificate in PEM form that can be read"
        raise InputError(f"{problem}; replace it") from None
    if "insecure-skip-tls-verify" in cluster:
        tls.check_hostname = False
        tls.verify_mode = ssl.CERT_NONE
    if certificate := _file(user, "client-certificate"):
        if not (key := _file(user, "client-key")):
            raise InputError("the client certificate has no key; set client-key or client-key-data")
        try:
            tls.load_cert_chain(certificate, key, password="")  # or OpenSSL would ask for one
        except OSError:
            need = "give a matching pair in PEM form, readable and with no passphrase"
            raise InputError(f"the client certificate and its key cannot be used; {need}") from None
    return tls


def _token_or_password(fields: Json) -> Callable[[], str] | None:
    """The package prefers `token` to `tokenFile`, and sends a password as Latin-1."""
    inline = bearer(fields["token"], "token") if "token" in fields else ""
    if "tokenFile" in fields:
        return TokenFile(fields["tokenFile"], "tokenFile", inline).authorization
    if inline:
        return lambda: inline
    if "username" in fields:
        login = f"{fields['username']}:{fields.get('password', '')}"
        return lambda: f"Basic {b64encode(login.encode()).decode()}"
    return None


def _run_plugin(user: Entry, cluster: Json) -> _Login:
    """Use the package's runner, not its loader, which goes on anonymously after a failure."""
    config = kubeconfig.checked(user.fields["exec"], "exec")
    config["args"] = _shell_arguments(config, os.path.dirname(user.file))
    config["env"] = [{"value": ""} | kubeconfig.checked(v, "env") for v in config.get("env", ())]
    if not all(str(each.get("name", "")).isidentifier() for each in config["env"]):  # sh drops it
        raise InputError("a variable in exec.env has no name of letters, digits and _; rename it")
    title = f"the exec plugin {config['command']}"
    told = dict(cluster)
    if authority := _file(cluster, "certificate-authority"):
        told["certificate-authority-data"] = b64encode(Path(authority).read_bytes()).decode()
    try:
        node = ConfigNode("exec", config | {"command": "/bin/sh"})
        status = ExecProvider(node, None, ConfigNode("cluster", told)).run()
        token, expiry = (status.get("token") or "").strip(), status.get("expirationTimestamp")
        expires = parse_rfc3339(expiry).timestamp() if expiry else math.inf
    except (ConfigException, OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        if isinstance(error, ConfigException):  # it has the plugin's stderr, which kubectl shows
            print(error, file=sys.stderr)
        fix = "log in again, or run it by hand with its args and env"
        raise InputError(f"{title} failed, or printed no valid ExecCredential; {fix}") from None
    certificate, key = status.get("clientCertificateData"), status.get("clientKeyData")
    if bool(certificate) != bool(key) or not (token or certificate):
        raise InputError(f"{title} must print a token, or a certificate and its key; update it")
    pair = b64encode(f"{certificate}\n{key}".encode(errors="replace"))
    own = {"client-certificate-data": pair, "client-key-data": pair} if certificate else {}
    authorization = bearer(token, f"the token of {title}") if token else None
    return _Login(authorization, _tls(cluster, own), expires)


def _shell_arguments(config: Json, folder: str) -> list[str]:
    """Left alone, the package gives a plugin our piped input, and may hide its prompts."""
    command, mode = config.get("command"), config.get("interactiveMode", "IfAvailable")
    if not command:
        raise InputError("exec has no command; name the plugin's program")
    if config.get("apiVersion") not in (f"{_GROUP}/v1", f"{_GROUP}/v1beta1"):
        raise InputError(f"exec.apiVersion must be {_GROUP}/v1 or v1beta1; update the plugin")
    if mode not in ("Never", "IfAvailable", "Always"):
        raise InputError("exec.interactiveMode must be Never, IfAvailable or Always")
    if mode == "Always" and not (os.isatty(0) and os.isatty(1)):
        raise InputError("exec.interactiveMode is Always; run this in a terminal, with no pipe")
    program = shutil.which(os.path.join(folder, command) if os.sep in command else command)
    if not program:
        name = command.split(" ")[0]  # arguments may be secret
        fix = " ".join(config.get("installHint", "install it").split())
        raise InputError(f"the exec plugin {name} is missing or not executable; {fix}")
    prompts = "command exec 2>/dev/tty; " if os.isatty(2) else ""
    no_input = " </dev/null" if mode == "Never" or not os.isatty(0) else ""
    return ["-c", f'{prompts}exec "$@"{no_input}', "sh", program, *config.get("args", ())]


def _oidc(user: Entry, tls: ssl.SSLContext) -> _Login:
    if (name := user.fields["auth-provider"].get("name")) != "oidc":
        fix = "use an exec plugin: gke-gcloud-auth-plugin for gcp, kubelogin for azure"
        raise InputError(f"the auth-provider {name!r} works neither here nor in kubectl; {fix}")
    token = dig(user.fields, "auth-provider", "config", "id-token")
    if _expiry(token) < time.time():
        with kubeconfig.editing(user.file) as document:
            # As it is now: another process may have spent the refresh token that we first saw.
            users = {each.get("name"): each for each in document.get("users") or ()}
            config = dig(users, user.name, "user", "auth-provider", "config") or {}
            if _expiry(config.get("id-token")) < time.time():
                config.update(_renew(kubeconfig.checked(config, "the oidc config")))
            token = config["id-token"]
    return _Login(bearer(token, "the oidc id-token"), tls, _expiry(token))


def _expiry(token: str | None) -> float:
    try:
        _, claims, _ = (token or _EXPIRED).split(".")
        expiry = float(json.loads(urlsafe_b64decode(claims + "==")).get("exp", math.inf))
    except (ValueError, TypeError, AttributeError):
        raise InputError("the oidc id-token is not a JWT; log in again") from None
    return expiry - _MARGIN_SECONDS


def _renew(config: Json) -> dict[str, str]:
    for key in ("refresh-token", "idp-issuer-url", "client-id"):
        if key not in config:
            raise InputError(f"the oidc id-token has expired and there is no {key}; log in again")
    failed = "the oidc id-token has expired and was not renewed"
    fix = "run a kubectl command to renew it, or use the exec plugin oidc-login"
    issuer = config["idp-issuer-url"].rstrip("/")
    if not issuer.startswith("https://") or proxy.choose(issuer):  # the package misroutes it
        raise InputError(f"{failed}: idp-issuer-url is not https://, or is behind a proxy; {fix}")
    # Given no CA, the package verifies nothing.
    system = ssl.get_default_verify_paths().cafile or certifi.where()
    defaults = {"idp-certificate-authority": system, "client-secret": ""}
    given = defaults | config | {"idp-issuer-url": issuer, "id-token": _EXPIRED}
    document = {
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "it"}}],
        "clusters": [{"name": "it", "cluster": {}}],
        "users": [{"name": "it", "user": {"auth-provider": {"name": "oidc", "config": given}}}],
    }
    try:
        load_kube_config_from_dict(document, "it", Configuration())  # it updates `given`
    except Exception as error:  # those of three libraries, some with the issuer's answer
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            cause = "the issuer's certificate is not trusted; set idp-certificate-authority"
            raise InputError(f"{failed}: {cause}") from None
        raise InputError(f"{failed} ({type(error).__name__}); {fix}") from None
    if given["id-token"] == _EXPIRED:  # the package is silent about some refusals
        raise InputError(f"{failed}: the issuer refused; check idp-issuer-url and client-id")
    return {key: given[key] for key in ("id-token", "refresh-token")}
