"""A pod as the filter shows it, and the kubelet's rules for when a container is started again."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from meshhooks import Json, Ref, records

JOB_LABELS = ("job-name", "batch.kubernetes.io/job-name")
OPT_LABEL = "meshhooks.dev/stop-sidecars"
KUBITZER_LABEL = "kubitzer.io/terminate-sidecars"
# Keeps a finished pod in the watch: until its outcome is reported, or for good if its sidecar
# exited non-zero, so that the next pod of its Job is spared.
STOPPING_LABEL = "meshhooks.dev/stopping"

ASSIGN_ANNOTATION = "meshhooks.dev/sidecars"
PROGRESS_ANNOTATION = "meshhooks.dev/stop-attempts"
AOE_ANNOTATION = "aoe.com/sidecar-cleaner"
AOE_CONTAINER = "istio-quitquitquit"

_NONE: Json = {}

Phase = Literal["", "Pending", "Running", "Succeeded", "Failed", "Unknown"]


class Container(NamedTuple):
    name: str
    state: Literal["", "waiting", "running", "ended"] = ""  # empty until one of the pod has ended
    id: str = ""
    exitCode: int | None = None
    since: str = ""  # when it ended
    restartPolicy: str = ""
    rules: tuple[tuple[str, list[int]], ...] = ()  # operator, exit codes
    image: str = ""
    flags: Json = _NONE
    env: Json = _NONE
    user: int | None = None
    parts: Json = _NONE  # what the settings' conditions read
    program: str = ""  # none is the image's own, and "?" one that the catalogue lacks
    subcommand: str = ""
    unreadySince: str = ""  # when it started, if it is not ready
    lastExitCode: int | None = None  # before its last restart
    lastEnded: str = ""


class Pod(NamedTuple):
    uid: str
    namespace: str
    name: str
    phase: Phase
    containers: list[Container]
    deleting: bool = False  # known only once a container has ended
    restartPolicy: str = "Always"
    job: tuple[str, str] | None = None  # the name and the UID of the Job that owns it
    ownedByJob: bool = False  # in place of `job`, in recordings by version 0.1.0
    owner: str = ""  # the UID of another controller
    hostNetwork: bool = False
    sharedPid: bool = False
    labels: Json = _NONE
    annotations: Json = _NONE
    parts: Json = _NONE  # what `sidecars.choose` reads

    @staticmethod
    def of(record: Json) -> "Pod":
        return _pod_of(record | {"containers": list(map(_container_of, record["containers"]))})

    @property
    def ref(self) -> Ref:
        return Ref("v1", "Pod", self.namespace, self.name, self.uid)

    @property
    def job_ref(self) -> Ref | None:
        if not self.job and not self.ownedByJob:
            return None
        name, uid = self.job or ("", "")
        return Ref("batch/v1", "Job", self.namespace, name, uid)

    @property
    def record(self) -> str:
        """The stored attempts on its sidecars."""
        return str(self.annotations.get(PROGRESS_ANNOTATION, ""))

    def assignments(self) -> dict[str, str]:
        """Return what its owner says each container is, by the container's name."""
        text = self.annotations.get(ASSIGN_ANNOTATION, "")
        pairs = (pair.partition("=") for pair in text.replace("\n", ",").split(",") if pair.strip())
        return {container.strip(): entry.strip() for container, _, entry in pairs}

    def restarts(self, container: Container, exit_code: int | None) -> bool:
        """Whether the container's exit leads to a restart.

        Any matching rule restarts something, this container or all. Then its policy decides, then
        the pod's.
        """
        if any((exit_code in codes) == (operator == "In") for operator, codes in container.rules):
            return True
        policy = container.restartPolicy or self.restartPolicy
        return policy != "Never" and not (policy == "OnFailure" and exit_code == 0)

    def ended_for_good(self, container: Container) -> bool:
        return container.state == "ended" and not self.restarts(container, container.exitCode)

    def describe(self, containers: Iterable[Container]) -> str:
        """Say in words what state each of these is in."""
        return ", ".join(f"{each.name} {self._state(each)}" for each in containers)

    def _state(self, container: Container) -> str:
        if container.state != "ended":
            return f"is {container.state}" if container.state else "has not ended"
        again = "" if self.ended_for_good(container) else " and will be restarted"
        return f"exited {container.exitCode}{again}"


_pod_of, _container_of = records.builder(Pod), records.builder(Container)


def shape_of(record: Json) -> str:
    """Give all that the filter shows of a pod, but not its name or that of its owner."""
    labels = dict(record.get("labels", ()))
    for key in JOB_LABELS:
        if key in labels:
            labels[key] = ""
    nameless = {"uid": "", "name": "", "owner": "", "job": "job" in record, "labels": labels}
    return repr(record | nameless)


def last_end(containers: Iterable[Container]) -> str:
    """Return when the last of these ended. The API server's times sort as text."""
    return max(container.since for container in containers)
