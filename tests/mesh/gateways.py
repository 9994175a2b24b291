"""An ingress gateway, as a client outside the mesh sees it."""

import socket
import ssl
import uuid
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

from meshhooks.protocol.objects import Ref
from tests.builders import manifest
from tests.e2e.kube import eventually
from tests.e2e.workloads import pods_of
from tests.mesh.pods import is_ready
from tests.mesh.replies import Reply

MARKER_HOST = "sync-marker.uds.dev"


class Gateway:
    def __init__(self, kube, istiod, name):
        self.kube, self.istiod, self.name = kube, istiod, name
        self.namespace = f"istio-{name}-gateway"
        place = self.namespace, f"{name}-ingressgateway"
        self.deployment = kube.api.get(Ref("apps/v1", "Deployment", *place))
        self.address = kube.api.get(Ref("v1", "Service", *place))["spec"]["clusterIP"]
        self.tls = ssl.create_default_context(cafile=kube.folder / "tls/tls.crt")
        self.tls.check_hostname = False  # the certificate cannot list every depth of name

    def request(self, url, method="GET", headers=None, timeout=30):
        """Send one request on a new connection, with the URL's host as Host and as SNI."""
        with closing(self.connect(url, timeout)) as connection:
            return send(connection, url, method, headers)

    def connect(self, url, timeout=30):
        parts = urlsplit(url)
        secure = parts.scheme == "https"
        connection = HTTPConnection(parts.netloc)
        connection.auto_open = False  # it would look the host up
        connection.sock = socket.create_connection((self.address, 443 if secure else 80), timeout)
        connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if secure:
            connection.sock = self.tls.wrap_socket(connection.sock, server_hostname=parts.hostname)
        return connection

    def pod(self):
        pods = pods_of(self.kube, self.deployment)
        assert len(pods) == 1
        return pods[0]

    def restart(self):
        """Replace the pod, and wait until the Service leads to the new one."""
        old = self.pod()
        self.kube.delete(old)
        eventually(lambda: not self.kube.fresh(old))
        eventually(lambda: is_ready(self.pod()), 180)
        eventually(lambda: self.request(f"http://{MARKER_HOST}", timeout=2))

    def sync(self):
        """Wait until Envoy has taken the VirtualServices that the cluster holds now."""
        rejections = self.rejections()
        assert not rejections, rejections

    def rejections(self):
        """Wait until Envoy has judged the VirtualServices that the cluster holds now.

        Returns its reasons for rejecting them, so an empty list means that they are in force.
        """
        # A first rejection may be the late answer to an older push.
        return self._push() and self._push()

    def _push(self):
        """istiod sees VirtualServices in order, so a push with this marker has all before it."""
        rejects_before = self.istiod.rejects()
        marker = self._write_marker()

        def taken():
            served = self.request(f"http://{MARKER_HOST}", timeout=2).body == marker
            return served and all(map(_is_answered, self.istiod.pushes(self.pod())))

        def rejected():
            return self.istiod.rejects() > rejects_before and self._errors()

        eventually(lambda: rejected() or taken())
        return self._errors()

    def _errors(self):
        return [push["lastError"] for push in self.istiod.pushes(self.pod()) if "lastError" in push]

    def _write_marker(self):
        marker = uuid.uuid4().hex
        spec = {
            "hosts": [MARKER_HOST],
            "gateways": [f"{self.name}-gateway"],
            "http": [{"directResponse": {"status": 200, "body": {"string": marker}}}],
        }
        item = manifest(
            "networking.istio.io/v1", "VirtualService", self.namespace, "sync-marker", spec=spec
        )
        if self.kube.fresh(item):
            self.kube.patch(item, {"spec": spec})
        else:
            self.kube.create(item)
        return marker


def send(connection, url, method="GET", headers=None):
    parts = urlsplit(url)
    target = url.removeprefix(f"{parts.scheme}://{parts.netloc}") or "/"
    connection.request(method, target, headers=headers or {})
    response = connection.getresponse()
    received = {name.lower(): response.getheader(name) for name in response.headers}
    return Reply(response.status, received, response.read().decode(errors="replace"))


def _is_answered(push):
    return push.get("sent") == push.get("acked")
