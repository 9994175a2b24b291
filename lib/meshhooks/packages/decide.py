"""Decide for all Packages together, since hosts are cluster-wide and policies add up."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from meshhooks import Json, Plan, Ref, Snapshots, records
from meshhooks.packages import confirmation, converge, monitors, policies, routes, status
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import PACKAGE_API, Package
from meshhooks.packages.notes import Note
from meshhooks.packages.outcome import Outcome
from meshhooks.packages.policies import Policies
from meshhooks.packages.reading import Reader
from meshhooks.packages.reasons import Reason
from meshhooks.packages.routes import Routes
from meshhooks.packages.settings import Settings
from meshhooks.packages.spec import Subject
from meshhooks.packages.status import Conclusion, conclude
from meshhooks.packages.unhandled import name_rejected_routes

_FLOOD = 100

_package_of = records.builder(Package)


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    plan, cluster = Plan(now), Cluster(snapshots, settings)
    reader = Reader(cluster)
    subjects = confirmation.keep_what_is_served(_read(plan, reader), cluster)
    subjects = [_with_sections(subject, reader) for subject in subjects]

    all_routes = routes.desired(subjects, cluster)
    all_policies = policies.desired(subjects, all_routes, cluster, plan)

    # The runtime writes one object at a time, so in a flood the routes must not queue behind a
    # passing "Pending".
    flood = sum(1 for each in all_routes.values() if not each.package.status["phase"]) > _FLOOD
    for subject in subjects:
        ref = subject.package.ref
        if subject.state == "unreadable" or ref not in all_policies:
            continue
        with subject.case as case:
            note, claims = reader.notes[ref], subject.claims
            if ref in all_routes:
                claims = routes.claims(all_routes[ref])
                tells_progress = not flood or bool(subject.package.status["phase"])
                _finish(all_routes[ref], all_policies[ref], claims, tells_progress=tells_progress)
            elif subject.state != "valid":
                claims = [] if subject.state == "released" else claims
                kept = subject._replace(claims=claims)
                _finish_unchecked(kept, all_policies[ref].outcome, note, cluster)
            case.note = note.text(claims)
    return plan


def _read(plan: Plan, reader: Reader) -> list[Subject]:
    """List the Packages, the oldest first."""
    cluster, subjects = reader.cluster, []
    for record in sorted(cluster.snapshots["packages"], key=_age):
        with plan.about(Ref.of(PACKAGE_API, "Package", record)) as case:
            package = _package_of(record)
            cluster.inventory.packages[package.namespace, package.name] = package
            subjects.append(Subject(case, package, "unreadable"))
            subjects[-1] = reader.read(case, package)
    return subjects


def _with_sections(subject: Subject, reader: Reader) -> Subject:
    with subject.case:
        return reader.with_sections(subject) if subject.state == "valid" else subject
    return Subject(subject.case, subject.package, "unreadable")


def _finish(
    own: Routes, guarded: Policies, claims: Sequence[str] | None, *, tells_progress: bool
) -> None:
    """Add a valid Package's steps, and its status."""
    subject, cluster = own.subject, own.cluster
    case, package = subject.case, subject.package
    if cluster.snapshots.preview:
        conflicts = [
            finding for finding in own.findings if finding.reason == Reason.HostConflict.name
        ]
        case.check("every host is its own", not conflicts, evidence=partial(routes.grants, own))
    of_routes = routes.outcome(own, guarded.admits)
    of_monitors = monitors.desired(subject, cluster)
    outcomes = of_routes, guarded.outcome, of_monitors
    _tell(subject, outcomes)
    stored_as = converge.converge(case, package, (guarded.outcome, of_monitors, of_routes))
    resolution = routes.resolve(own)
    for finding in resolution.findings:
        case.add(finding)

    state = status.PROTECTED if cluster.has_policies(package.namespace) else status.EXPOSED
    if case.has_steps or any(each.waits for each in outcomes):
        case.pending, state = True, status.RECONCILING
    else:
        case.pending = resolution.is_pending
    served = routes.endpoints(subject, own.objects, cluster)
    said = Conclusion(package, state, served, claims, resolution.condition, outcomes)
    conclude(case, said._replace(stored_as=stored_as, tells_progress=tells_progress))


def _finish_unchecked(subject: Subject, of_policies: Outcome, note: Note, cluster: Cluster) -> None:
    """Finish a Package whose spec is not acted on."""
    case, package = subject.case, subject.package
    if subject.state == "being deleted":
        converge.let_it_go(case, package, cluster.inventory)
    if subject.state in ("being deleted", "unchecked"):
        return
    of_routes, kept = routes.unchecked(subject, cluster)
    name_rejected_routes(case, kept, note)
    outcomes = of_routes, of_policies, monitors.desired(subject, cluster)
    _tell(subject, outcomes[:1] if subject.state == "paused" else outcomes)

    state = status.WAITING_FOR_ISTIO if subject.state == "waiting" else status.EXPOSED
    stored_as = {}
    if subject.state == "released":
        own = [*routes.own(package, cluster), *policies.own(package, cluster)]
        converge.release(case, package, [*own, *monitors.own(package, cluster)])
        state = status.RECONCILING if case.has_steps else status.RELEASED
    elif due := [each for each in (of_policies, of_routes) if each.writes or each.removals]:
        stored_as = converge.converge(case, package, due)
    if subject.state != "paused":
        served, resolved = routes.endpoints(subject, (), cluster), routes.unresolved(cluster)
        said = Conclusion(package, state, served, subject.claims, resolved, outcomes, stored_as)
        conclude(case, said)


def _tell(subject: Subject, outcomes: Sequence[Outcome]) -> None:
    for outcome in outcomes:
        for finding in outcome.findings:
            subject.case.add(finding)


def _age(record: Json) -> tuple[str, ...]:
    created = record["created"] or "unborn"  # a letter sorts after any date
    return created, record["namespace"], record["name"]
