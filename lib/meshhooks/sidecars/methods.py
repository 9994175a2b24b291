"""Which of an entry's methods are safe for one container, and why the others are not."""

from collections.abc import Iterator
from typing import NamedTuple

from meshhooks.protocol.stops import Method
from meshhooks.sidecars.pod import Container, Pod
from meshhooks.sidecars.settings import Entry, MethodSpec, Settings, Source

_ON = ("true", "t", "1", "enabled", "yes", "on")
_UNKNOWN = "?"


class Choice(NamedTuple):
    methods: tuple[Method, ...]
    objections: tuple[str, ...]


def choose(
    pod: Pod, container: Container, entry: Entry, settings: Settings, *, work_failed: bool
) -> Choice:
    methods, objections = [], []
    for spec in entry["methods"]:
        if objection := _objection_to_effect(pod, container, spec, work_failed):
            objections.append(objection)
            continue
        for method in _ways(pod, container, entry, spec, settings):
            if objection := _objection_to_means(pod, method, settings):
                objections.append(objection)
            else:
                methods.append(method)
    return Choice(tuple(methods), tuple(dict.fromkeys(objections)))


def _objection_to_effect(
    pod: Pod, container: Container, spec: MethodSpec, work_failed: bool
) -> str:
    fix = f": {spec['fix']}" if "fix" in spec else ""
    # A request to an endpoint that may be on does no harm, but an exit code that may be 0 is not
    # enough.
    if "needs" in spec and _switch(pod, container, spec["needs"]) is False:
        return f"its quit endpoint is off{fix}"
    code = 0 if _switch(pod, container, spec.get("exitsZeroWith", {})) else spec.get("exitCode", 0)
    if pod.restarts(container, code):
        return (
            f"it would exit {code} and be restarted{fix}"
            if code
            else "its restart policy would bring it back"
        )
    if code and not work_failed:
        return f"it would exit {code}, failing the pod so that its work runs again{fix}"
    return ""


def _ways(
    pod: Pod, container: Container, entry: Entry, spec: MethodSpec, settings: Settings
) -> Iterator[Method]:
    moved = _lookup(pod, container, spec.get("portFrom", {})) or ""
    port = int(moved) if moved.isdecimal() else spec.get("port", 0)
    if spec["type"] == "exec":
        yield Method(
            "exec", command=tuple(word.replace("{port}", str(port)) for word in spec["command"])
        )
    elif spec["type"] == "http":
        yield Method("http", port=port, path=spec["path"])
    else:
        signal = spec.get("signal", "TERM")
        yield Method("signal", signal=signal)
        if "ephemeral" in settings["methods"]:
            user = entry.get("user", 0) if container.user is None else container.user
            yield Method("ephemeral", signal=signal, image=settings["ephemeralImage"], user=user)


def _objection_to_means(pod: Pod, method: Method, settings: Settings) -> str:
    if method.type in ("signal", "ephemeral") and pod.sharedPid:
        return "PID 1 is not the sidecar under shareProcessNamespace or hostPID"
    if method.type == "http" and pod.hostNetwork:
        return "localhost is the node's under hostNetwork"
    if method.type == "http" and not 0 < method.port < 65536:
        return "the pod turns its port off"
    if method.type == "ephemeral" and method.user <= 0:
        return "an ephemeral container can signal only a known non-root user: set runAsUser"
    if method.type not in settings["methods"]:
        return f"sidecars.methods does not allow {method.type}"
    return ""


def _lookup(pod: Pod, container: Container, source: Source) -> str | None:
    value = (
        container.flags.get(source.get("flag", ""))
        or container.env.get(source.get("env", ""))
        or pod.annotations.get(source.get("annotation", ""))
    )
    return str(value) if value else None


def _switch(pod: Pod, container: Container, source: Source) -> bool | None:
    """None where the value is set somewhere that we cannot see."""
    value = _lookup(pod, container, source)
    if value is None:
        return bool(source.get("default"))
    return None if value == _UNKNOWN else value in _ON
