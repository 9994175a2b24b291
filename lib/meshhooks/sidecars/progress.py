"""What has been tried on a pod and what has been said about it, kept on the pod itself.

Until the pod is seen with its new record, the run cache has it too. So the back-off holds even
where a policy refuses every update of the pod.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from meshhooks import Case, Finding, Json, Result, clock, merge_patch, records, stops
from meshhooks.sidecars.pod import KUBITZER_LABEL, PROGRESS_ANNOTATION, STOPPING_LABEL, Pod
from meshhooks.sidecars.reasons import Reason

RECORD_PATH = ("metadata", "annotations", PROGRESS_ANNOTATION)

_MAX_ERROR = 400
_NONE: Json = {}
_SIGNS = {
    "no answer": "noAnswer",
    "nothing listens there": "noEndpoint",
    "HTTP 404": "noEndpoint",
    "neither `kill` nor `sh`": "noKill",
}


class Tries(NamedTuple):
    """The attempts on one sidecar. They count across its restarts, or stopping it could loop."""

    attempts: int = 0
    first: str = ""
    last: str = ""
    method: str = ""  # the last one tried
    error: str = ""  # empty if that method was accepted
    told: str = ""  # the reasons that have had their Event
    exits: Json = _NONE  # by method, the non-zero exit codes that came as a surprise
    causes: Json = _NONE  # by method, what `error` says in words

    @property
    def failures(self) -> Json:
        """`causes`, also for a record of the formats 1 and 2, which has only the words."""
        if self.causes or not self.error:
            return self.causes
        parts = (part.partition(": ") for part in self.error.split("; "))
        return {
            method: next((cause for sign, cause in _SIGNS.items() if sign in words), "other")
            for method, _, words in parts
        }


class Progress(NamedTuple):
    """A pod's record, and what a run has to add to it."""

    pod: Pod
    tries: Mapping[str, Tries]  # by container
    unsaved: bool  # some attempts are known from the run cache alone
    events: tuple[Finding, ...] = ()
    finished: bool = False  # every sidecar has ended

    @classmethod
    def of(cls, pod: Pod, notes: Mapping[str, str]) -> "Progress":
        """Read the pod's record, and the newer attempts in the run cache's `notes`."""
        stored, noted = stored_tries(pod), records.loads(notes.get(pod.uid, ""))
        # A record that has changed since is either ours, or was reset by hand.
        if noted.get("over") != pod.record:
            return cls(pod, stored, unsaved=False)
        # An Event goes with its record, so one that was not stored has not been told.
        tries = {
            name: records.read(Tries, noted["tries"].get(name))._replace(told=each.told)
            for name, each in stored.items()
        }
        return cls(pod, tries, unsaved=tries != stored)

    def with_event(self, container: str, finding: Finding) -> "Progress":
        """Add an Event, unless this sidecar has had one with the same reason."""
        tries = self.tries[container]
        told = tries.told.split()
        if finding.reason in told:
            return self
        tries = tries._replace(told=" ".join([*told, finding.reason]))
        return self._replace(tries={**self.tries, container: tries}, events=(*self.events, finding))

    def with_exits(self, container: str, exits: Json) -> "Progress":
        """Note what the sidecar's stops have led to, for the other pods of its owner."""
        tries = self.tries[container]._replace(exits=exits)
        return self._replace(tries={**self.tries, container: tries})

    def report(self, case: Case, results: Sequence[Result]) -> None:
        """Add the run's attempts, and write the Events and the record as one step."""
        progress = self
        attempts = [attempt for result in results for attempt in result.attempts]
        for container in dict.fromkeys(attempt.container for attempt in attempts):
            its_own = [attempt for attempt in attempts if attempt.container == container]
            progress = progress._with_attempts(case, container, its_own)
        if attempts or self.unsaved:
            note = {"over": self.pod.record, "tries": _as_record(progress.tries)}
            case.note = records.dumps(note) or ""
        if any(result.state == "stale" for result in results):
            return

        metadata = progress._changes()
        if not metadata:
            return
        step = case.step()
        if not attempts and (self.unsaved or results):  # the snapshot may only be behind
            step.require(self.pod.ref, {RECORD_PATH: self.pod.record})
        for finding in progress.events:
            step.record_event(finding)
        step.write(merge_patch(self.pod.ref, {"metadata": metadata}))

    def _with_attempts(
        self, case: Case, container: str, attempts: Sequence[stops.Attempt]
    ) -> "Progress":
        before, now = self.tries[container], clock.stamp(case.now)
        errors = "; ".join(f"{each.method}: {each.error[:_MAX_ERROR]}" for each in attempts)
        tries = before._replace(
            attempts=before.attempts + 1,
            first=before.first or now,
            last=now,
            method=str(attempts[-1].method),
            error=errors if attempts[-1].error else "",
            causes={str(each.method): each.cause for each in attempts if attempts[-1].error},
        )
        progress = self._replace(tries={**self.tries, container: tries})
        # Other errors wait for the container's status: a stream often breaks as the stop works.
        denied = dict.fromkeys(each.error for each in attempts if each.cause == "forbidden")
        if not denied:
            return progress
        message = (
            f"Stopping {container} was {'; '.join(denied)}. "
            "Or take the method out of sidecars.methods."
        )
        return progress.with_event(container, case.add(Reason.StopForbidden(message)))

    def _changes(self) -> Json:
        pod = self.pod
        labels: Json = {}
        annotations: Json = {}
        if self.tries != stored_tries(pod):
            annotations[PROGRESS_ANNOTATION] = records.dumps(_as_record(self.tries))
        if self.finished and pod.labels.get(KUBITZER_LABEL) == "true":
            labels[KUBITZER_LABEL] = "already-handled"
            annotations["events.kubitzer.io/prevent-processing"] = "true"
        unreported = pod.phase == "Running" and any(
            self.tries[container.name].attempts and not pod.ended_for_good(container)
            for container in pod.containers
        )
        in_view = unreported or any(each.exits for each in self.tries.values())
        if in_view != (STOPPING_LABEL in pod.labels):
            labels[STOPPING_LABEL] = "true" if in_view else None
        changes = {"labels": labels, "annotations": annotations}
        return {key: value for key, value in changes.items() if value}


def stored_tries(pod: Pod) -> dict[str, Tries]:
    """Read the pod's record, by container."""
    record = records.loads(pod.record)
    return {each.name: records.read(Tries, record.get(each.name)) for each in pod.containers}


def _as_record(tries: Mapping[str, Tries]) -> Json:
    return {name: records.stored(each) for name, each in tries.items() if each != Tries()}
