"""Groups pods by workload, reports what is wrong with their proxies, and queues the rolls."""

from collections import Counter
from datetime import datetime
from functools import partial
from typing import NamedTuple

from meshhooks import Case, Json, Plan, Ref, Snapshots, covers, records
from meshhooks.proxies.diagnosis import FINDINGS, Diagnoser, Diagnosis, retired_advice
from meshhooks.proxies.injection import Mesh
from meshhooks.proxies.model import (
    WAVE_LABEL,
    WORKLOADS,
    Pod,
    Wave,
    Workload,
    named_revision,
)
from meshhooks.proxies.next_roll import Scheduler
from meshhooks.proxies.progress import Inventory, QueueItem, queue_of
from meshhooks.proxies.reasons import Reason
from meshhooks.proxies.rollout import Rollout
from meshhooks.proxies.settings import Settings
from meshhooks.proxies.soak import Ledger
from meshhooks.proxies.waves import Offers, Waves


class Survey(NamedTuple):
    """A plan, and what `meshhooks revisions` shows of the way to it."""

    plan: Plan
    inventory: Inventory
    queue: list[QueueItem]


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    return survey(snapshots, settings, now).plan


def survey(snapshots: Snapshots, settings: Settings, now: datetime) -> Survey:
    """Decide, and take stock of the upgrade."""
    plan, mesh = Plan(now), Mesh(snapshots)
    inventory, diagnoser = Inventory(mesh), Diagnoser(mesh, settings)
    ledgers, cases = {}, {}
    for record in snapshots["namespaces"]:
        if covers(settings["namespaces"], record["name"]):
            if case := _report_namespace(plan, mesh, record):
                cases[record["name"]] = case
            ledgers[record["name"]] = Ledger(record)
    _report_retired_injectors(plan, inventory, settings)
    by_ref = {workload.ref: workload for workload in _workloads(snapshots)}
    groups = by_owner(snapshots)
    scheduler = Scheduler(snapshots, groups, settings)

    rollouts = []
    for owner, pods in (dict.fromkeys(by_ref, ()) | groups).items():
        workload, covered = by_ref.get(owner), covers(settings["namespaces"], owner.namespace)
        # What the settings do not cover gets no case, but it still holds its revision.
        with plan.about(owner) if covered else Case(owner, now) as case:
            kube_injected = bool(workload and workload.kubeInjected)
            diagnoses = [diagnoser.diagnose(pod, kube_injected=kube_injected) for pod in pods]
            inventory.add(owner, workload, pods, diagnoses)
            if not covered:
                continue
            if snapshots.preview:
                case.related = tuple(pod.ref for pod in pods)
            _report(plan, case, diagnoses)
            if workload:
                failed = ledgers[owner.namespace].failed if owner.namespace in ledgers else ()
                rollout = Rollout(case, workload, pods, diagnoses, mesh, failed, settings)
                rollout.follow()
                scheduler.consider(rollout)
                rollouts.append(rollout)
            elif case.findings:
                case.check(
                    "it is a kind that can be rolled",
                    False,
                    "reported only: it cannot be rolled",
                    evidence=f"it is a {owner.kind}",
                )

    # Within a wave, what has been stale longest goes first.
    rollouts.sort(key=lambda each: (each.wave, each.record.staleSince, each.workload.ref))
    waves = Waves(plan, ledgers, cases, Offers(mesh, rollouts, ledgers, settings), settings)
    waves.follow(rollouts, snapshots.notes)
    queue = queue_of(rollouts, waves.halts, settings["maxRollouts"])
    inventory.count(plan)
    for item in queue:
        plan.count("proxy_queue", wave=item.wave.label, state=item.state)
    return Survey(plan, inventory, queue)


def _workloads(snapshots: Snapshots) -> list[Workload]:
    """A Rollout with a `workloadRef` gets what that Deployment's template says."""
    found: dict[tuple[str, str, str], Workload] = {}
    for kind, name in WORKLOADS.items():
        for workload in map(records.builder(Workload, kind=kind), snapshots[name]):
            if lender := found.get(("Deployment", workload.namespace, workload.templateOf)):
                workload = workload._replace(kubeInjected=lender.kubeInjected, wants=lender.wants)
            found[kind, workload.namespace, workload.name] = workload
    return list(found.values())


def by_owner(snapshots: Snapshots) -> dict[Ref, list[Pod]]:
    """Group the pods. Owners are followed by UID. A bare pod is its own."""
    replica_sets = {
        (item["uid"], item["namespace"], item["name"]): item["owner"]
        for item in snapshots["replicasets"]
    }
    groups: dict[Ref, list[Pod]] = {}
    for pod in map(records.builder(Pod), snapshots["pods"]):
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
    in_mesh = [diagnosis for diagnosis in diagnoses if diagnosis.state != "outside"]
    if not case.check(
        "it has a pod that is in the mesh, or should be",
        in_mesh,
        otherwise="it has no sidecar, and needs none",
        evidence=f"{len(in_mesh)} of {len(diagnoses)}",
    ):
        return
    faults = [(each.state, each.detail) for each in in_mesh if each.state in FINDINGS]
    if case.check("its proxies are current", not faults, evidence=partial(_states, in_mesh)):
        case.verdict = "its proxies are current"
        return
    case.verdict = "reported only"
    for (state, detail), count in Counter(faults).items():
        case.add(FINDINGS[state](f"In {count} of {len(diagnoses)} pods {detail}."))
        name = "" if subject.kind in ("Pod", "Job") else subject.name  # their names never repeat
        plan.count(
            "proxy_pods",
            count,
            namespace=subject.namespace,
            kind=subject.kind,
            workload=name,
            state=state,
        )


def _states(diagnoses: list[Diagnosis]) -> str:
    counts = Counter(diagnosis.state for diagnosis in diagnoses)
    return ", ".join(f"{count} {state}" for state, count in counts.items())


def _report_namespace(plan: Plan, mesh: Mesh, record: Json) -> Case | None:
    name, labels = record["name"], record["labels"]
    named = named_revision(labels) if mesh.webhooks_are_known else None
    has_bad_wave = WAVE_LABEL in labels and not Wave.of(labels[WAVE_LABEL]).is_numbered
    if not named and not has_bad_wave:
        return None
    case = plan.about(Ref.of("v1", "Namespace", record))
    case.verdict = "its revision is served"
    if named and not case.check(
        "a webhook serves its revision",
        mesh.called_for(name, {}),
        otherwise="reported only",
        evidence=f"it names {named}",
    ):
        message = (
            f"No webhook serves the revision {named}, so new pods get no proxy. "
            "Fix the label, or add the tag."
        )
        case.add(Reason.RevisionNotServed(message))
        plan.count("proxy_namespace_unserved", namespace=name, revision=named)
    if has_bad_wave:
        case.check(
            "its wave is a number",
            False,
            otherwise="reported only",
            evidence=f"it is {labels[WAVE_LABEL]!r}",
        )
        message = (
            f"{WAVE_LABEL} is {labels[WAVE_LABEL]!r}, so it goes with the unlabelled namespaces. "
            "Give it a whole number."
        )
        case.add(Reason.BadWave(message))
    return case


def _report_retired_injectors(plan: Plan, inventory: Inventory, settings: Settings) -> None:
    for name in inventory.revisions if settings["retiredRegistries"] else ():
        injector = inventory.mesh.injector(name)
        if injector and injector.image.is_on(settings["retiredRegistries"]):
            case = plan.about(Ref.of("v1", "ConfigMap", injector.values))
            case.check("its registry is still open", False, otherwise="reported only")
            message = f"In the revision {name} {retired_advice(injector.image)}."
            case.add(Reason.RegistryRetired(message))
