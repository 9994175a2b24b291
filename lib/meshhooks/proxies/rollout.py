"""One workload in an upgrade: the record of its last roll, and how that roll is doing."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Literal, NamedTuple

from meshhooks import Case, Finding, Json, Quota, Ref, StepBuilder, clock, merge_patch, records
from meshhooks.proxies.diagnosis import Diagnosis
from meshhooks.proxies.injection import Mesh
from meshhooks.proxies.model import (
    AMBIENT,
    GATEWAYS,
    OPT_LABEL,
    RECORD_ANNOTATION,
    WAVE_LABEL,
    Pod,
    Wave,
    Workload,
    proxy_of,
)
from meshhooks.proxies.reasons import Reason
from meshhooks.proxies.settings import Settings

_LONGEST_STEP_SECONDS = 3600  # of a clock that is set back


class Record(NamedTuple):
    """The record of a workload's rolls.

    It is in the workload's own metadata, which a GitOps tool that reverts the template leaves
    alone.
    """

    staleFor: str = ""
    staleSince: str = ""
    rolledTo: str = ""
    rolledAt: str = ""
    rolledFrom: str = ""  # the proxy that it had before
    overtaken: bool = False  # its target has since been another, so the attempt is not spent
    # Empty while under way. Only format 2 has halts here.
    outcome: Literal["", "done", "timedOut", "halted"] = ""
    # These stay only until its Namespace has taken over the soak.
    doneAt: str = ""
    available: int = 0
    revision: str = ""  # of its template
    restarts: int = 0  # of its proxies, which do not count
    cause: str = ""  # of a halt

    @classmethod
    def of(cls, workload: Workload) -> "Record":
        return records.read(cls, records.loads(workload.record)) if workload.record else _BLANK

    def as_patch(self) -> Json:
        text = records.dumps(records.stored(self))
        return {"metadata": {"annotations": {RECORD_ANNOTATION: text}}}


_BLANK = Record()


class Wait(NamedTuple):
    reason: Reason
    what: str  # ends the words "waits for"


class Rollout:
    def __init__(
        self,
        case: Case,
        workload: Workload,
        pods: Sequence[Pod],
        diagnoses: Sequence[Diagnosis],
        mesh: Mesh,
        failed: Collection[str],
        settings: Settings,
    ):
        """`failed` has the proxies that have failed a soak in its namespace."""
        self.case, self.workload, self.mesh, self.settings = case, workload, mesh, settings
        self.pods, self.diagnoses, self._failed = pods, diagnoses, failed
        self.curable = [each for each in diagnoses if each.target]  # a roll would help these
        labels = mesh.namespaces.get(workload.namespace, {})
        is_gateway = any(pod.is_gateway for pod in pods)
        self.wave = GATEWAYS if is_gateway else Wave.of(labels.get(WAVE_LABEL, ""))
        self.opt = workload.opt or labels.get(OPT_LABEL, "")
        self.opted_in = self.opt == "true" and not workload.deleting
        self.record = Record.of(workload)
        self._events: tuple[tuple[Finding, str], ...] = ()  # each with its dedupe key
        self.target = ""  # set if it is to be rolled, now or later
        self.wait: Wait | None = None  # why not now
        self.why_not = ""  # why it is not to be rolled, though a roll would help
        self.requires: dict[Ref, Mapping[tuple[str, ...], object]] = {}  # live, for its roll
        self.is_soaking = False
        self.is_blocked = False  # its restart could evict no pod, and so says nothing of the proxy

    @property
    def under_way(self) -> bool:
        ended = self.record.outcome in ("done", "halted")
        return self.opted_in and bool(self.record.rolledTo) and not ended

    @property
    def has_a_place(self) -> bool:
        """A rollout that timed out keeps its place, so that a bad proxy goes no further.

        One that waits for the earlier waves to have its next target must leave them room.
        """
        gives_way = self.wait is not None and self.wait.reason is Reason.EarlierWave
        return self.under_way and not self.is_blocked and not gives_way

    @property
    def is_followed(self) -> bool:
        """Whether its own record has a soak, or will have, that its Namespace may lack."""
        return self.under_way or bool(self.record.doneAt) or self.record.outcome == "halted"

    @property
    def is_ready(self) -> bool:
        """Argo's status runs ahead of its pods, so those must bear it out."""
        if self.workload.kind != "Rollout":
            return self.workload.ready
        ready = sum(1 for pod in self.pods if not pod.unready)
        return self.workload.ready and ready >= self.workload.replicas

    @property
    def needs_repair(self) -> bool:
        """Whether the last proxy may have broken it, so that it will not be ready by itself."""
        has_a_bad_proxy = not self.stale_proxies.isdisjoint(self._failed)
        has_failed = self.record.outcome == "halted" or has_a_bad_proxy
        return self.under_way or (has_failed and not self.is_ready)

    @property
    def goes_back(self) -> bool:
        """Whether a roll would mend it with the proxy that it had, which needs no soak."""
        return self.needs_repair and proxy_of(self.target) == self.record.rolledFrom

    @cached_property
    def stale_proxies(self) -> set[str]:
        return {proxy_of(each.has) for each in self.diagnoses if each.has}

    @cached_property
    def _gets(self) -> set[str]:
        return set(map(proxy_of, {each.gets for each in self.diagnoses if each.gets}))

    @property
    def offered(self) -> set[str]:
        """The proxies that its new pods would get. A roll for the mode or the registry is one."""
        attempt = "" if self.record.overtaken else self.record.rolledTo
        return self._gets | {proxy_of(each) for each in (self.target, attempt) if each}

    def was_rolled_to(self, proxy: str) -> bool:
        return bool(self.record.rolledTo) and proxy_of(self.record.rolledTo) == proxy

    def has_to_do_with(self, proxy: str) -> bool:
        return proxy in self.offered or (self.is_followed and self.was_rolled_to(proxy))

    def pods_on(self, proxy: str) -> list[Pod]:
        """List the pods that have a proxy, and need no roll."""
        plain = proxy.partition(" ")[0]
        pairs = zip(self.pods, self.diagnoses, strict=True)
        return [pod for pod, each in pairs if not each.target and proxy_of(each.gets) == plain]

    @property
    def has_left_the_mesh(self) -> bool:
        """Whether a pod that should be in ambient runs with neither that nor a sidecar."""
        is_out = any(not (pod.enrolled or pod.pending or pod.injected) for pod in self.pods)
        return is_out and (self._is_moving or AMBIENT in self._gets)

    @property
    def _is_moving(self) -> bool:
        """Whether its last roll was into ambient, and no label or owner has undone that."""
        record, stamp = self.record, self.workload.stamp
        if record.rolledTo != AMBIENT or record.overtaken:
            return False
        is_reverted = (stamp or "") < record.rolledAt
        return not (is_reverted and self.curable)

    @property
    def _lacks_enrolment(self) -> bool:
        """Its status may run ahead of its pods, so each of those must be seen."""
        enrolled = sum(1 for pod in self.pods if pod.enrolled)
        return self._is_moving and enrolled < max(len(self.pods), self.workload.replicas)

    def hand_over(self, proxy: str) -> None:
        """Leave the soak of its last roll to its Namespace."""
        if self.was_rolled_to(proxy) and not self.under_way:
            self.record = self.record._replace(
                outcome="done", doneAt="", available=0, revision="", restarts=0, cause=""
            )

    @property
    def readiness(self) -> str:
        if self.is_ready and self.under_way and self._lacks_enrolment:
            return "not all its pods are enrolled in ambient"
        return "all its pods are ready" if self.is_ready else "not all its pods are ready"

    def follow(self) -> None:
        """See how its last roll is doing, and bring its record up to date."""
        if self.opted_in and self.workload.record:
            self._mend_record()
        if self.under_way:
            self._follow_rollout()
        if not self.curable and (self.record.staleFor or self.record.overtaken):
            # It came right with no rollout of ours.
            kept = self.record._replace(staleFor="", staleSince="")
            self.record = kept if self.is_followed else Record()

    def _mend_record(self) -> None:
        record, now = self.record, self.case.now
        last = proxy_of(record.rolledTo).partition(" ")[0]
        is_overtaken = bool(last and self._gets) and last not in self._gets
        self.record = record._replace(
            staleSince=repaired(record.staleSince, now),
            rolledAt=repaired(record.rolledAt, now),
            overtaken=record.overtaken or (is_overtaken and self.settings["maxRollouts"] > 0),
        )

    def hold(self, wait: Wait) -> None:
        """Put the roll off."""
        self.wait = wait
        self.case.wait(wait.reason(f"The roll to {self.target} waits for {wait.what}."))

    def open_step(self, case: Case, quota: Quota | None = None) -> StepBuilder:
        """Open a step with its Events. From a stale snapshot it could wipe out a newer record."""
        step = case.step(quota=quota)
        path = ("metadata", "annotations", RECORD_ANNOTATION)
        step.require(self.workload.ref, {path: self.workload.record})
        for finding, dedupe_key in self._events:
            step.record_event(finding, dedupe_key)
        return step

    def save(self, case: Case) -> None:
        """Write what has changed in the record of a workload that is not rolled now."""
        if self.record != Record.of(self.workload):
            self.open_step(case).write(merge_patch(self.workload.ref, self.record.as_patch()))

    def _follow_rollout(self) -> None:
        case, record = self.case, self.record
        if case.check(
            "its last rollout has finished",
            self.is_ready and not self._lacks_enrolment,
            evidence=f"begun {record.rolledAt}; {self.readiness}",
        ):
            self.record = record._replace(outcome="done")
            if self.settings["soakSeconds"]:
                self.record = self.record._replace(
                    doneAt=clock.stamp(case.now),
                    available=self.workload.replicas,
                    revision=self.workload.revision,
                )
            if record.rolledTo != AMBIENT or self._is_moving:
                message = f"The rollout to {record.rolledTo} is done."
                self._events += ((Reason.ProxyRefreshed(message), record.rolledAt),)
        elif age(record.rolledAt, case.now) < self.settings["rolloutTimeoutSeconds"]:
            message = f"It has been rolling to {record.rolledTo} since {record.rolledAt}."
            case.wait(Reason.RolloutUnderWay(message))
        else:
            self.is_blocked = self._has_evicted_none()
            finding = case.add(Reason.RolloutTimedOut(self._why_it_is_late()))
            case.verdict = "its rollout timed out"
            if not record.outcome:
                self.record = record._replace(outcome="timedOut")
                self._events += ((finding, record.rolledAt),)

    def _has_evicted_none(self) -> bool:
        workload = self.workload
        is_whole = workload.kind == "Rollout" and workload.available >= workload.replicas
        return is_whole and all(each.target for each in self.diagnoses)

    def _why_it_is_late(self) -> str:
        start = f"The rollout to {self.record.rolledTo} has not finished"
        if self.is_blocked:
            return (
                f"{start}: Argo has evicted no pod. See whether a PodDisruptionBudget forbids it."
            )
        mend = "Get its pods enrolled" if self.has_left_the_mesh else "Make the workload ready"
        return f"{start}, and holds up the others. {mend}, or label it {OPT_LABEL}=false."


def age(stamp: str, now: datetime) -> float:
    """Return the seconds since a stored time. None have passed if the clock was set back."""
    return max(clock.seconds_since(stamp, now), 0)


def repaired(stamp: str, now: datetime) -> str:
    """Start a wait again if its time is damaged, so that it neither ends nor lasts for ever."""
    is_sound = -_LONGEST_STEP_SECONDS <= clock.seconds_since(stamp, now) < float("inf")
    return stamp if is_sound or not stamp else clock.stamp(now)
