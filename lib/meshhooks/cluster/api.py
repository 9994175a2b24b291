"""Requests to the API server. Each has a deadline, and each thread has its own connection."""

import json
import socket
import threading
import time
from base64 import b64encode
from collections.abc import Iterator
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import quote, unquote, urlencode, urlsplit

from meshhooks.cluster.credentials import Credentials
from meshhooks.protocol.objects import Json, Ref

_PAGE = 500
_RETRIES = 10  # as in client-go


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
            message, details = answer["message"], answer.get("details")
        except (ValueError, LookupError, TypeError):
            message, details = f"HTTP {status} {body.decode(errors='replace')[:200]}".strip(), None
        if not isinstance(details, dict):  # a gateway's JSON is not a Status
            details = {}
        wait = _seconds(retry_after) or _seconds(str(details.get("retryAfterSeconds")))
        if status in (429, 502, 503, 504) or (status >= 500 and wait):
            return UnavailableError(status, message, details, wait)
        return ApiError(status, message, details, wait)


class UnavailableError(ApiError):
    """There was no answer, so nothing was learned and a retry may help."""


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
        headers = {"Content-Type": f"application/{media}", "Accept": "application/json"}
        headers.update(self.headers())
        target = self._url.path.rstrip("/") + path + (f"?{urlencode(query)}" if query else "")
        data = None if body is None else json.dumps(body).encode()
        deadline = time.monotonic() + (self.timeout if seconds is None else seconds)
        for _ in range(_RETRIES):
            try:
                return self._attempt(method, target, data, headers, deadline)
            except UnavailableError as error:
                if not 0 < error.retry_after < deadline - time.monotonic():
                    raise
                time.sleep(error.retry_after)
        return self._attempt(method, target, data, headers, deadline)

    def plural(self, api_version: str, kind: str) -> str | None:
        """None only when the server says that it has no such kind."""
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
        """With no name, the path of the collection."""
        plural = self.plural(ref.api_version, ref.kind)
        if plural is None:
            raise ApiError(404, f"the cluster does not serve {ref.kind} in {ref.api_version}")
        scope = ("namespaces", ref.namespace) if ref.namespace else ()
        parts = [quote(part, safe="") for part in (*scope, plural, ref.name, subresource) if part]
        return "/".join([_root(ref.api_version), *parts])

    def get(self, ref: Ref) -> Json | None:
        """The live object, or None if it is gone or its name has passed to another."""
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
        path = self.path(Ref(api_version, kind, namespace, ""))
        query = {key: value for key, value in selectors.items() if value}
        while True:
            page = self.request("GET", path, None, "json", seconds=None, limit=_PAGE, **query)
            for item in page.get("items") or ():
                yield {"apiVersion": api_version, "kind": kind, **item}
            if not (token := page["metadata"].get("continue")):
                return
            query["continue"] = token

    def headers(self) -> dict[str, str]:
        authorization = self.credentials.authorization()
        return {
            "User-Agent": "meshhooks",
            **({"Authorization": authorization} if authorization else {}),
        }

    def take_socket(self, timeout: float) -> socket.socket:
        """The one that this thread has just used, which saves a TLS handshake, or else a new one."""
        idle: socket.socket | None = getattr(self._thread, "idle", None)
        self._thread.idle = None
        # One that has waited may have been closed, and a write cannot be sent twice to find out.
        if idle and time.monotonic() - self._thread.last_used < 1:
            idle.settimeout(timeout)
            return idle
        if idle:
            idle.close()
        return self._dial(timeout)

    def _dial(self, timeout: float) -> socket.socket:
        host = self._url.hostname or ""
        port = self._url.port or (443 if self._url.scheme == "https" else 80)
        connection = HTTPConnection(host, port, timeout=timeout)
        if self.credentials.proxy:
            proxy = urlsplit(self.credentials.proxy)
            if proxy.scheme != "http":
                raise OSError(
                    f"only http:// proxies work, not {proxy.scheme}://; go through `kubectl proxy`"
                )
            login = b64encode(unquote(f"{proxy.username}:{proxy.password or ''}").encode()).decode()
            connection = HTTPConnection(proxy.hostname or "", proxy.port, timeout=timeout)
            connection.set_tunnel(
                host, port, {"Proxy-Authorization": f"Basic {login}"} if proxy.username else {}
            )
        connection.connect()
        plain: socket.socket = connection.sock
        if self._url.scheme != "https":
            return plain
        return self.credentials.tls.wrap_socket(
            plain, server_hostname=self.credentials.tls_name or host
        )

    def _attempt(
        self,
        method: str,
        target: str,
        data: bytes | None,
        headers: dict[str, str],
        deadline: float,
    ) -> Json:
        connection = HTTPConnection(self._url.netloc)
        try:
            connection.sock = self.take_socket(_remaining(deadline))
            connection.sock.settimeout(_remaining(deadline))
            connection.request(method, target, data, headers)
            response = connection.getresponse()
            answer = response.read()
            self._thread.idle, self._thread.last_used = connection.sock, time.monotonic()
            if response.status >= 300:
                raise ApiError.of(response.status, answer, response.getheader("Retry-After", ""))
            result: Json = json.loads(answer)
        except (OSError, HTTPException, ValueError) as error:
            self._thread.idle = None
            connection.close()
            message = f"no answer from {self.credentials.server}: {error}"
            raise UnavailableError(0, message) from None
        return result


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
