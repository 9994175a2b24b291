"""Groups pods by workload, reports what is wrong with their proxies, and queues the rolls."""

from collections import Counter
from datetime import datetime

from meshhooks.engine.decision import Quota
from meshhooks.engine.plan import Case, Plan
from meshhooks.engine.settings import covers
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref
from meshhooks.proxies.diagnosis import FINDINGS, OUTSIDE, Diagnosis, diagnose
from meshhooks.proxies.injection import Mesh
from meshhooks.proxies.model import OPT_LABEL, REVISION_LABEL, WORKLOADS, Pod, Workload
from meshhooks.proxies.rollout import Rollout
from meshhooks.proxies.settings import Settings


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    plan, mesh = Plan(now), Mesh(snapshots)
    _report_namespaces(plan, mesh, snapshots["namespaces"], settings)
    workloads = [
        Workload(kind, **record) for kind, name in WORKLOADS.items() for record in snapshots[name]
    ]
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
                    "Is it a Deployment, a StatefulSet or a DaemonSet?",
                    False,
                    "reported only: it cannot be rolled",
                )
    _queue(plan, rollouts, settings["maxRollouts"])
    return plan


def _by_owner(snapshots: Snapshots) -> dict[Ref, list[Pod]]:
    """Owners are followed by UID. A bare pod is its own."""
    replica_sets = {
        (item["uid"], item["namespace"], item["name"]): item["owner"]
        for item in snapshots["replicasets"]
    }
    groups: dict[Ref, list[Pod]] = {}
    for record in snapshots["pods"]:
        pod = Pod(**record)
        if pod.deleting:
            continue
        ref = pod.ref
        if owner := pod.owner:
            owner = replica_sets.get((owner["uid"], pod.namespace, owner["name"])) or owner
            ref = Ref(
                owner["apiVersion"], owner["kind"], pod.namespace, owner["name"], owner["uid"]
            )
        groups.setdefault(ref, []).append(pod)
    return groups


def _report(plan: Plan, case: Case, diagnoses: list[Diagnosis]) -> None:
    subject = case.subject
    in_mesh = [diagnosis for diagnosis in diagnoses if diagnosis is not OUTSIDE]
    if not case.check(
        "Has it a pod in the mesh, or one that should be?",
        in_mesh,
        otherwise="it is not in the mesh",
    ):
        return
    counts = Counter(diagnosis for diagnosis in in_mesh if diagnosis.state in FINDINGS)
    case.verdict = "reported only" if counts else "its proxies are current"
    case.check("Are its proxies current?", not counts)
    for diagnosis, count in counts.items():
        case.find(
            *FINDINGS[diagnosis.state], f"In {count} of {len(diagnoses)} pods {diagnosis.detail}."
        )
        name = "" if subject.kind in ("Pod", "Job") else subject.name  # their names never repeat
        plan.count(
            "proxy_pods",
            count,
            namespace=subject.namespace,
            kind=subject.kind,
            workload=name,
            state=diagnosis.state,
        )


def _report_namespaces(plan: Plan, mesh: Mesh, namespaces: list[Json], settings: Settings) -> None:
    for record in namespaces:
        name, labels = record["name"], record["labels"]
        # Istio's order: any `istio-injection` label hides the revision label.
        default = "default" if labels.get("istio-injection") == "enabled" else None
        named = default if "istio-injection" in labels else labels.get(REVISION_LABEL)
        if not named or not covers(settings["namespaces"], name):
            continue
        case = plan.about(Ref.of("v1", "Namespace", record))
        case.verdict = "its revision is served"
        if not case.check(
            "Does a webhook serve its revision?",
            mesh.called_for(name, {}),
            otherwise="reported only",
        ):
            message = (
                f"No webhook serves the revision {named}, so new pods get no proxy. "
                "Fix the label, or add the tag."
            )
            case.find("warning", "RevisionNotServed", message)
            plan.count("proxy_namespace_unserved", namespace=name, revision=named)


def _queue(plan: Plan, rollouts: list[Rollout], limit: int) -> None:
    """Propose every roll that is due. The engine allows as many as there is room for."""
    under_way = [rollout.workload.ref for rollout in rollouts if rollout.under_way]
    plan.count("proxy_rollouts", len(under_way))
    ahead = str(under_way[0]) if under_way else "an earlier rollout"
    due = [rollout for rollout in rollouts if rollout.target]
    due.sort(key=lambda rollout: (rollout.record.staleSince, rollout.workload.ref))
    for rank, rollout in enumerate(due):
        rollout.start(Quota("rollouts", room=limit - len(under_way), rank=rank), ahead)
    for rollout in rollouts:
        if not rollout.target:
            rollout.save()
