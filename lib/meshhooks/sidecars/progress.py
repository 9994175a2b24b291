"""What has been tried on a pod and what has been said about it, kept on the pod itself."""

from collections.abc import Sequence
from typing import NamedTuple

from meshhooks.engine import clock, records
from meshhooks.engine.plan import Case, Finding, Outcome
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json
from meshhooks.protocol.stops import Attempt
from meshhooks.sidecars.pod import KUBITZER_LABEL, PROGRESS_ANNOTATION, STOPPING_LABEL, Pod

_MAX_ERROR = 400


class Tries(NamedTuple):
    """The attempts on one sidecar. They count across its restarts, or stopping it could loop."""

    attempts: int = 0
    first: str = ""
    last: str = ""
    method: str = ""  # the last one tried
    error: str = ""  # empty if that method was accepted
    told: str = ""  # the reasons that have had their Event


class Progress:
    """Gathers the changes of one run, and writes them as one patch once the outcome is known."""

    def __init__(self, case: Case, pod: Pod):
        self.case, self.pod = case, pod
        self.seen = pod.annotations.get(PROGRESS_ANNOTATION, "")
        stored = records.loads(self.seen)
        self.tries = {c.name: records.read(Tries, stored.get(c.name)) for c in pod.containers}
        self._before = dict(self.tries)
        self._news: list[Finding] = []
        self._done_for_kubitzer = False
        case.settle = self.settle

    def tell_once(self, container: str, finding: Finding) -> None:
        told = self.tries[container].told.split()
        if finding.reason not in told:
            self.tries[container] = self.tries[container]._replace(told=" ".join([*told, finding.reason]))
            self._news.append(finding)

    def hand_back_to_kubitzer(self) -> None:
        self._done_for_kubitzer = self.pod.labels.get(KUBITZER_LABEL) == "true"

    def settle(self, outcome: Outcome) -> None:
        if outcome.held:
            return
        for container in dict.fromkeys(attempt.container for attempt in outcome.attempts):
            self._record(container, [attempt for attempt in outcome.attempts if attempt.container == container])
        for finding in self._news:
            self.case.announce(finding)
        if metadata := self._changes():
            self.case.write(operations.merge_patch(self.pod.ref, {"metadata": metadata}))

    def _record(self, container: str, attempts: Sequence[Attempt]) -> None:
        before, now = self.tries[container], clock.stamp(self.case.now)
        errors = "; ".join(f"{attempt.method}: {attempt.error[:_MAX_ERROR]}" for attempt in attempts)
        self.tries[container] = before._replace(
            attempts=before.attempts + 1,
            first=before.first or now,
            last=now,
            method=str(attempts[-1].method),
            error=errors if attempts[-1].error else "",
        )
        # Other errors wait for the container's status: a stream often breaks because the stop worked.
        if denied := dict.fromkeys(attempt.error for attempt in attempts if attempt.forbidden):
            message = f"Stopping {container} was {'; '.join(denied)}. Or take the method out of sidecars.methods."
            self.tell_once(container, self.case.find("warning", "StopForbidden", message))

    def _changes(self) -> Json:
        labels: Json = {}
        annotations: Json = {}
        if self.tries != self._before:
            stored = {name: records.stored(tries) for name, tries in self.tries.items() if tries != Tries()}
            annotations[PROGRESS_ANNOTATION] = records.dumps(stored)
        if self._done_for_kubitzer:
            labels[KUBITZER_LABEL] = "already-handled"
            annotations["events.kubitzer.io/prevent-processing"] = "true"
        unreported = self.pod.phase == "Running" and any(
            self.tries[container.name].attempts and not self.pod.ended_for_good(container)
            for container in self.pod.containers
        )
        if unreported != (STOPPING_LABEL in self.pod.labels):
            labels[STOPPING_LABEL] = "true" if unreported else None
        return {key: value for key, value in (("labels", labels), ("annotations", annotations)) if value}
