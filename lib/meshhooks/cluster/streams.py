"""Exec and port-forward, over the API server's channel protocol.

The official client's `stream()` is not thread-safe, and its timeout misses the handshake. Here each
call has its own socket and one deadline for all of it.
"""

import json
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlencode

import websocket

from meshhooks.cluster.api import Api, ApiError, UnavailableError
from meshhooks.protocol.objects import Ref, dig

_MAX_OUTPUT = 2000
# The API server reports these as its own internal error.
_NODE_UNREACHABLE = re.compile("error dialing backend|error sending request")


class Exit(NamedTuple):
    code: int | None  # None when the command did not start, or the stream ended with no status
    output: str


class _Channels:
    """Messages whose first byte is a channel number."""

    def __init__(self, socket: websocket.WebSocket, deadline: float):
        self.socket, self.deadline = socket, deadline

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        while (remaining := self.deadline - time.monotonic()) > 0:
            self.socket.settimeout(remaining)
            try:
                opcode, data = self.socket.recv_data()
            except (websocket.WebSocketConnectionClosedException, ConnectionError):
                return
            if opcode == websocket.ABNF.OPCODE_CLOSE:
                return
            if data:
                yield data[0], data[1:]
        raise TimeoutError


def execute(api: Api, pod: Ref, container: str, command: Sequence[str], timeout: float) -> Exit:
    query = [
        ("container", container),
        ("stdout", "true"),
        ("stderr", "true"),
        *(("command", c) for c in command),
    ]
    output = b""
    with _open(api, f"{api.path(pod, 'exec')}?{urlencode(query)}", timeout) as channels:
        for channel, data in channels:
            if channel == 3 and data:
                return _exit(data, output.decode(errors="replace").strip())
            output = (output + data)[:_MAX_OUTPUT]
    return Exit(None, "")


def post(api: Api, pod: Ref, port: int, path: str, timeout: float) -> int | None:
    """POST to the pod's own localhost.

    Returns the HTTP status, or None if the stream ended with no answer.
    """
    head = (
        f"POST {path} HTTP/1.1\r\nHost: localhost:{port}\r\n"
        "User-Agent: meshhooks\r\nContent-Length: 0\r\n"
    )
    received = {
        0: b"",
        1: b"",
    }  # the answer and the error; each opens with two bytes that give the port
    with _open(api, f"{api.path(pod, 'portforward')}?ports={port}", timeout) as channels:
        channels.socket.send_binary(b"\0" + head.encode() + b"Connection: close\r\n\r\n")
        for channel, data in channels:
            received[channel] = (received.get(channel, b"") + data)[:_MAX_OUTPUT]
            words = received[0][2:].split(maxsplit=2)
            if len(words) == 3 and words[1].isdigit():
                return int(words[1])
            if error := received[1][2:].decode(errors="replace"):
                if "refused" in error:
                    raise ConnectionRefusedError("nothing listens there")
                raise ConnectionError(error)
    return None


@contextmanager
def _open(api: Api, path: str, timeout: float) -> Iterator[_Channels]:
    deadline = time.monotonic() + timeout
    socket = _handshake(api, path, deadline)
    try:
        yield _Channels(socket, deadline)
    except websocket.WebSocketTimeoutException:
        raise TimeoutError from None
    except websocket.WebSocketException as error:
        raise ConnectionError(str(error)) from None
    finally:
        socket.shutdown()  # type: ignore[no-untyped-call]


def _handshake(api: Api, path: str, deadline: float) -> websocket.WebSocket:
    """Open a stream. Whatever fails here has not reached the pod, so it raises an `ApiError`."""
    url = api.credentials.server.replace("http", "ws", 1).rstrip("/") + path
    socket = websocket.WebSocket(skip_utf8_validation=True)
    try:
        connection = api.take_socket(deadline - time.monotonic())
        connection.settimeout(max(deadline - time.monotonic(), 0.01))
        socket.connect(  # type: ignore[no-untyped-call]
            url,
            socket=connection,
            header=[f"{name}: {value}" for name, value in api.headers()],
            subprotocols=["v4.channel.k8s.io"],
            suppress_origin=True,
            redirect_limit=0,
        )
    except websocket.WebSocketBadStatusException as status:
        if status.status_code == 401:
            api.credentials.rejected()
        wait = (status.resp_headers or {}).get("retry-after", "")
        error = ApiError.of(status.status_code, status.resp_body or b"", wait)
        if _NODE_UNREACHABLE.search(str(error)):
            raise UnavailableError(error.status, f"no answer from its node: {error}") from None
        raise error from None
    except (websocket.WebSocketException, OSError) as error:
        raise UnavailableError(0, f"no answer from the API server or the node: {error}") from None
    return socket


def _exit(data: bytes, output: str) -> Exit:
    status = json.loads(data)
    if status.get("status") == "Success":
        return Exit(0, output)
    for cause in dig(status, "details", "causes") or ():
        if cause.get("reason") == "ExitCode":
            return Exit(int(cause["message"]), output)
    return Exit(None, status.get("message") or "failed")
