"""Exec and port-forward, on a WebSocket that sends what the test gives it."""

import json
from types import SimpleNamespace

import pytest

from meshhooks.cluster import streams
from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.protocol.objects import Ref
from tests.transport import sites
from tests.transport.servers import Answer, Stream, frame

site = sites.site
POD = Ref("v1", "Pod", "shop", "web", "1")
CLOSE = frame(b"\x03\xe8", opcode=8)
PORT = (15020).to_bytes(2, "little")
FORWARDING = frame(b"\0" + PORT) + frame(b"\1" + PORT)


def status(**fields):
    return frame(b"\3" + json.dumps(fields).encode())


SUCCESS = status(status="Success")


def execute(site, answer, timeout=30):
    site.server.answers = [answer]
    return streams.execute(site.api(), POD, "proxy", ["sh", "-c", "a&b"], timeout)


def post(site, data):
    site.server.answers = [Stream(FORWARDING + data, listens=True)]
    return streams.post(site.api(), POD, 15020, "/quit", 30)


def test_an_exec_names_its_container_and_each_word_of_its_command(site):
    execute(site, Stream(SUCCESS))
    [seen] = site.server.seen
    path, query = seen.path.split("?")
    assert path == "/api/v1/namespaces/shop/pods/web/exec"
    assert query == "container=proxy&stdout=true&stderr=true&command=sh&command=-c&command=a%26b"
    assert seen.headers["Sec-WebSocket-Protocol"] == "v4.channel.k8s.io"
    assert "Origin" not in seen.headers


def test_both_outputs_are_kept_and_empty_messages_are_skipped(site):
    opening = frame(b"") + frame(b"\1") + frame(b"\3")
    data = opening + frame(b"\1out ") + frame(b"\2err\xff\n") + SUCCESS
    assert execute(site, Stream(data)) == (0, "out err\ufffd")


def test_output_is_bounded(site):
    data = frame(b"\1" + b"x" * 1500) * 3 + SUCCESS
    assert execute(site, Stream(data)).output == "x" * 2000


def test_a_command_that_fails_has_its_exit_code(site):
    causes = [{"reason": "Other", "message": "9"}, {"reason": "ExitCode", "message": "7"}]
    data = frame(b"\2no") + status(status="Failure", details={"causes": causes})
    assert execute(site, Stream(data)) == (7, "no")


@pytest.mark.parametrize(("message", "output"), [("no such file", "no such file"), ("", "failed")])
def test_a_command_that_did_not_start_has_the_nodes_words(message, output, site):
    assert execute(site, Stream(status(status="Failure", message=message))) == (None, output)


@pytest.mark.parametrize("end", [CLOSE, b""], ids=["closed", "cut"])
def test_a_stream_may_end_with_no_status(end, site):
    assert execute(site, Stream(frame(b"\1bye") + end)) == (None, "")


def test_a_broken_message_is_a_failure_of_the_stream(site):
    with pytest.raises(ConnectionError, match="opcode"):
        execute(site, Stream(frame(b"\1", opcode=3)))


def clock_reads(monkeypatch, *moments):
    """Stop the clock until the stream is open. From then on it shows these moments."""
    handshake = streams._handshake
    clock = SimpleNamespace(monotonic=lambda: 0)

    def open_and_start_the_clock(*arguments):
        socket = handshake(*arguments)
        clock.monotonic = iter(moments).__next__
        return socket

    monkeypatch.setattr(streams, "time", clock)
    monkeypatch.setattr(streams, "_handshake", open_and_start_the_clock)


def test_a_command_that_hangs_times_out(site, monkeypatch):
    clock_reads(monkeypatch, 29.99)
    with pytest.raises(TimeoutError):
        execute(site, Stream(hangs=True))


def test_a_command_that_keeps_talking_does_not_outlast_the_deadline(site, monkeypatch):
    clock_reads(monkeypatch, 1, 30)
    with pytest.raises(TimeoutError):
        execute(site, Stream(frame(b"\1more") + SUCCESS))


def test_a_stream_is_read_in_its_last_second(site, monkeypatch):
    clock_reads(monkeypatch, 29)
    assert execute(site, Stream(SUCCESS)).code == 0


def test_the_time_of_a_stream_covers_its_connection(site, monkeypatch):
    api, timeouts = site.api(), []

    def take_socket(timeout):
        timeouts.append(timeout)
        raise TimeoutError

    monkeypatch.setattr(api, "take_socket", take_socket)
    monkeypatch.setattr(streams, "time", SimpleNamespace(monotonic=lambda: 100))
    with pytest.raises(UnavailableError):
        streams.execute(api, POD, "proxy", ["true"], 30)
    assert timeouts == [30]


def test_a_handshake_with_no_answer_never_reached_the_pod(site):
    with pytest.raises(UnavailableError, match="no answer") as raised:
        execute(site, Answer(withheld=True), timeout=0.05)
    assert raised.value.status == 0


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (429, "too many requests"),
        (503, "shutting down"),
        (500, "error dialing backend: connection refused"),
        (500, "error sending request: EOF"),
    ],
)
def test_a_busy_server_or_a_lost_node_never_reached_the_pod(code, message, site):
    with pytest.raises(UnavailableError, match=message) as raised:
        execute(site, Answer(code, {"message": message}))
    assert raised.value.status == code


def test_a_throttled_stream_has_the_wait_that_the_server_asks_for(site):
    with pytest.raises(UnavailableError) as raised:
        execute(site, Answer(429, headers=[("Retry-After", "7")]))
    assert raised.value.retry_after == 7


@pytest.mark.parametrize("code", [400, 403, 404, 500])
def test_a_refused_stream_has_the_servers_words(code, site):
    with pytest.raises(ApiError, match="not this one") as raised:
        execute(site, Answer(code, {"message": "not this one"}))
    assert type(raised.value) is ApiError
    assert raised.value.status == code


def test_a_stream_does_not_take_the_token_where_a_redirect_leads(site):
    elsewhere = site.serve(None)
    redirect = Answer(307, headers=[("Location", elsewhere.url.replace("http", "ws"))])
    with pytest.raises(ApiError):
        execute(site, redirect)
    assert elsewhere.seen == []


@pytest.mark.parametrize(("code", "rejections"), [(401, 1), (403, 0)])
def test_only_a_401_drops_the_credentials(code, rejections, site, monkeypatch):
    api, calls = site.api(), []
    monkeypatch.setattr(type(api.credentials), "rejected", lambda _: calls.append("rejected"))
    site.server.answers = [Answer(code)]
    with pytest.raises(ApiError):
        streams.execute(api, POD, "proxy", ["true"], 30)
    assert len(calls) == rejections


def test_a_post_goes_to_the_pods_own_port(site):
    post(site, CLOSE)
    assert site.server.seen[0].path == "/api/v1/namespaces/shop/pods/web/portforward?ports=15020"
    assert site.server.heard == [
        b"\0POST /quit HTTP/1.1\r\nHost: localhost:15020\r\nUser-Agent: meshhooks\r\n"
        b"Content-Length: 0\r\nConnection: close\r\n\r\n"
    ]


@pytest.mark.parametrize(
    ("pieces", "code"),
    [
        ([b"HTTP/1.1 200 OK\r\nServer: envoy\r\n\r\n"], 200),
        ([b"HTTP/1.1 40", b"4 Not Found\r\n"], 404),
        ([b"not a web server"], None),
        ([], None),
    ],
)
def test_a_post_returns_the_status_once_it_is_whole(pieces, code, site):
    assert post(site, b"".join(frame(b"\0" + piece) for piece in pieces) + CLOSE) == code


@pytest.mark.parametrize(
    ("error", "message"),
    [(b"dial tcp: connection refused", "nothing listens there"), (b"no sandbox", "no sandbox")],
)
def test_a_port_that_cannot_be_reached_is_an_error(error, message, site):
    with pytest.raises(ConnectionError, match=f"^{message}$"):
        post(site, frame(b"\1" + error))
