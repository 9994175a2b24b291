"""Carrying out the stops that a plan asks for, one method after another."""

import re
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress

from meshhooks.cluster import streams
from meshhooks.cluster.api import Api, ApiError, UnavailableError
from meshhooks.errors import OutOfTimeError
from meshhooks.protocol.objects import Json, Ref, dig
from meshhooks.protocol.stops import NO_KILL, Attempt, Cause, Method, MethodType, Stop

_RIGHTS: dict[MethodType, str] = {
    "exec": "`get` and `create` on pods/exec",
    "signal": "`get` and `create` on pods/exec",
    "http": "`get` and `create` on pods/portforward",
    "ephemeral": "`patch` on pods/ephemeralcontainers",
}
_GONE = re.compile(
    "container not found|container is not created or running|is in CONTAINER_EXITED|completed pod"
)
_NO_BINARY = re.compile("executable file not found|no such file or directory")
# CRI-O gives its runtime's words as the command's own output, with an exit code.
_NO_BINARY_IN_OUTPUT = re.compile("executable file .*not found|exec failed: .*no such file")
_NOT_RUN = (126, 127)  # by a shell's convention, which container runtimes follow
_KILLED = 137  # the container ended, and took the command with it
_LEAST_SECONDS = 1.0


class _FailedError(Exception):
    """The method reached the pod and did not work."""

    def __init__(self, message: str, cause: Cause = "other"):
        super().__init__(message)
        self.cause = cause


class _NotRunError(_FailedError):
    """The container does not have the command."""


def stop_all(
    api: Api, pod: Ref, live: Json, stops: Sequence[Stop], deadline: float
) -> tuple[Attempt, ...]:
    """Ask each container to end. `live` is the pod as it was just read, with the expected UID.

    A request that never reached the pod is no attempt. If there was no other, its error is raised.
    """
    attempts: list[Attempt] = []
    try:
        for attempt in _attempts(api, pod, live, stops, deadline):
            attempts.append(attempt)
    except (ApiError, OutOfTimeError):
        if not attempts:
            raise
    return tuple(attempts)


def _attempts(
    api: Api, pod: Ref, live: Json, stops: Sequence[Stop], deadline: float
) -> Iterator[Attempt]:
    fresh = True
    unanswered: UnavailableError | None = None
    for stop in stops:
        for method in stop.methods:
            timeout = min(api.timeout, deadline - time.monotonic())
            if timeout < _LEAST_SECONDS:
                raise unanswered or OutOfTimeError()
            # A stream names the pod, not its UID, so the name is checked again before each one.
            if not fresh:
                live = api.get(pod) or {}
            if not _running(live, stop):
                break
            fresh = False
            try:
                attempt = _attempt(api, pod, live, stop, method, timeout)
            except UnavailableError as error:
                if error.status == 429:
                    raise
                unanswered = error  # a webhook may hold up exec alone, so the next method is tried
                continue
            yield attempt
            if not attempt.error:
                break
    if unanswered:
        raise unanswered


def _running(pod: Json, stop: Stop) -> bool:
    return any(
        status["name"] == stop.container
        and status.get("containerID", "") == stop.container_id
        and dig(status, "state", "running") is not None
        for status in dig(pod, "status", "containerStatuses") or ()
    )


def _attempt(api: Api, pod: Ref, live: Json, stop: Stop, method: Method, timeout: float) -> Attempt:
    try:
        match method.type:
            case "exec":
                _execute(api, pod, stop.container, method.command, timeout)
            case "http":
                _post(api, pod, method, timeout)
            case "signal":
                _signal(api, pod, stop.container, method, timeout)
            case _:
                _add_ephemeral(api, pod, live, stop, method)
    except TimeoutError:
        return Attempt(stop.container, method, f"no answer in {timeout:.0f} s", "noAnswer")
    except UnavailableError:
        raise
    except ApiError as error:
        if error.status == 403 and " cannot " in str(error):
            fix = f"forbidden: grant {_RIGHTS[method.type]}"
            return Attempt(stop.container, method, fix, "forbidden")
        if error.status != 404 and not _GONE.search(str(error)):
            return Attempt(stop.container, method, str(error), "other")
    except ConnectionRefusedError as error:
        return Attempt(stop.container, method, str(error), "noEndpoint")
    except (OSError, _FailedError) as error:
        if not _GONE.search(str(error)):
            return Attempt(stop.container, method, str(error), getattr(error, "cause", "other"))
    return Attempt(stop.container, method)


def _execute(api: Api, pod: Ref, container: str, command: Sequence[str], timeout: float) -> None:
    code, output = streams.execute(api, pod, container, command, timeout)
    no_binary = _NO_BINARY if code is None else _NO_BINARY_IN_OUTPUT
    if code != 0 and no_binary.search(output):
        raise _NotRunError(f"the image has no `{command[0]}`")
    if code is None and output:
        raise _FailedError(output)
    if code and code != _KILLED:
        failure = f"exit {code}: {output}" if output else f"exit {code}"
        raise _NotRunError(failure) if code in _NOT_RUN else _FailedError(failure)


def _post(api: Api, pod: Ref, method: Method, timeout: float) -> None:
    status = streams.post(api, pod, method.port, method.path, timeout)
    if status is None:
        raise _FailedError("the connection closed with no answer", "noAnswer")
    if not 200 <= status < 300:
        raise _FailedError(f"HTTP {status}", "noEndpoint" if status == 404 else "other")


def _kill(method: Method) -> list[str]:
    return ["kill", "1"] if method.signal == "TERM" else ["kill", f"-{method.signal}", "1"]


def _signal(api: Api, pod: Ref, container: str, method: Method, timeout: float) -> None:
    deadline = time.monotonic() + timeout
    # Slim images have only the shell's own `kill`.
    for command in (_kill(method), ["sh", "-c", " ".join(_kill(method))]):
        with suppress(_NotRunError):
            _execute(api, pod, container, command, max(deadline - time.monotonic(), 0.1))
            return
    raise _FailedError(NO_KILL, "noKill")


def _add_ephemeral(api: Api, pod: Ref, live: Json, stop: Stop, method: Method) -> None:
    # An ephemeral container cannot be removed, so each run of a sidecar gets one at most.
    name = f"meshhooks-stop-{zlib.crc32(f'{stop.container} {stop.container_id}'.encode()):08x}"
    if any(other["name"] == name for other in live["spec"].get("ephemeralContainers") or ()):
        raise _FailedError(
            f"{name} was added before and did not stop it; see its status and its log"
        )
    container = {
        "name": name,
        "image": method.image,
        "imagePullPolicy": "IfNotPresent",
        "command": _kill(method),
        "targetContainerName": stop.container,
        "securityContext": {
            "runAsUser": method.user,
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    patch = {"metadata": {"uid": pod.uid}, "spec": {"ephemeralContainers": [container]}}
    api.request("PATCH", api.path(pod, "ephemeralcontainers"), patch, "strategic-merge-patch+json")
