"""A server outside the cluster: in a network namespace of its own, one hop behind the node."""

import os
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ADDRESS, _ROUTER = "192.0.2.10", "192.0.2.9"
TLS, HTTP, OTHER = 9443, 9080, 9081  # its ports; the last is HTTP too


def name_for(label, address=ADDRESS):
    """The cluster's name server gives this name that address."""
    return f"{label}-at-{address.replace('.', '-')}.uds.dev"


@contextmanager
def server(cluster_folder):
    command = ["unshare", "--net", sys.executable, __file__, f"{cluster_folder}/tls"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"listening\n"
        there = f"nsenter --net=/proc/{process.pid}/ns/net"
        for line in (
            f"ip link add outside type veth peer name eth0 netns {process.pid}",
            f"ip address add {_ROUTER}/30 dev outside",
            "ip link set outside up",
            f"{there} ip address add {ADDRESS}/30 dev eth0",
            f"{there} ip link set eth0 up",
            f"{there} ip route add default via {_ROUTER}",
        ):
            subprocess.run(line.split(), check=True)
        yield


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        """Answer with the address that the request came from."""
        body = self.client_address[0].encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _serve(folder):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{folder}/tls.crt", f"{folder}/tls.key")
    for port in (TLS, HTTP, OTHER):
        one = ThreadingHTTPServer(("", port), _Handler)
        if port == TLS:
            one.socket = context.wrap_socket(one.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=one.serve_forever, daemon=True).start()
    os.write(1, b"listening\n")
    sys.stdin.read()  # it ends with the test, and its link with it


if __name__ == "__main__":
    _serve(sys.argv[1])
