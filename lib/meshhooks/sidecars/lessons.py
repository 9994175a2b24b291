"""The exit codes that our stops have led to, so that no other pod of a Job is failed that way."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from meshhooks import clock
from meshhooks.sidecars.pod import Container, Pod
from meshhooks.sidecars.progress import Tries, stored_tries


class Exit(NamedTuple):
    code: int
    pod: str  # where it was seen


class Lessons:
    """What the pods of each owner have shown. A pod with no owner learns only from itself."""

    def __init__(self, pods: Iterable[Pod]):
        self._exits: dict[tuple[str, str, str], dict[str, Exit]] = {}
        for pod in pods:
            tries = stored_tries(pod)
            for container in pod.containers:
                for method, code in exits(pod, container, tries[container.name]).items():
                    known = self._exits.setdefault(_key(pod, container), {})
                    known.setdefault(method, Exit(code, pod.name))
        self.namespaces = {namespace for namespace, _, _ in self._exits}

    def about(self, pod: Pod, container: Container) -> Mapping[str, Exit]:
        """Return the non-zero exits of this container and of its namesakes, by method."""
        return self._exits.get(_key(pod, container), {}) if self._exits else {}


def exits(pod: Pod, container: Container, tries: Tries) -> dict[str, int]:
    """Return the non-zero exits of one container by method: those on record, and the newest."""
    found = {method: code for method, code in tries.exits.items() if type(code) is int and code}
    if tries.attempts and (code := _exit_since(pod, container, tries.last)):
        found[tries.method] = code
    return found


def _exit_since(pod: Pod, container: Container, attempt: str) -> int | None:
    if pod.deleting:  # the kubelet may have ended it
        return None
    if pod.ended_for_good(container):
        return container.exitCode
    # One that restarts may have crashed before we asked.
    code, stamp = container.lastExitCode, container.lastEnded
    if container.state == "ended":
        code, stamp = container.exitCode, container.since
    ended, asked = clock.parse(stamp), clock.parse(attempt)
    return code if ended and asked and ended >= asked else None


def _key(pod: Pod, container: Container) -> tuple[str, str, str]:
    # With the namespace, since a tenant can name any UID as an owner.
    owner = pod.job[1] if pod.job else pod.owner
    return pod.namespace, owner or pod.uid or pod.name, container.name
