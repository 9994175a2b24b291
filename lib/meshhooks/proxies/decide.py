"""Groups pods by workload, reports what is wrong with their proxies, and hands out the places to roll."""

from collections import Counter
from datetime import datetime

from meshhooks.engine.plan import Case, Plan
from meshhooks.engine.settings import covers
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref
from meshhooks.proxies.diagnosis import FINDINGS, OUTSIDE, Diagnosis, diagnose
from meshhooks.proxies.injection import Mesh
from meshhooks.proxies.model import OPT_LABEL, REVISION_LABEL, WORKLOADS, Pod, Workload
from meshhooks.proxies.rollout import Rollout


def decide(snapshots: Snapshots, settings: Json, now: datetime) -> Plan:
    plan, mesh = Plan(now), Mesh(snapshots)
    _report_namespaces(plan, mesh, snapshots["namespaces"], settings)
    workloads = [Workload(kind, **record) for kind, name in WORKLOADS.items() for record in snapshots[name]]
    by_ref = {workload.ref: workload for workload in workloads}

    rollouts = []
    for owner, pods in (dict.fromkeys(by_ref, ()) | _by_owner(snapshots)).items():
        if not covers(settings["namespaces"], owner.namespace):
            continue
        with plan.about(owner) as case:
            case.related = tuple(pod.ref for pod in pods)
            diagnoses = [diagnose(mesh, pod) for pod in pods]
            _report(plan, case, diagnoses)
            if workload := by_ref.get(owner):
                opt = mesh.namespaces.get(owner.namespace, {}).get(OPT_LABEL, "")
                rollout = Rollout(case, workload, opt, settings)
                rollout.follow()
                rollout.consider(diagnoses)
                rollouts.append(rollout)
            elif case.findings:
                case.check(
                    "Is it a Deployment, a StatefulSet or a DaemonSet?", False, "reported only: it cannot be rolled"
                )
    _hand_out_places(plan, rollouts, snapshots, settings["maxRollouts"])
    return plan


def _by_owner(snapshots: Snapshots) -> dict[Ref, list[Pod]]:
    """Owners are followed by UID. A bare pod is its own."""
    replica_sets = {(item["uid"], item["namespace"], item["name"]): item["owner"] for item in snapshots["replicasets"]}
    groups: dict[Ref, list[Pod]] = {}
    for record in snapshots["pods"]:
        pod = Pod(**record)
        if pod.deleting:
            continue
        ref = pod.ref
        if owner := pod.owner:
            owner = replica_sets.get((owner["uid"], pod.namespace, owner["name"])) or owner
            ref = Ref(owner["apiVersion"], owner["kind"], pod.namespace, owner["name"], owner["uid"])
        groups.setdefault(ref, []).append(pod)
    return groups


def _report(plan: Plan, case: Case, diagnoses: list[Diagnosis]) -> None:
    subject = case.subject
    in_mesh = [diagnosis for diagnosis in diagnoses if diagnosis is not OUTSIDE]
    if not case.check("Has it a pod in the mesh, or one that should be?", in_mesh, otherwise="it is not in the mesh"):
        return
    counts = Counter(diagnosis for diagnosis in in_mesh if diagnosis.state in FINDINGS)
    case.verdict = "reported only" if counts else "its proxies are current"
    case.check("Are its proxies current?", not counts)
    for diagnosis, count in counts.items():
        case.find(*FINDINGS[diagnosis.state], f"In {count} of {len(diagnoses)} pods {diagnosis.detail}.")
        name = "" if subject.kind in ("Pod", "Job") else subject.name  # their names never repeat
        plan.count(
            "proxy_pods", count, namespace=subject.namespace, kind=subject.kind, workload=name, state=diagnosis.state
        )


def _report_namespaces(plan: Plan, mesh: Mesh, namespaces: list[Json], settings: Json) -> None:
    for record in namespaces:
        name, labels = record["name"], record["labels"]
        # Istio's order: any `istio-injection` label hides the revision label.
        default = "default" if labels.get("istio-injection") == "enabled" else None
        named = default if "istio-injection" in labels else labels.get(REVISION_LABEL)
        if not named or not covers(settings["namespaces"], name):
            continue
        case = plan.about(Ref.of("v1", "Namespace", record))
        case.verdict = "its revision is served"
        if not case.check("Does a webhook serve its revision?", mesh.called_for(name, {}), otherwise="reported only"):
            message = (
                f"No webhook serves the revision {named}, so new pods get no proxy. Fix the label, or add the tag."
            )
            case.find("warning", "RevisionNotServed", message)
            plan.count("proxy_namespace_unserved", namespace=name, revision=named)


def _hand_out_places(plan: Plan, rollouts: list[Rollout], snapshots: Snapshots, limit: int) -> None:
    holders = [rollout.workload.ref for rollout in rollouts if rollout.under_way]
    # The order is fixed, so that a run on a stale snapshot picks the same workload, and its premise fails.
    for rollout in sorted(rollouts, key=lambda each: (each.record.staleSince, each.workload.ref)):
        case = rollout.case
        if rollout.target and snapshots.in_scope(case.subject):
            if case.check("Is there a place for a rollout?", rollout.under_way or len(holders) < limit):
                holders += [] if rollout.under_way else [case.subject]
                rollout.start()
            else:
                case.wait("RolloutQueued", f"The roll to {rollout.target} waits for {holders[0]}.")
        rollout.save()
    plan.count("proxy_rollouts", len(holders))
