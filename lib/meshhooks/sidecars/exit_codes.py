"""What a sidecar's exit code tells of a method, and what it could do to the pod's Job.

The codes that our stops have led to are remembered, so that no other pod is failed that way.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from meshhooks import Json, Lookups, clock, dig
from meshhooks.sidecars.pod import Container, Pod
from meshhooks.sidecars.progress import Tries, stored_tries


class Exit(NamedTuple):
    code: int
    pod: str  # where it was seen


class SeenExits:
    """What the pods of each owner have shown. A pod with no owner learns only from itself."""

    def __init__(self, pods: Iterable[Pod]):
        self._exits: dict[tuple[str, str, str], dict[str, Exit]] = {}
        for pod in pods:
            tries = stored_tries(pod)
            for container in pod.containers:
                for method, code in exits_of(pod, container, tries[container.name]).items():
                    known = self._exits.setdefault(_key(pod, container), {})
                    known.setdefault(method, Exit(code, pod.name))
        self.namespaces = {namespace for namespace, _, _ in self._exits}

    def about(self, pod: Pod, container: Container) -> Mapping[str, Exit]:
        """Return the non-zero exits of this container and of its namesakes, by method."""
        return self._exits.get(_key(pod, container), {}) if self._exits else {}


def exits_of(pod: Pod, container: Container, tries: Tries) -> dict[str, int]:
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


class FailurePolicy:
    """Whether a sidecar's exit code could change what a Job makes of a pod whose work has failed.

    The Job's `podFailurePolicy` is read only if an exit code is in doubt.
    """

    def __init__(self, pod: Pod, lookups: Lookups):
        self.pod, self.lookups = pod, lookups
        self.unanswered = False  # the Job may yet be read, so an objection is not the last word
        self.assumed = False  # a preview does not have the Job, and takes it to have no policy

    def harm(self, container: Container, code: int) -> str:
        """Say what harm this exit code could do, or nothing if it can do none."""
        job = self.pod.job_ref
        if job is None:
            return ""
        answer = self.lookups.field(job, "spec", "podFailurePolicy", "rules")
        if answer.state == "offline":
            self.assumed = True
        elif answer.state != "found":
            self.unanswered = answer.state == "unanswered"
            return f"and its Job's podFailurePolicy cannot be read ({answer.cause})"

        codes = {each.name: each.exitCode for each in self.pod.containers if each.exitCode}
        rules = answer.value if isinstance(answer.value, list) else []
        without = _action(rules, codes)
        with_it = _action(rules, {**codes, container.name: code})
        if with_it == without:
            return ""
        return (
            f"which turns its Job's podFailurePolicy from {without} to {with_it} "
            "(a rule's containerName can limit it to the work)"
        )


def _action(rules: list[Json], codes: Mapping[str, int]) -> str:
    """Return what the Job controller does about these exit codes, none of which is 0."""
    for rule in rules:
        wanted = dig(rule, "onExitCodes")
        if not isinstance(wanted, dict):
            continue
        for name, code in codes.items():
            listed = code in (wanted.get("values") or ())
            applies = wanted.get("containerName") in (None, name)
            if applies and listed == (wanted.get("operator") == "In"):
                return str(rule.get("action"))
    return "Count"
