"""Which container is asked to end, by which method, and what counts as an attempt."""

from types import SimpleNamespace

import pytest

from meshhooks.cluster import stopping
from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.cluster.live import LiveCluster
from meshhooks.cluster.streams import Exit
from meshhooks.errors import OutOfTimeError
from meshhooks.protocol.objects import Ref
from meshhooks.protocol.stops import NO_KILL, Attempt, Method, Stop
from tests.transport import sites
from tests.transport.servers import Answer
from tests.unit.harness import edit

site = sites.site
POD = Ref("v1", "Pod", "shop", "web", "pod-1")
EXEC = Method("exec", ("quit", "now"))
HTTP = Method("http", port=15020, path="/quit")
SIGNAL = Method("signal")
EPHEMERAL = Method("ephemeral", image="busybox", user=1337)
DONE, FAILED, NO_BINARY = Exit(0, ""), Exit(1, ""), Exit(None, "executable file not found")
NO_ANSWER, THROTTLED = UnavailableError(0, "no answer"), UnavailableError(429, "later")


def running(name, container_id):
    return {"name": name, "containerID": container_id, "state": {"running": {}}}


def pod_with(*statuses):
    return {"metadata": {"uid": POD.uid}, "spec": {}, "status": {"containerStatuses": statuses}}


LIVE = pod_with(running("proxy", "p1"), running("logs", "l1"))
LOGS = Stop("logs", "l1", (EXEC,))


def proxy(*methods):
    return Stop("proxy", "p1", methods)


class Script:
    """Stands in for the API client, the streams and the clock. Calls take `answers` in turn."""

    timeout = 5

    def __init__(self):
        self.answers, self.calls, self.live = [], [], LIVE
        self.now, self.seconds_per_call = 100, 0

    def monotonic(self):
        return self.now

    def get(self, ref):
        assert ref == POD
        if isinstance(self.live, Exception):
            raise self.live
        return self.live

    def path(self, ref, subresource):
        return f"{ref.name}/{subresource}"

    def request(self, *call):
        return self._answer(call)

    def stream(self, api, pod, *call):
        assert api is self
        assert pod == POD
        return self._answer(call)

    def stop(self, stops, *answers, live=LIVE, seconds=60):
        self.answers = list(answers)
        return LiveCluster(self).stop(POD, live, stops, self.now + seconds)

    def _answer(self, call):
        self.calls.append(call)
        self.now += self.seconds_per_call
        answer = self.answers.pop(0)
        if isinstance(answer, Exception):
            raise answer
        return answer


@pytest.fixture
def script(monkeypatch):
    script = Script()
    streams = SimpleNamespace(execute=script.stream, post=script.stream)
    monkeypatch.setattr(stopping, "streams", streams)
    monkeypatch.setattr(stopping, "time", script)
    return script


def test_methods_are_tried_until_one_is_accepted(script):
    attempts = script.stop([proxy(EXEC, HTTP, SIGNAL), LOGS], FAILED, 200, DONE)
    assert attempts == (
        Attempt("proxy", EXEC, "exit 1", "other"),
        Attempt("proxy", HTTP),
        Attempt("logs", EXEC),
    )
    assert script.calls == [
        ("proxy", EXEC.command, 5),
        (15020, "/quit", 5),
        ("logs", EXEC.command, 5),
    ]


def test_the_first_stream_needs_no_second_read(script):
    script.live = None
    assert script.stop([proxy(EXEC)], DONE) == (Attempt("proxy", EXEC),)


each_other_container = pytest.mark.parametrize(
    "live",
    [
        pod_with(running("proxy", "p2")),
        pod_with(running("other", "p1")),
        pod_with(running("proxy", "p1") | {"state": {"terminated": {}}}),
        pod_with({"name": "proxy", "state": {"running": {}}}),
        {},
    ],
    ids=["restarted", "another name", "ended", "no ID", "no status"],
)


@each_other_container
def test_only_the_very_container_of_the_snapshot_is_stopped(live, script):
    assert script.stop([proxy(EXEC)], DONE, live=live) == ()
    assert script.calls == []


@each_other_container
@pytest.mark.parametrize("answer", [FAILED, TimeoutError()])
def test_the_container_is_checked_again_before_the_next_method(live, answer, script):
    script.live = live
    script.stop([proxy(EXEC, HTTP)], answer, 200)
    assert len(script.calls) == 1


def test_the_pod_is_checked_again_after_no_answer(script):
    script.live = None
    with pytest.raises(UnavailableError):
        script.stop([proxy(EXEC, HTTP)], NO_ANSWER, 200)
    assert len(script.calls) == 1


@pytest.mark.parametrize(("uid", "streams"), [(POD.uid, 2), ("a namesake's", 1)])
def test_the_uid_is_checked_again_before_the_next_container(uid, streams, site):
    read = Answer(body=edit(LIVE, {"metadata": {"uid": uid}}))
    site.server.answers = [Answer(400), read, Answer(400)]
    stopping.stop_all(site.api(), POD, LIVE, [proxy(EXEC), LOGS], float("inf"))
    assert len([seen for seen in site.server.seen if "/exec?" in seen.path]) == streams


def test_a_container_that_has_ended_holds_up_no_other(script):
    script.live = live = pod_with(running("logs", "l1"))
    assert script.stop([proxy(EXEC), LOGS], DONE, live=live) == (Attempt("logs", EXEC),)


@pytest.mark.parametrize(
    "answer",
    [Answer(429), Answer(503), Answer(500, {"message": "error dialing backend: EOF"})],
    ids=["429", "503", "lost node"],
)
@pytest.mark.parametrize("method", [EXEC, HTTP, SIGNAL], ids=str)
def test_a_stream_that_never_reached_the_pod_is_no_attempt(answer, method, site):
    site.server.answers = [answer]
    with pytest.raises(UnavailableError) as raised:
        stopping.stop_all(site.api(), POD, LIVE, [proxy(method)], float("inf"))
    assert raised.value.status == answer.status


@pytest.mark.parametrize("method", [EXEC, HTTP, SIGNAL, EPHEMERAL], ids=str)
def test_a_request_with_no_answer_is_no_attempt(method, script):
    with pytest.raises(UnavailableError, match="no answer"):
        script.stop([proxy(method)], NO_ANSWER)


def test_a_command_that_hangs_is_an_attempt(script):
    attempts = script.stop([proxy(EXEC)], TimeoutError())
    assert attempts == (Attempt("proxy", EXEC, "no answer in 5 s", "noAnswer"),)


@pytest.mark.parametrize("error", [NO_ANSWER, UnavailableError(503, "busy")])
def test_after_no_answer_the_next_method_is_tried(error, script):
    assert script.stop([proxy(EXEC, HTTP)], error, 200) == (Attempt("proxy", HTTP),)


def test_after_a_429_nothing_more_is_tried(script):
    with pytest.raises(UnavailableError, match="later"):
        script.stop([proxy(EXEC, HTTP), LOGS], THROTTLED, 200, DONE)
    assert len(script.calls) == 1


@pytest.mark.parametrize("error", [NO_ANSWER, THROTTLED])
def test_attempts_made_before_an_error_are_kept(error, script):
    assert script.stop([proxy(EXEC), LOGS], DONE, error) == (Attempt("proxy", EXEC),)


def test_attempts_made_before_a_read_that_fails_are_kept(script):
    script.live = ApiError(403, "forbidden")
    assert script.stop([proxy(EXEC), LOGS], DONE) == (Attempt("proxy", EXEC),)


def test_attempts_made_before_the_deadline_are_kept(script):
    script.seconds_per_call = 60
    assert script.stop([proxy(EXEC), LOGS], DONE) == (Attempt("proxy", EXEC),)


def test_nothing_starts_with_less_than_a_second_left(script):
    with pytest.raises(OutOfTimeError):
        script.stop([proxy(EXEC)], DONE, seconds=0.9)
    assert script.calls == []


def test_a_stream_gets_no_more_than_the_time_that_is_left(script):
    script.stop([proxy(EXEC)], DONE, seconds=1)
    assert script.calls == [("proxy", EXEC.command, 1)]


def test_silence_that_used_up_the_time_is_reported_as_silence(script):
    script.seconds_per_call = 60
    with pytest.raises(UnavailableError, match="no answer"):
        script.stop([proxy(EXEC, HTTP)], NO_ANSWER)


@pytest.mark.parametrize(
    ("method", "answer", "error"),
    [
        (EXEC, Exit(0, "bye"), ""),
        (EXEC, Exit(137, "killed"), ""),
        (EXEC, Exit(None, ""), ""),
        (EXEC, Exit(None, "container not found"), ""),
        (EXEC, ApiError(404, "no such pod"), ""),
        (EXEC, ApiError(400, "cannot exec into a container in a completed pod"), ""),
        (EXEC, Exit(2, "usage"), "exit 2: usage"),
        (EXEC, Exit(1, "no such file or directory"), "exit 1: no such file or directory"),
        (EXEC, NO_BINARY, "the image has no `quit`"),
        (EXEC, Exit(None, "permission denied"), "permission denied"),
        (EXEC, ApiError(403, "a policy denied it"), "a policy denied it"),
        (EXEC, ApiError(400, "it cannot be done"), "it cannot be done"),
        (HTTP, 200, ""),
        (HTTP, 299, ""),
        (HTTP, 199, "HTTP 199"),
        (HTTP, 300, "HTTP 300"),
        (HTTP, None, "the connection closed with no answer"),
        (HTTP, ConnectionRefusedError("nothing listens there"), "nothing listens there"),
    ],
)
def test_an_attempt_is_accepted_or_says_why_not(method, answer, error, script):
    causes = {
        "": "",
        "the connection closed with no answer": "noAnswer",
        "nothing listens there": "noEndpoint",
    }
    expected = Attempt("proxy", method, error, causes.get(error, "other"))
    assert script.stop([proxy(method)], answer) == (expected,)


def test_what_a_container_prints_is_never_taken_for_a_cause(script):
    [attempt] = script.stop([proxy(EXEC)], Exit(1, f"no answer; HTTP 404; {NO_KILL}"))
    assert attempt.cause == "other"


@pytest.mark.parametrize(
    ("method", "right"),
    [
        (EXEC, "`get` and `create` on pods/exec"),
        (SIGNAL, "`get` and `create` on pods/exec"),
        (HTTP, "`get` and `create` on pods/portforward"),
        (EPHEMERAL, "`patch` on pods/ephemeralcontainers"),
    ],
)
def test_a_missing_right_is_named(method, right, script):
    attempts = script.stop([proxy(method)], ApiError(403, 'User "hooks" cannot do that'))
    assert attempts == (Attempt("proxy", method, f"forbidden: grant {right}", "forbidden"),)


@pytest.mark.parametrize(
    ("signal", "command"), [("TERM", ["kill", "1"]), ("INT", ["kill", "-INT", "1"])]
)
def test_a_signal_goes_to_the_first_process(signal, command, script):
    script.stop([proxy(Method("signal", signal=signal))], DONE)
    assert script.calls == [("proxy", command, 5)]


@pytest.mark.parametrize(("spent", "left"), [(2, 3), (5, 0.1)])
def test_with_no_kill_the_shell_sends_the_signal_in_the_time_left(spent, left, script):
    script.seconds_per_call = spent
    assert script.stop([proxy(SIGNAL)], NO_BINARY, DONE) == (Attempt("proxy", SIGNAL),)
    assert script.calls[1] == ("proxy", ["sh", "-c", "kill 1"], left)


def test_an_ephemeral_container_is_added_only_to_the_pod_with_this_uid(script):
    assert script.stop([proxy(EPHEMERAL)], {}) == (Attempt("proxy", EPHEMERAL),)
    [(verb, path, patch, media)] = script.calls
    assert verb == "PATCH"
    assert path == "web/ephemeralcontainers"
    assert media == "strategic-merge-patch+json"
    assert patch["metadata"] == {"uid": POD.uid}


def added_container(script):
    script.stop([proxy(EPHEMERAL)], {})
    _, _, patch, _ = script.calls.pop()
    [container] = patch["spec"]["ephemeralContainers"]
    return container


def test_an_ephemeral_container_signals_as_the_sidecars_user_with_no_privilege(script):
    container = added_container(script)
    assert container["targetContainerName"] == "proxy"
    assert container["image"] == "busybox"
    assert container["command"] == ["kill", "1"]
    assert container["securityContext"] == {
        "runAsUser": 1337,
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }


def test_one_run_of_a_sidecar_gets_one_ephemeral_container(script):
    spec = {"ephemeralContainers": [added_container(script)]}
    [attempt] = script.stop([proxy(EPHEMERAL)], {}, live=LIVE | {"spec": spec})
    assert "was added before" in attempt.error
    assert script.calls == []


def test_a_restarted_sidecar_gets_another_ephemeral_container(script):
    spec = {"ephemeralContainers": [added_container(script)]}
    live = pod_with(running("proxy", "p2")) | {"spec": spec}
    attempts = script.stop([Stop("proxy", "p2", (EPHEMERAL,))], {}, live=live)
    assert attempts == (Attempt("proxy", EPHEMERAL),)


@pytest.mark.parametrize(
    "missing",
    [
        NO_BINARY,
        pytest.param(
            Exit(1, "executable file `kill` not found in $PATH: No such file or directory"),
            id="CRI-O with crun",
        ),
        pytest.param(
            Exit(255, 'exec failed: exec: "kill": executable file not found in $PATH'),
            id="CRI-O with runc",
        ),
        Exit(126, ""),
        Exit(127, ""),
    ],
)
def test_a_signal_tries_kill_then_a_shell_and_then_says_that_both_are_missing(script, missing):
    assert script.stop([proxy(SIGNAL)], missing, DONE) == (Attempt("proxy", SIGNAL),)
    assert [call[1] for call in script.calls] == [["kill", "1"], ["sh", "-c", "kill 1"]]
    assert script.stop([proxy(SIGNAL)], missing, missing) == (
        Attempt("proxy", SIGNAL, NO_KILL, "noKill"),
    )


def test_a_kill_that_ran_and_failed_is_not_taken_for_a_missing_one(script):
    attempts = script.stop([proxy(SIGNAL)], Exit(1, "not permitted"))
    assert attempts == (Attempt("proxy", SIGNAL, "exit 1: not permitted", "other"),)
    assert len(script.calls) == 1


def test_a_commands_own_complaint_is_not_taken_for_a_missing_binary(script):
    [attempt] = script.stop([proxy(EXEC)], Exit(1, "open /pid: no such file or directory"))
    assert attempt.error == "exit 1: open /pid: no such file or directory"
