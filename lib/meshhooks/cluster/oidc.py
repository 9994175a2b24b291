"""The `oidc` auth-provider: an ID token that is renewed, and saved where kubectl will find it.

The `kubernetes` package renews one without checking the issuer's certificate, unless the
kubeconfig names a CA for it.
"""

import json
import math
import os
import threading
import time
from base64 import b64encode, urlsafe_b64decode
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from meshhooks.cluster import certificates, kubeconfig_file, proxy, tokens
from meshhooks.cluster.kubeconfig import Entry
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json, dig

_MARGIN_SECONDS = 10  # as in kubectl
_TIMEOUT_SECONDS = 10
_AUTHORITY = "idp-certificate-authority"


class Provider:
    def __init__(self, user: Entry):
        self._user = user
        self._token: str = dig(user.fields, "auth-provider", "config", "id-token") or ""
        self._lock = threading.Lock()

    def authorization(self) -> str:
        """Return the Authorization header, renewing the ID token if it has expired."""
        with self._lock:
            if _is_expired(self._token):
                self._token = self._renew_and_save()
            return tokens.bearer(self._token, "the oidc id-token")

    def _renew_and_save(self) -> str:
        path = self._user.file
        with _locked(path):
            # Read again: another process may have spent the refresh token that we first saw.
            document = kubeconfig_file.read(path)
            users = {each.get("name"): each for each in document.get("users") or ()}
            config = dig(users, self._user.name, "user", "auth-provider", "config") or {}
            if _is_expired(config.get("id-token") or ""):
                config.update(_renew({key: value for key, value in config.items() if value}))
                kubeconfig_file.write(path, document)
        return str(config["id-token"])


def _is_expired(token: str) -> bool:
    if not token:
        return True
    try:
        _, claims, _ = token.split(".")
        expiry = float(json.loads(urlsafe_b64decode(claims + "==")).get("exp", math.inf))
    except (ValueError, TypeError, AttributeError):
        raise InputError("the oidc id-token is not a JWT; log in again") from None
    return expiry < time.time() + _MARGIN_SECONDS


@contextmanager
def _locked(path: str) -> Iterator[None]:
    """Take kubectl's lock. A refresh token may work only once, so first be sure of saving."""
    lock = f"{path}.lock"
    try:
        os.close(os.open(path, os.O_WRONLY))
        os.close(os.open(lock, os.O_CREAT | os.O_EXCL, 0o600))
        try:
            yield
        finally:
            os.remove(lock)
    except FileExistsError:
        raise InputError(f"{lock} is in the way; remove it unless kubectl is running") from None
    except OSError as error:
        cause = f"a renewed oidc id-token cannot be saved in {path}: {error.strerror}"
        raise InputError(f"{cause}; make the file and its folder writable") from None


def _renew(config: Json) -> dict[str, str]:
    for key in ("refresh-token", "idp-issuer-url", "client-id"):
        if key not in config:
            raise InputError(f"the oidc id-token has expired and there is no {key}; log in again")
    discovery = f"{config['idp-issuer-url'].rstrip('/')}/.well-known/openid-configuration"
    try:
        endpoint = _ask(Request(discovery), config)["token_endpoint"]
        answer = _ask(_token_request(endpoint, config), config)
        refresh_token = answer.get("refresh_token") or config["refresh-token"]
        return {"id-token": str(answer["id_token"]), "refresh-token": refresh_token}
    except HTTPError as error:
        cause = f"the issuer answered HTTP {error.code}; log in again"
    except OSError as error:
        cause = f"{error}; check idp-issuer-url and {_AUTHORITY}"
    except (HTTPException, ValueError, LookupError, TypeError, AttributeError):
        cause = "the issuer gave no id_token; check idp-issuer-url, or log in again"
    raise InputError(f"the oidc id-token has expired and was not renewed: {cause}")


def _token_request(endpoint: str, config: Json) -> Request:
    form = {"grant_type": "refresh_token", "refresh_token": config["refresh-token"]}
    if "client-secret" not in config:
        return Request(endpoint, urlencode(form | {"client_id": config["client-id"]}).encode())
    request = Request(endpoint, urlencode(form).encode())
    login = f"{quote_plus(config['client-id'])}:{quote_plus(config['client-secret'])}"
    request.add_unredirected_header("Authorization", f"Basic {b64encode(login.encode()).decode()}")
    return request


def _ask(request: Request, config: Json) -> Json:
    if f"{_AUTHORITY}-data" in config:  # here kubectl allows both, and takes the data
        config = {f"{_AUTHORITY}-data": config[f"{_AUTHORITY}-data"]}
    if through := proxy.choose(request.full_url):
        request.set_proxy(str(through), "http")
        for name, value in through.headers.items():
            request.add_unredirected_header(name, value)
    secure = HTTPSHandler(context=certificates.trusting(config, _AUTHORITY))
    opener = build_opener(ProxyHandler({}), secure)
    with opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
        answer: Json = json.load(response)
    return answer
