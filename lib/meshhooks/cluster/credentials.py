"""Where the API server is and how to prove who we are."""

import os
import ssl
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from meshhooks.errors import InputError

if TYPE_CHECKING:
    from meshhooks.cluster.proxy import Proxy

_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


class Credentials(NamedTuple):
    server: str
    tls: Callable[[], ssl.SSLContext]  # asked for each connection, since certificates expire
    authorization: Callable[[], str | None]  # asked for each request, since tokens expire
    context: str = ""
    namespace: str = ""
    tls_name: str = ""
    proxy: "Proxy | None" = None
    impersonation: Sequence[tuple[str, str]] = ()
    compression: bool = True
    rejected: Callable[[], None] = lambda: None  # called after a 401


def of_service_account() -> Credentials:
    """Connect as the pod's service account.

    It is two files and two variables. Importing `kubernetes` would double the time of a stop.
    """
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    port = os.environ.get("KUBERNETES_SERVICE_PORT", "443")
    try:
        context = tls_context(f"{_ACCOUNT}/ca.crt")
    except OSError as error:
        message = f"cannot use the service account in {_ACCOUNT}: {error}; mount its token"
        raise InputError(message) from None
    token = TokenFile(f"{_ACCOUNT}/token", f"{_ACCOUNT}/token")
    server = f"https://[{host}]:{port}" if ":" in host else f"https://{host}:{port}"
    return Credentials(server, lambda: context, token.authorization)


def tls_context(authority: str | None) -> ssl.SSLContext:
    """Trust the file `authority`, or else the system's CAs, as Go and so kubectl does."""
    tls = ssl.create_default_context(cafile=authority)
    # Python 3.13 turned strict checks on, which a CA with no key identifiers fails.
    tls.verify_flags &= ~ssl.VERIFY_X509_STRICT
    # Any certificate in the file is an anchor, even one that is not self-signed.
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    tls.hostname_checks_common_name = False
    return tls


def bearer(token: str, origin: str) -> str:
    """Return the Authorization header for a token. Errors name its `origin`, and never show it."""
    token = token.strip()
    if not token:
        raise InputError(f"{origin} is empty; put a token in it")
    if not token.isprintable():
        raise InputError(f"{origin} has a line break or a control character; give only the token")
    return f"Bearer {token}"


class TokenFile:
    """A token that another program rotates, so it is read for each request."""

    def __init__(self, path: str, origin: str, known: str = ""):
        self._path, self._origin, self._known = path, origin, known

    def authorization(self) -> str:
        """Return the header for the file's token, or the last good one if the file has none now."""
        try:
            self._known = bearer(self._read(), self._origin)
        except InputError:
            if not self._known:
                raise
        return self._known

    def _read(self) -> str:
        try:
            with open(self._path, encoding="utf-8-sig") as file:
                return file.read()
        except OSError as error:
            raise InputError(f"{self._origin} cannot be read: {error.strerror}") from None
        except ValueError:
            raise InputError(f"{self._origin} is not text; save it as UTF-8") from None
