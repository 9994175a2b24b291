"""Requests and their answers: time limits, retries, compression and pages."""

import gzip
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from meshhooks.cluster import api as api_module
from meshhooks.cluster import streams
from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.protocol.objects import Ref
from tests.transport import cases, sites
from tests.transport.servers import Answer
from tests.transport.sites import SECRET

site = sites.site
GZIP = [("Content-Encoding", "gzip")]
POD = Ref("v1", "Pod", "shop", "web")


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    """The client's clock, which moves only when it sleeps."""
    sleeps = []
    stopped = SimpleNamespace(sleeps=sleeps, sleep=sleeps.append, monotonic=lambda: sum(sleeps))
    monkeypatch.setattr(api_module, "time", stopped)
    return stopped


def throttled(seconds, status=429):
    return Answer(status, {"message": "later"}, [("Retry-After", seconds)])


def page(names, token=""):
    items = [{"metadata": {"name": name}} for name in names]
    return Answer(body={"metadata": {"continue": token}, "items": items})


def expired(token=""):
    return Answer(410, {"message": "too old", "metadata": {"continue": token}})


def listed(site, *answers):
    site.server.answers = list(answers)
    items = site.api().items("v1", "Pod", labelSelector="a=b", fieldSelector="")
    return "".join(item["metadata"]["name"] for item in items)


def queries(site):
    return [parse_qs(urlsplit(seen.path).query, True) for seen in site.server.seen]


def test_a_request_has_its_body_type_and_query(site):
    site.api().request("POST", "/probe", {"a": 1}, "merge-patch+json", seconds=9, dryRun="All")
    [seen] = site.server.seen
    assert seen.path == "/probe?dryRun=All"
    assert seen.headers["Content-Type"] == "application/merge-patch+json"
    assert seen.body == b'{"a": 1}'


@pytest.mark.parametrize(("seconds", "timeout"), [(None, 30), (77, 77)])
def test_a_request_has_its_own_time(seconds, timeout, site):
    api = site.api()
    api.request("GET", "/probe", seconds=seconds)
    assert api._thread.idle.gettimeout() == timeout


def test_a_reused_socket_gets_the_new_timeout(site):
    api = site.api()
    api.request("GET", "/probe")
    with api.take_socket(7) as reused:
        assert reused.getsockname()[1] == site.server.seen[0].port
        assert reused.gettimeout() == 7


def test_a_socket_that_has_waited_is_not_reused(site, clock):
    api = site.api()
    api.request("GET", "/probe")
    clock.sleep(1)
    api.request("GET", "/probe")
    assert site.server.seen[0].port != site.server.seen[1].port


def test_a_socket_that_was_opened_ahead_carries_the_next_request(site):
    api = site.api()
    api.connect()
    port = api._thread.idle.getsockname()[1]
    api.request("GET", "/probe")
    api.connect()
    api.request("GET", "/probe")
    assert [seen.port for seen in site.server.seen] == [port, port]


def test_opening_a_socket_ahead_names_a_server_that_is_not_trusted(site):
    api = site.api(cluster={"certificate-authority": "bare-ca.crt"})
    with pytest.raises(UnavailableError, match=f"no answer from {site.server.url}: .*certificate"):
        api.connect()


def test_no_answer_in_time_is_unavailable_and_its_socket_is_dropped(site):
    api, site.server.answers = site.api(), [Answer(withheld=True)]
    with pytest.raises(UnavailableError, match="timed out"):
        api.request("GET", "/probe", seconds=0.05)
    assert api._thread.idle is None


def test_with_no_time_left_nothing_is_sent(site):
    with pytest.raises(UnavailableError, match="timed out"):
        site.api().request("POST", "/probe", seconds=0)
    assert site.server.seen == []


def test_the_time_covers_the_whole_answer(site, clock):
    site.server.answers = [Answer(body={"a": "a" * 2**20})]
    api = site.api()
    clock.monotonic = iter(range(1000)).__next__
    with pytest.raises(UnavailableError, match="timed out"):
        api.request("GET", "/probe", seconds=10)


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_wait_that_fits_is_obeyed(status, site, clock):
    site.server.answers = [throttled("2", status)]
    assert site.api().request("POST", "/probe", {"a": 1}) == {}
    assert clock.sleeps == [2]
    assert site.server.seen[1].body == b'{"a": 1}'


def test_a_wait_that_does_not_fit_is_left_to_the_caller(site, clock):
    site.server.answers = [throttled("2"), throttled("3")]
    with pytest.raises(UnavailableError) as error:
        site.api().request("GET", "/probe", seconds=5)
    assert error.value.retry_after == 3
    assert clock.sleeps == [2]


def test_retries_end(site):
    site.server.answers = [throttled("1")] * 20
    with pytest.raises(UnavailableError):
        site.api().request("GET", "/probe")
    assert len(site.server.seen) == 11


@pytest.mark.parametrize("answer", [throttled("soon"), throttled("1", 403), Answer(503)])
def test_other_refusals_are_not_sent_again(answer, site):
    site.server.answers = [answer]
    with pytest.raises(ApiError):
        site.api().request("GET", "/probe")


@pytest.mark.parametrize(
    ("status", "body", "unavailable", "wait"),
    [
        (429, b'{"message": "m", "details": {"retryAfterSeconds": 4}}', True, 4),
        (500, b'{"message": "m", "details": {"retryAfterSeconds": 4}}', True, 4),
        (500, b'{"message": "m", "details": "text"}', False, 0),
        (502, b"<html>", True, 0),
        (504, b"[]", True, 0),
        (404, b"", False, 0),
    ],
)
def test_an_error_says_whether_and_when_to_try_again(status, body, unavailable, wait):
    error = ApiError.of(status, body)
    assert error.status == status
    assert isinstance(error, UnavailableError) == unavailable
    assert error.retry_after == wait


@pytest.mark.parametrize(
    "answer",
    [
        Answer(200, gzip.compress(b'{"a": 1}'), GZIP),
        Answer(200, gzip.compress(b'{"a": 1}'), GZIP, chunked=True),
        Answer(200, {"a": 1}, [("Connection", "close")]),
    ],
)
def test_an_answer_is_read_in_each_form(answer, site):
    api, site.server.answers = site.api(), [answer]
    assert api.request("GET", "/probe") == {"a": 1}
    assert api.request("GET", "/probe") == {}


@pytest.mark.parametrize(("disabled", "encoding"), [(False, "gzip"), (True, "identity")])
def test_compression_is_asked_for_unless_disabled(disabled, encoding, site):
    site.api(cluster={"disable-compression": disabled}).request("GET", "/probe")
    assert site.server.seen[0].headers.get_all("Accept-Encoding") == [encoding]


@pytest.mark.parametrize(
    "answer",
    [
        Answer(200, gzip.compress(b"{}")[:-4], GZIP),
        Answer(200, b"<html>"),
        Answer(200, []),
        Answer(200, b"{", [("Content-Length", "9"), ("Connection", "close")]),
    ],
)
def test_a_broken_answer_is_no_answer(answer, site):
    site.server.answers = [answer]
    with pytest.raises(UnavailableError, match="no answer from"):
        site.api().request("GET", "/probe")


def test_a_redirect_is_refused_by_name(site):
    site.server.answers = [Answer(302, b"", [("Location", "/elsewhere")])]
    with pytest.raises(ApiError, match="a redirect is not followed"):
        site.api().request("GET", "/probe")


def test_a_page_that_echoes_the_token_is_not_repeated(site):
    site.server.answers = [Answer(400, f"bad header: Bearer {SECRET}".encode())]
    with pytest.raises(ApiError, match=r"^HTTP 400 bad header: \(hidden\)$"):
        site.api().request("GET", "/probe")


def test_a_stream_has_the_same_identity(site):
    api = site.api(cases.TOKEN | cases.IMPERSONATING)
    site.server.answers = [Answer(403)]
    with pytest.raises(ApiError):
        streams.execute(api, POD, "proxy", ["true"], 30)
    assert site.server.seen[0].identity == cases.bearer() | cases.IMPERSONATED


def test_a_list_is_read_in_pages(site):
    assert listed(site, page("ab", "next"), page("c")) == "abc"
    assert queries(site)[0] == {"limit": ["500"], "labelSelector": ["a=b"]}
    assert queries(site)[1] == {"limit": ["500"], "labelSelector": ["a=b"], "continue": ["next"]}


def test_an_expired_list_goes_on_with_the_token_on_offer(site):
    assert listed(site, page("ab", "old"), expired("new"), page("c")) == "abc"
    assert queries(site)[2]["continue"] == ["new"]


def test_with_no_token_on_offer_it_starts_again_and_repeats_nothing(site):
    assert listed(site, page("ab", "old"), expired(), page("abc")) == "abc"
    assert "continue" not in queries(site)[2]


@pytest.mark.parametrize("answers", [[expired()], [page("a", "old"), *[expired("new")] * 4]])
def test_a_list_does_not_go_on_for_ever(answers, site):
    with pytest.raises(ApiError, match="too old"):
        listed(site, *answers)
    assert len(site.server.seen) == len(answers)
