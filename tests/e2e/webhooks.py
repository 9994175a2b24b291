"""Admission webhooks for the real API server to call, on the test cluster's loopback."""

import json
import ssl
import subprocess
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.builders import manifest


class WebhookServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        key, self.certificate = folder / "webhook.key", folder / "webhook.crt"
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 "
            "-nodes -subj /CN=webhook -addext"
        )
        files = ["-keyout", key, "-out", self.certificate]
        subprocess.run(
            [*command.split(), "subjectAltName=IP:127.0.0.1", *files],
            check=True,
            capture_output=True,
        )
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.certificate, key)
        self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answers = {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()

    def handle_error(self, *_):
        """The API server drops connections when it likes."""

    def client(self, answer):
        """`answer` takes an object, and returns JSON patch steps, or a refusal's text or code."""
        self.answers[path := f"/{len(self.answers)}"] = answer
        bundle = b64encode(self.certificate.read_bytes()).decode()
        return {"url": f"https://127.0.0.1:{self.server_port}{path}", "caBundle": bundle}

    def configuration(self, answer, namespace, *resources):
        rule = {"operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"]}
        webhook = {
            "name": "policy.meshhooks.test",
            "clientConfig": self.client(answer),
            "rules": [{**rule, "resources": list(resources)}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            "sideEffects": "None",
            "admissionReviewVersions": ["v1"],
        }
        kind = "admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"
        return manifest(*kind, None, f"policy-{namespace}", webhooks=[webhook])


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        answer = self.server.answers[self.path.partition("?")[0]](
            request["object"] or request["oldObject"]
        )
        review["response"] = {"uid": request["uid"], "allowed": not isinstance(answer, str | int)}
        if isinstance(answer, str):
            review["response"]["status"] = {"message": answer}
        elif isinstance(answer, int):
            review["response"]["status"] = {"code": answer, "message": f"HTTP {answer}"}
        elif answer and request["object"]:
            review["response"] |= {
                "patchType": "JSONPatch",
                "patch": b64encode(json.dumps(answer).encode()).decode(),
            }
        body = json.dumps(review).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
