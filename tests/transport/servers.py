"""Loopback servers that note what reaches them. They know nothing of Kubernetes."""

import hashlib
import json
import select
import socket
import ssl
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

CERTIFICATES = Path(__file__).parent / "certificates"
_WEBSOCKET_GUID = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"  # RFC 6455


class Answer(NamedTuple):
    status: int = 200
    body: object = None  # bytes, or a value to send as JSON
    headers: tuple = ()
    withheld: bool = False  # never sent
    chunked: bool = False


class Stream(NamedTuple):
    """An answer that accepts a WebSocket, and sends these bytes on it."""

    data: bytes = b""
    listens: bool = False  # first it adds one message of the client's to `Server.heard`
    hangs: bool = False  # it stays open until the client leaves


def frame(payload, opcode=2):
    """Wrap bytes as one WebSocket message. The opcode 8 closes the stream."""
    size = len(payload)
    length = bytes([size]) if size < 126 else bytes([126]) + size.to_bytes(2)
    return bytes([0x80 | opcode]) + length + payload


class Seen(NamedTuple):
    method: str
    path: str
    headers: object
    body: bytes
    certificate: str | None
    port: int  # the client's, which tells its connections apart

    @property
    def identity(self):
        """All that says who is asking."""
        found = {"certificate": [self.certificate]} if self.certificate else {}
        for name, value in self.headers.items():
            if name.lower().startswith(("authorization", "impersonate-")):
                found.setdefault(name.lower(), []).append(value.encode("latin-1").decode())
        return found


class Server(ThreadingHTTPServer):
    """Gives its `answers` in turn, then {}. As a proxy, it tunnels only to `upstream`."""

    def __init__(self, certificate="server"):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.seen, self.answers, self.upstream = [], [], None
        self.heard = []
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(CERTIFICATES / f"{certificate}.crt", CERTIFICATES / "server.key")
            tls.load_verify_locations(CERTIFICATES / "ca.crt")
            tls.verify_mode = ssl.CERT_OPTIONAL
            self.socket = tls.wrap_socket(self.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Some tests make the handshake fail."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        self._note()
        answer = self.server.answers.pop(0) if self.server.answers else Answer()
        if isinstance(answer, Stream):
            self._stream(answer)
            return
        if answer.withheld:
            return
        body = answer.body
        if not isinstance(body, bytes):
            body = json.dumps({} if body is None else body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        if answer.chunked:
            headers = {"Transfer-Encoding": "chunked"}
            body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
        self.send_response(answer.status)
        for name, value in (headers | dict(answer.headers)).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def tunnel(self):
        self._note()
        self.close_connection = True
        with socket.create_connection(self.server.upstream.server_address) as upstream:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: upstream, upstream: self.connection}
            while True:
                for ready in select.select(list(other), [], [])[0]:
                    if not (data := ready.recv(65536)):
                        return
                    other[ready].sendall(data)

    do_GET = do_POST = do_PATCH = do_DELETE = answer
    do_CONNECT = tunnel

    def _stream(self, stream):
        self.close_connection = True
        proof = hashlib.sha1((self.headers["Sec-WebSocket-Key"] + _WEBSOCKET_GUID).encode())
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header("Sec-WebSocket-Accept", b64encode(proof.digest()).decode())
        self.send_header("Sec-WebSocket-Protocol", self.headers["Sec-WebSocket-Protocol"])
        self.end_headers()
        if stream.listens:
            self.server.heard.append(self._message())
        self.wfile.write(stream.data)
        if stream.hangs:
            self.rfile.read()

    def _message(self):
        _, length = self.rfile.read(2)
        length &= 0x7F
        if length == 126:
            length = int.from_bytes(self.rfile.read(2))
        mask = self.rfile.read(4)
        return bytes(byte ^ mask[at % 4] for at, byte in enumerate(self.rfile.read(length)))

    def _note(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        peer = isinstance(self.connection, ssl.SSLSocket) and self.connection.getpeercert()
        name = peer["subject"][0][0][1] if peer else None
        port = self.client_address[1]
        self.server.seen.append(Seen(self.command, self.path, self.headers, body, name, port))

    def log_message(self, *_):
        pass
