"""Which of an entry's methods are safe for one container, and why the others are not."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from meshhooks import stops
from meshhooks.sidecars.exit_codes import Exit
from meshhooks.sidecars.pod import Container, Pod
from meshhooks.sidecars.settings import Entry, MethodSpec, Settings, Source

_ON = ("true", "t", "1", "enabled", "yes", "on")
_UNKNOWN = "?"


def fails_the_pod(_: Container, __: int) -> str:
    """Name the harm of any non-zero exit after work that succeeded."""
    return "failing the pod so that its work runs again"


class Known(NamedTuple):
    """What is known of a container beyond its spec."""

    exits: Mapping[str, Exit]  # by method
    failures: Mapping[str, str] = {}  # of the last attempt, by method
    harm: Callable[[Container, int], str] = fails_the_pod  # of a non-zero exit, if there is any


class Choice(NamedTuple):
    methods: tuple[stops.Method, ...]
    objections: tuple[str, ...]


def choose(
    pod: Pod, container: Container, entry: Entry, settings: Settings, known: Known
) -> Choice:
    """Return the safe methods in the order to try, and what speaks against the others."""
    methods, objections = [], []
    for spec in entry["methods"]:
        ways = _ways(pod, container, entry, spec, settings)
        seen = next((known.exits[str(way)] for way in ways if str(way) in known.exits), None)
        if objection := _objection_to_effect(pod, container, entry, spec, seen, known):
            objections.append(objection)
            continue
        for method in ways:
            if objection := _objection_to_means(pod, method, settings, known):
                objections.append(objection)
            else:
                methods.append(method)
    return Choice(tuple(methods), tuple(dict.fromkeys(objections)))


def unstoppable(container: Container, choice: Choice) -> str:
    """Word the finding for a choice with no method."""
    return f"{container.name} cannot be stopped safely: {'; '.join(choice.objections)}."


def grace_seconds(pod: Pod, container: Container, entry: Entry) -> int:
    """Return how long the sidecar may take to end, once it has been asked."""
    return _number(pod, container, entry.get("graceFrom", {}), entry.get("graceSeconds", 0))


def _objection_to_effect(
    pod: Pod, container: Container, entry: Entry, spec: MethodSpec, seen: Exit | None, known: Known
) -> str:
    fix = f": {spec['fix']}" if "fix" in spec else ""
    # A request to an endpoint that may be on does no harm, but an exit code that may be 0 is not
    # enough.
    if "needs" in spec and _switch(pod, container, entry, spec["needs"]) is False:
        return f"its quit endpoint is off{fix}"
    exits_zero = _switch(pod, container, entry, spec.get("exitsZeroWith", {}))
    code = 0 if exits_zero else spec.get("exitCode", 0)
    as_before = ""
    if seen and seen.code != code:
        code, as_before = seen.code, f" as it did in the pod {seen.pod}"
        fix = f": make it exit 0 on its {spec['type']} method"
    if pod.restarts(container, code):
        if not code:
            return "its restart policy would bring it back"
        return f"it would exit {code}{as_before} and be restarted{fix}"
    if code and (harm := known.harm(container, code)):
        return f"it would exit {code}{as_before}, {harm}{fix}"
    return ""


def _ways(
    pod: Pod, container: Container, entry: Entry, spec: MethodSpec, settings: Settings
) -> list[stops.Method]:
    port = _number(pod, container, spec.get("portFrom", {}), spec.get("port", 0))
    if spec["type"] == "exec":
        command = tuple(word.replace("{port}", str(port)) for word in spec["command"])
        return [stops.Method("exec", command=command)]
    if spec["type"] == "http":
        return [stops.Method("http", port=port, path=spec["path"])]
    signal = spec.get("signal", "TERM")
    user = entry.get("user", 0) if container.user is None else container.user
    return [
        stops.Method("signal", signal=signal),
        stops.Method("ephemeral", signal=signal, image=settings["ephemeralImage"], user=user),
    ]


def _objection_to_means(pod: Pod, method: stops.Method, settings: Settings, known: Known) -> str:
    if method.type in ("signal", "ephemeral") and pod.sharedPid:
        return "PID 1 is not the sidecar under shareProcessNamespace or hostPID"
    if method.type == "ephemeral":
        return _what_ephemeral_lacks(method, settings)
    if method.type == "http" and pod.hostNetwork:
        return "localhost is the node's under hostNetwork"
    if method.type == "http" and not 0 < method.port < 65536:
        return "the pod turns its port off"
    if method.type not in settings["methods"]:
        return f"sidecars.methods does not allow {method.type}"
    if known.failures.get(str(method)) == "noKill":
        return stops.NO_KILL
    return ""


def _what_ephemeral_lacks(method: stops.Method, settings: Settings) -> str:
    lacks = []
    if "ephemeral" not in settings["methods"]:
        lacks.append("`ephemeral` in sidecars.methods")
    if method.user <= 0:
        lacks.append("a known non-root user (set runAsUser)")
    if not lacks:
        return ""
    return f"an ephemeral container could signal it, but needs {' and '.join(lacks)}"


def _lookup(pod: Pod, container: Container, source: Source) -> str | None:
    value = (
        container.flags.get(source.get("flag", ""))
        or container.env.get(source.get("env", ""))
        or pod.annotations.get(source.get("annotation", ""))
    )
    return str(value) if value else None


def _number(pod: Pod, container: Container, source: Source, default: int) -> int:
    value = _lookup(pod, container, source) or ""
    return int(value) if value.isdecimal() else default


def _switch(pod: Pod, container: Container, entry: Entry, source: Source) -> bool | None:
    """None where the value may be set somewhere that we cannot see."""
    value = _lookup(pod, container, source)
    if value is not None:
        return None if value == _UNKNOWN else value in _ON
    if _lookup(pod, container, entry.get("configFrom", {})):
        return None
    return bool(source.get("default"))
