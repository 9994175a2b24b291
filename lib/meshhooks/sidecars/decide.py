"""Whether a pod's work is over. `shutdown` then decides what becomes of its sidecars."""

from datetime import datetime

from meshhooks.engine.expressions import ExpressionError
from meshhooks.engine.plan import Case, Plan
from meshhooks.engine.settings import covers
from meshhooks.protocol import operations
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Ref
from meshhooks.sidecars import methods
from meshhooks.sidecars.catalogue import Catalogue
from meshhooks.sidecars.pod import (
    AOE_ANNOTATION,
    AOE_CONTAINER,
    ASSIGN_ANNOTATION,
    JOB_LABELS,
    KUBITZER_LABEL,
    OPT_LABEL,
    PROGRESS_ANNOTATION,
    STOPPING_LABEL,
    Container,
    Pod,
)
from meshhooks.sidecars.progress import Progress
from meshhooks.sidecars.settings import Entry, Settings
from meshhooks.sidecars.shutdown import Shutdown, unstoppable
from meshhooks.sidecars.watch import SNAPSHOTS

_GIVEN_UP = ("StopAbandoned", "SidecarUnstoppable", "SidecarNeverStarted")
_WAITING = (
    "StopFailed",
    "Stopping",
    "FlushingFirst",
    "SidecarRestarting",
    "HeldByUnknownContainer",
)


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    plan = Plan(now)
    pods = {
        (item["namespace"], item["name"]): item for name in SNAPSHOTS for item in snapshots[name]
    }
    examiner = _Examiner(settings)
    # Pods that were never tried go first, so that those that hang cannot use up every run.
    for record in sorted(
        pods.values(), key=lambda item: PROGRESS_ANNOTATION in item.get("annotations", ())
    ):
        with plan.about(Ref.of("v1", "Pod", record)) as case:
            examiner.examine(case, Pod.of(record), snapshots.notes.get(record["uid"], ""))
        if case.findings:
            _count(plan, case)
    return plan


class _Examiner:
    def __init__(self, settings: Settings):
        self.settings, self.catalogue = settings, Catalogue(settings["catalogue"])
        self._forecasts: dict[str, methods.Choice] = {}

    def examine(self, case: Case, pod: Pod, note: str) -> None:
        if not case.check(
            "Is it staying?", not pod.deleting, otherwise="left alone: it is being deleted"
        ):
            return
        try:
            sidecars = self.catalogue.sidecars(case, pod) if self._chosen(case, pod) else None
        except ExpressionError as error:
            case.verdict, sidecars = "left alone: a condition failed on it", None
            case.find("warning", "ConditionFailed", f"{error}. Fix `when` in sidecars.catalogue.")
        if sidecars is not None and self._work_ended(case, pod, sidecars):
            Shutdown(case, Progress.of(pod, note), sidecars, self.settings).decide()
        elif STOPPING_LABEL in pod.labels:
            case.write(
                operations.merge_patch(pod.ref, {"metadata": {"labels": {STOPPING_LABEL: None}}})
            )

    def _chosen(self, case: Case, pod: Pod) -> bool:
        labels = pod.labels
        choices = labels.get(OPT_LABEL), labels.get(KUBITZER_LABEL)
        in_job = (
            JOB_LABELS[0] in labels
            or JOB_LABELS[1] in labels
            or (pod.ownedByJob and self.settings["watchAllPods"])
        )
        helped = pod.annotations.get(AOE_ANNOTATION) == "embedded" or AOE_CONTAINER in [
            c.name for c in pod.containers
        ]
        return (
            case.check(
                "Do the settings cover its namespace?",
                covers(self.settings["namespaces"], pod.namespace),
                otherwise="left alone: sidecars.namespaces leaves it out",
            )
            and case.check(
                "Does it belong to a Job, or opt in?",
                in_job or "true" in choices,
                otherwise=f"left alone: label it {OPT_LABEL}=true to opt in",
            )
            and case.check(
                "Is it free of opt-outs?",
                "false" not in choices,
                otherwise="left alone: it opts out",
            )
            and case.check(
                "Does it leave its sidecars to us?",
                not helped,
                otherwise="left alone: it has a helper of its own",
            )
        )

    def _work_ended(self, case: Case, pod: Pod, sidecars: dict[str, Entry]) -> bool:
        work = [container for container in pod.containers if container.name not in sidecars]
        unfinished = [container for container in work if not pod.ended_for_good(container)]
        if not case.check(
            "Has it a container that does work?", work, otherwise="left alone: it has only sidecars"
        ):
            return False
        if case.check(
            "Has all its work ended for good?", not unfinished, otherwise="its work may still run"
        ):
            return case.check(
                "Has it a sidecar that the kubelet will not stop?",
                sidecars,
                otherwise="it has no sidecar to stop",
            )
        if len(unfinished) < len(work):
            message = (
                "Some work has ended, but "
                f"{', '.join(container.name for container in unfinished)} has not. If that "
                f"is a sidecar, name its entry in {ASSIGN_ANNOTATION}, "
                "or add one to sidecars.catalogue."
            )
            case.find("info", "HeldByUnknownContainer", message)
        for container in pod.containers:
            if container.name in sidecars and container.state != "ended":
                self._forecast(case, pod, container, sidecars[container.name])
        return False

    def _forecast(self, case: Case, pod: Pod, container: Container, entry: Entry) -> None:
        """Warn while there is still time.

        The pods of a Job are alike, so each shape is worked out once.
        """
        own = (
            container.restartPolicy,
            container.rules,
            container.flags,
            container.env,
            container.user,
        )
        shape = repr(
            (id(entry), own, pod.restartPolicy, pod.hostNetwork, pod.sharedPid, pod.annotations)
        )
        if shape not in self._forecasts:
            self._forecasts[shape] = methods.choose(
                pod, container, entry, self.settings, work_failed=False
            )
        choice = self._forecasts[shape]
        if entry["methods"] and not choice.methods:
            case.find(
                "warning",
                "WillNotStop",
                f"Once the work succeeds, {unstoppable(container, choice)}",
            )


def _count(plan: Plan, case: Case) -> None:
    reasons = [finding.reason for finding in case.findings]
    for gauge, counted in (
        ("sidecar_pods_given_up", _GIVEN_UP),
        ("sidecar_pods_waiting", _WAITING),
    ):
        if reason := next((reason for reason in counted if reason in reasons), None):
            plan.count(gauge, namespace=case.subject.namespace, reason=reason)
            return
