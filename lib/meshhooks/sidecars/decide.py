"""Whether a pod's work is over. `shutdown` then decides what becomes of its sidecars.

A pod that is still at work, or a Job with no pod yet, is warned while there is still time.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import partial

from meshhooks import (
    Case,
    CommonReason,
    Json,
    Lookups,
    Plan,
    Ref,
    Snapshots,
    clock,
    expressions,
    merge_patch,
)
from meshhooks.sidecars import methods, watch
from meshhooks.sidecars.catalogue import WORK, Catalogue
from meshhooks.sidecars.exit_codes import FailurePolicy, SeenExits
from meshhooks.sidecars.pod import (
    ASSIGN_ANNOTATION,
    OPT_LABEL,
    PROGRESS_ANNOTATION,
    STOPPING_LABEL,
    Container,
    Pod,
    last_end,
    shape_of,
)
from meshhooks.sidecars.progress import Progress
from meshhooks.sidecars.reasons import Reason
from meshhooks.sidecars.selection import Chooser
from meshhooks.sidecars.settings import Entry, Settings
from meshhooks.sidecars.shutdown import Shutdown

_GIVEN_UP = (Reason.StopAbandoned, Reason.SidecarUnstoppable, Reason.SidecarNeverStarted)
_WAITING = (
    Reason.StopFailed,
    Reason.JobUnread,
    Reason.Stopping,
    Reason.StopDelayed,
    Reason.SidecarStarting,
    Reason.FlushingFirst,
    Reason.SidecarRestarting,
    Reason.HeldByUnknownContainer,
)


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    plan = Plan(now)
    pods = {
        (item["namespace"], item["name"]): item
        for name in watch.pod_snapshots(settings)
        for item in snapshots.get(name)
    }
    untried, tried = [], []
    for record in pods.values():
        if PROGRESS_ANNOTATION in record.get("annotations", ()):
            tried.append(record)
        else:
            untried.append(record)
    seen_exits = SeenExits(map(Pod.of, tried))
    examiner = _Examiner(settings, seen_exits, Lookups(plan, snapshots), snapshots.notes)
    has_templates = any(name in snapshots for name in watch.TEMPLATES)
    # Most pods are at work, and many are alike. Once one has had nothing to say, the others are
    # skipped, unless an exit code that was seen may set the pods of one owner apart.
    quiet_shapes = set()
    # Pods that were never tried go first, so that those that hang cannot use up every run.
    for record in (*untried, *tried):
        shape = shape_of(record)
        if shape in quiet_shapes and record["namespace"] not in seen_exits.namespaces:
            continue
        with plan.about(Ref.of("v1", "Pod", record)) as case:
            examiner.examine(case, Pod.of(record))
        if case.findings:
            _count(plan, case)
        elif case.is_quiet and not snapshots.preview and not has_templates:
            plan.cases.pop()  # the checks of every running pod would double the run's memory
            quiet_shapes.add(shape)
    if has_templates:
        _examine_templates(plan, snapshots, examiner, [*untried, *tried])
    return plan


class _Examiner:
    def __init__(
        self, settings: Settings, seen_exits: SeenExits, lookups: Lookups, notes: Mapping[str, str]
    ):
        self.settings, self.seen_exits = settings, seen_exits
        self.lookups, self.notes = lookups, notes
        self.catalogue, self.chooser = Catalogue(settings["catalogue"]), Chooser(settings)

    def examine(self, case: Case, pod: Pod) -> None:
        deletion_is_known = pod.phase or pod.deleting
        if deletion_is_known and not case.check(
            "it is not being deleted", not pod.deleting, otherwise="left alone: it is being deleted"
        ):
            return
        sidecars = self._sidecars(case, pod) if self.chooser.check(case, pod) else None
        if sidecars is not None and self._work_ended(case, pod, sidecars):
            progress, policy = Progress.of(pod, self.notes), FailurePolicy(pod, self.lookups)
            Shutdown(case, progress, sidecars, self.settings, self.seen_exits, policy).decide()
        elif STOPPING_LABEL in pod.labels and not case.reporter:
            unlabel = {"metadata": {"labels": {STOPPING_LABEL: None}}}
            case.write(merge_patch(pod.ref, unlabel))

    def examine_template(self, case: Case, pod: Pod) -> None:
        """Forecast what would become of this pod, which does not exist yet."""
        if not self.chooser.check_opt_outs(case, pod):
            return
        sidecars = self._sidecars(case, pod)
        if sidecars is None or not case.check(
            "its template has both work and a sidecar",
            0 < len(sidecars) < len(pod.containers),
            otherwise="its template has no sidecar to stop",
            evidence=partial(_roles, pod, sidecars),
        ):
            return
        will_hang = "its pods will not end"
        if not case.check(
            "its pods will be watched", self.chooser.opts_in(case, pod), otherwise=will_hang
        ):
            message = (
                f"With manualSelector its pods get no job-name label, so {', '.join(sidecars)} "
                f"would not be stopped. Label the template {OPT_LABEL}=true, or set "
                "sidecars.watchAllPods."
            )
            case.add(Reason.WillNotStop(message))
        elif case.check(
            "there is a safe way to stop each sidecar",
            not self._warn_of_unstoppable(case, pod, sidecars),
            otherwise=will_hang,
        ):
            case.verdict = "the sidecars of its template can be stopped"

    def _sidecars(self, case: Case, pod: Pod) -> dict[str, Entry] | None:
        try:
            return self.catalogue.sidecars(case, pod)
        except expressions.ExpressionError as error:
            case.verdict = "left alone: a condition failed on it"
            case.add(CommonReason.ConditionFailed(f"{error}. Fix `when` in sidecars.catalogue."))
            return None

    def _work_ended(self, case: Case, pod: Pod, sidecars: dict[str, Entry]) -> bool:
        work = [container for container in pod.containers if container.name not in sidecars]
        unfinished = [container for container in work if not pod.ended_for_good(container)]
        if not case.check(
            "it has a container that does work",
            work,
            otherwise="left alone: it has only sidecars",
            evidence=partial(_roles, pod, sidecars),
        ):
            return False
        if case.check(
            "all work has ended",
            not unfinished,
            otherwise="its work may still run",
            evidence=partial(pod.describe, work),
        ):
            return case.check(
                "it has a sidecar that the kubelet will not stop",
                sidecars,
                otherwise="it has no sidecar to stop",
                evidence=", ".join(sidecars),
            )
        if len(unfinished) < len(work):
            ended = [container for container in work if container not in unfinished]
            self._report_held(case, pod, ended, unfinished)
        self._warn_of_unstoppable(case, pod, sidecars)
        return False

    def _warn_of_unstoppable(self, case: Case, pod: Pod, sidecars: dict[str, Entry]) -> bool:
        """Warn of each sidecar that could not be stopped, and say whether there is one."""
        warned = False
        for container in pod.containers:
            entry = sidecars.get(container.name)
            if not entry or not entry["methods"] or container.state == "ended":
                continue
            known = methods.Known(self.seen_exits.about(pod, container))
            choice = methods.choose(pod, container, entry, self.settings, known)
            if not choice.methods:
                message = f"Once the work succeeds, {methods.unstoppable(container, choice)}"
                case.add(Reason.WillNotStop(message))
                warned = True
        return warned

    def _report_held(
        self, case: Case, pod: Pod, ended: list[Container], unfinished: list[Container]
    ) -> None:
        assigned = pod.assignments()
        if any(assigned.get(container.name) == WORK for container in unfinished):
            return
        message = (
            f"Some work has ended, but {', '.join(container.name for container in unfinished)} "
            f"has not. If that is a sidecar, name its entry in {ASSIGN_ANNOTATION} (`sigterm` "
            f"suits most), or add one to sidecars.catalogue. If not, name it there as `{WORK}`."
        )
        held_for = clock.seconds_since(last_end(ended), case.now)
        # A released recording has no time, and what is not running is no sidecar that hangs on.
        is_timed = all(each.since for each in ended) and unfinished[0].state == "running"
        finding = Reason.HeldByUnknownContainer(message)
        if not is_timed or held_for < self.settings["heldSeconds"]:
            case.add(finding._replace(severity="info"))
            return
        finding = case.add(finding)
        case.count("sidecar_pods_held", namespace=pod.namespace)
        case.reporter = Progress.of(pod, self.notes).with_event(unfinished[0].name, finding).report


def _roles(pod: Pod, sidecars: dict[str, Entry]) -> str:
    names = [container.name for container in pod.containers]
    return ", ".join(f"{name} is {'a sidecar' if name in sidecars else 'work'}" for name in names)


def _examine_templates(
    plan: Plan, snapshots: Snapshots, examiner: _Examiner, pods: Sequence[Json]
) -> None:
    """Add the cases that only a preview has, and lead each Job and CronJob to its pods."""
    cron_jobs = {(job["namespace"], job["name"]): job["cronJob"] for job in snapshots.get("jobs")}
    with_pods = set()
    for case, record in zip(plan.cases, pods, strict=True):
        if job := Pod.of(record).job_ref:
            with_pods.add((job.namespace, job.name))
            case.related = (job,)
            if cron_job := cron_jobs.get((job.namespace, job.name)):
                case.related += (Ref("batch/v1", "CronJob", job.namespace, cron_job),)

    for name, kind in watch.TEMPLATES.items():
        for record in snapshots.get(name):
            with plan.about(Ref.of("batch/v1", kind, record)) as case:
                has_pods = kind == "Job" and (record["namespace"], record["name"]) in with_pods
                if case.check(
                    "it can still make a pod", not record["finished"], otherwise="it has finished"
                ) and case.check(
                    "it has no pod to go by",
                    not has_pods,
                    otherwise="it is judged by its pods",
                ):
                    examiner.examine_template(case, Pod.of(record["pod"]))


def _count(plan: Plan, case: Case) -> None:
    reasons = [finding.reason for finding in case.findings]
    for gauge, counted in (
        ("sidecar_pods_given_up", _GIVEN_UP),
        ("sidecar_pods_waiting", _WAITING),
    ):
        if reason := next((each.name for each in counted if each.name in reasons), None):
            plan.count(gauge, namespace=case.subject.namespace, reason=reason)
            return
