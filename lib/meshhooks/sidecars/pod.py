"""A pod as the filter shows it, and the kubelet's rules for when a container is started again."""

from typing import Literal, NamedTuple

from meshhooks.protocol.objects import Json, Ref

JOB_LABELS = ("job-name", "batch.kubernetes.io/job-name")
OPT_LABEL = "meshhooks.dev/stop-sidecars"
KUBITZER_LABEL = "kubitzer.io/terminate-sidecars"
# Keeps a finished pod in the watch until its outcome is reported.
STOPPING_LABEL = "meshhooks.dev/stopping"

ASSIGN_ANNOTATION = "meshhooks.dev/sidecars"
PROGRESS_ANNOTATION = "meshhooks.dev/stop-attempts"
AOE_ANNOTATION = "aoe.com/sidecar-cleaner"
AOE_CONTAINER = "istio-quitquitquit"

_NONE: Json = {}

Phase = Literal["", "Pending", "Running", "Succeeded", "Failed", "Unknown"]


class Container(NamedTuple):
    name: str
    state: Literal["waiting", "running", "ended"]
    id: str = ""
    exitCode: int | None = None
    restartPolicy: str = ""
    rules: tuple[tuple[str, list[int]], ...] = ()  # operator, exit codes
    image: str = ""
    flags: Json = _NONE
    env: Json = _NONE
    user: int | None = None
    parts: Json = _NONE  # what the settings' conditions read


class Pod(NamedTuple):
    uid: str
    namespace: str
    name: str
    phase: Phase
    containers: list[Container]
    deleting: bool = False
    restartPolicy: str = "Always"
    ownedByJob: bool = False
    hostNetwork: bool = False
    sharedPid: bool = False
    labels: Json = _NONE
    annotations: Json = _NONE

    @classmethod
    def of(cls, record: Json) -> "Pod":
        return cls(
            **{
                **record,
                "containers": [Container(**container) for container in record["containers"]],
            }
        )

    @property
    def ref(self) -> Ref:
        return Ref("v1", "Pod", self.namespace, self.name, self.uid)

    @property
    def record(self) -> str:
        """The stored attempts on its sidecars."""
        return str(self.annotations.get(PROGRESS_ANNOTATION, ""))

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
