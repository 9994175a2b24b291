"""Requests to the API server. Each has a deadline, and each thread has its own connection."""

import json
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Iterator
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlsplit

from meshhooks.cluster.credentials import Credentials
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json, Ref, dig

_PAGE = 500
_RETRIES = 10  # as in client-go
_EXPIRED_TOKENS = 3  # in one list
_CHUNK = 2**16
_GZIP = zlib.MAX_WBITS + 16


class ApiError(Exception):
    """The server said no. `status` is the HTTP code, and the message is the server's own.

    `retry_after` is the wait that the server asked for, in seconds, or 0.
    """

    def __init__(
        self,
        status: int,
        message: str,
        details: Json | None = None,
        retry_after: float = 0,
    ):
        super().__init__(message)
        self.status, self.details, self.retry_after = status, details or {}, retry_after

    @staticmethod
    def of(status: int, body: bytes, retry_after: str = "") -> "ApiError":
        """Build the error for an answer. `retry_after` is the header of that name."""
        try:
            answer = json.loads(body)
            message = str(answer["message"])
        except (ValueError, LookupError, TypeError):
            answer, message = {}, f"HTTP {status} {body.decode(errors='replace')[:200]}".strip()
        details = answer.get("details")
        if not isinstance(details, dict):  # a gateway's JSON is not a Status
            details = {}
        wait = _seconds(retry_after) or _seconds(str(details.get("retryAfterSeconds")))
        if 300 <= status < 400:
            fix = "set the kubeconfig's server to the address that it leads to"
            return ApiError(status, f"HTTP {status}: a redirect is not followed; {fix}")
        if status == 410:
            return _ExpiredError(message, details, dig(answer, "metadata", "continue") or "")
        if status in (429, 502, 503, 504) or (status >= 500 and wait):
            return UnavailableError(status, message, details, wait)
        return ApiError(status, message, details, wait)


class UnavailableError(ApiError):
    """There was no answer, so nothing was learned and a retry may help."""


class _ExpiredError(ApiError):
    """A list's `continue` token is too old. `token` is the one offered in its place, if any."""

    def __init__(self, message: str, details: Json, token: str):
        super().__init__(410, message, details)
        self.token = token


class _Request(NamedTuple):
    method: str
    target: str
    data: bytes
    headers: list[tuple[str, str]]


class Api:
    def __init__(self, credentials: Credentials, timeout: float = 5):
        self.credentials, self.timeout = credentials, timeout
        self._url = urlsplit(credentials.server)
        self._thread = threading.local()
        self._discovery = threading.Lock()
        self._plurals = {"v1": {"Pod": "pods", "Event": "events"}}

    def request(
        self,
        method: str,
        path: str,
        body: Any = None,
        media: str = "json",
        *,
        seconds: float | None = None,
        **query: object,
    ) -> Json:
        """Send a request and return its answer, within `seconds` or else `self.timeout`.

        It is sent again when the server asks for that and the wait fits in the time.
        """
        headers = [
            ("Accept", "application/json"),
            ("Accept-Encoding", "gzip" if self.credentials.compression else "identity"),
            ("Content-Type", f"application/{media}"),
            *self.headers(),
        ]
        target = self._url.path.rstrip("/") + path + (f"?{urlencode(query)}" if query else "")
        data = b"" if body is None else json.dumps(body).encode()
        if method != "GET" or data:
            headers.append(("Content-Length", str(len(data))))
        request = _Request(method, target, data, headers)
        deadline = time.monotonic() + (self.timeout if seconds is None else seconds)
        for _ in range(_RETRIES):
            try:
                return self._attempt(request, deadline)
            except UnavailableError as error:
                if not 0 < error.retry_after < deadline - time.monotonic():
                    raise
                time.sleep(error.retry_after)
        return self._attempt(request, deadline)

    def plural(self, api_version: str, kind: str) -> str | None:
        """Return a kind's plural, or None when the server says that it has no such kind."""
        with self._discovery:
            if kind not in self._plurals.get(api_version, ()):
                try:
                    resources = self.request("GET", _root(api_version))["resources"]
                except ApiError as error:
                    if error.status != 404:
                        raise
                    return None
                plurals = {r["kind"]: r["name"] for r in resources if "/" not in r["name"]}
                self._plurals[api_version] = plurals
            return self._plurals[api_version].get(kind)

    def path(self, ref: Ref, subresource: str = "") -> str:
        """Return an object's path or, with no name, that of its collection."""
        plural = self.plural(ref.api_version, ref.kind)
        if plural is None:
            raise ApiError(404, f"the cluster does not serve {ref.kind} in {ref.api_version}")
        scope = ("namespaces", ref.namespace) if ref.namespace else ()
        parts = [quote(part, safe="") for part in (*scope, plural, ref.name, subresource) if part]
        return "/".join([_root(ref.api_version), *parts])

    def get(self, ref: Ref) -> Json | None:
        """Return the live object, or None if it is gone or its name has passed to another."""
        try:
            live = self.request("GET", self.path(ref))
        except ApiError as error:
            if error.status == 404:
                return None
            raise
        return live if ref.uid in ("", live["metadata"]["uid"]) else None

    def items(
        self,
        api_version: str,
        kind: str,
        namespace: str = "",
        **selectors: str,
    ) -> Iterator[Json]:
        """Yield each object of a kind once, reading a page at a time."""
        path = self.path(Ref(api_version, kind, namespace, ""))
        seen = set()
        for page in self._pages(path, {key: value for key, value in selectors.items() if value}):
            for item in page.get("items") or ():
                name = (dig(item, "metadata", "namespace"), dig(item, "metadata", "name"))
                if name not in seen:  # the list may have started again
                    seen.add(name)
                    yield {"apiVersion": api_version, "kind": kind, **item}

    def headers(self) -> list[tuple[str, str]]:
        """Return the headers that say who we are. A name may come more than once."""
        try:
            authorization = self.credentials.authorization()
        except InputError as error:
            message = f"no credentials for {self.credentials.server}: {error}"
            raise UnavailableError(0, message) from None
        headers = [("User-Agent", "meshhooks"), *self.credentials.impersonation]
        if authorization:
            headers.append(("Authorization", authorization))
        return headers

    def take_socket(self, timeout: float) -> socket.socket:
        """Return the socket that this thread has just used, to save a handshake, or a new one."""
        idle: socket.socket | None = getattr(self._thread, "idle", None)
        self._thread.idle = None
        if idle and self._is_reusable(idle):
            idle.settimeout(timeout)
            return idle
        if idle:
            idle.close()
        return self._dial(timeout)

    def connect(self) -> None:
        """Leave this thread a socket, so that its next request takes only the server's time."""
        try:
            self._thread.idle = self.take_socket(self.timeout)
        except (OSError, HTTPException) as error:
            raise self._no_answer(error) from None
        self._thread.last_used = time.monotonic()

    def _no_answer(self, error: Exception) -> UnavailableError:
        route = f" through the proxy {self.credentials.proxy}" if self.credentials.proxy else ""
        return UnavailableError(0, f"no answer from {self.credentials.server}{route}: {error}")

    def _is_reusable(self, idle: socket.socket) -> bool:
        if isinstance(idle, ssl.SSLSocket) and idle.context is not self.credentials.tls():
            return False  # it presented a certificate that has since been renewed
        # One that has waited may have been closed, and a write cannot be sent twice to find out.
        last_used: float = self._thread.last_used
        return time.monotonic() - last_used < 1

    def _pages(self, path: str, selectors: dict[str, str]) -> Iterator[Json]:
        token, expiries = "", 0
        while True:
            query: Json = {**selectors, "continue": token} if token else selectors
            try:
                page = self.request("GET", path, limit=_PAGE, **query)
            except _ExpiredError as error:
                expiries += 1
                if not token or expiries > _EXPIRED_TOKENS:
                    raise
                token = error.token  # with none on offer, the list starts again
                continue
            yield page
            token = dig(page, "metadata", "continue")
            if not token:
                return

    def _dial(self, timeout: float) -> socket.socket:
        deadline = time.monotonic() + timeout
        host = self._url.hostname or ""
        port = self._url.port or (443 if self._url.scheme == "https" else 80)
        if proxy := self.credentials.proxy:
            connection = HTTPConnection(proxy.host, proxy.port, timeout=timeout)
            bracketed = f"[{host}]" if ":" in host else host
            connection.set_tunnel(bracketed, port, {"Host": f"{bracketed}:{port}", **proxy.headers})
        else:
            connection = HTTPConnection(host, port, timeout=timeout)
        connection.connect()
        plain: socket.socket = connection.sock
        if self._url.scheme != "https":
            return plain
        plain.settimeout(_remaining(deadline))
        name = self.credentials.tls_name or host
        return self.credentials.tls().wrap_socket(plain, server_hostname=name)

    def _attempt(self, request: _Request, deadline: float) -> Json:
        try:
            response, answer = self._exchange(request, deadline)
            if response.status < 300:
                return _object(answer)
        except (OSError, HTTPException, ValueError, zlib.error) as error:
            raise self._no_answer(error) from None
        if response.status == 401:
            self.credentials.rejected()
        if authorization := dict(request.headers).get(
            "Authorization"
        ):  # a gateway's page may echo it
            answer = answer.replace(authorization.encode(), b"(hidden)")
        raise ApiError.of(response.status, answer, response.getheader("Retry-After", ""))

    def _exchange(self, request: _Request, deadline: float) -> tuple[HTTPResponse, bytes]:
        method, target, data, headers = request
        connection = HTTPConnection(self._url.netloc)
        connection.sock = sock = self.take_socket(_remaining(deadline))
        try:
            sock.settimeout(_remaining(deadline))
            connection.putrequest(method, target, skip_accept_encoding=True)
            for name, value in headers:
                connection.putheader(name, value.encode())
            connection.endheaders(data)
            response = connection.getresponse()
            answer = _body(response, sock, deadline)
        except Exception:
            connection.close()
            raise
        self._thread.idle, self._thread.last_used = connection.sock, time.monotonic()
        return response, answer


def _body(response: HTTPResponse, sock: socket.socket, deadline: float) -> bytes:
    """Read in pieces, so that an answer which trickles in cannot outlast the deadline."""
    pieces = []
    while not response.isclosed():
        sock.settimeout(_remaining(deadline))
        pieces.append(response.read1(_CHUNK))
        if response.length == 0:
            response.close()
    answer = b"".join(pieces)
    if response.getheader("Content-Encoding") == "gzip":
        return zlib.decompress(answer, _GZIP)
    return answer


def _object(answer: bytes) -> Json:
    value = json.loads(answer)
    if not isinstance(value, dict):
        raise ValueError("what came is not a JSON object")
    return value


def _remaining(deadline: float) -> float:
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise TimeoutError("timed out")
    return seconds


def _seconds(text: str) -> float:
    """Read whole seconds. Like client-go, take a date or anything else as no wait."""
    return float(text) if text.strip().isdecimal() else 0


def _root(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
