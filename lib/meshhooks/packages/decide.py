"""Decide for all Packages together, since hosts are cluster-wide and policies add up."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from meshhooks import Case, Plan, Snapshots
from meshhooks.packages import backfill, confirmation, converge, monitors, policies, routes, status
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.egress import Egress
from meshhooks.packages.login import changes as logins
from meshhooks.packages.login import withholding
from meshhooks.packages.login.guards import Guards
from meshhooks.packages.outcome import Outcome
from meshhooks.packages.policies import Policies
from meshhooks.packages.reading import Note, Reader, warn_of_rejected_routes
from meshhooks.packages.routes import Routes
from meshhooks.packages.settings import Settings
from meshhooks.packages.spec import Subject
from meshhooks.packages.status import StatusReport

_FLOOD = 100


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    plan, cluster = Plan(now), Cluster(snapshots, settings)
    reader = Reader(cluster)
    subjects = confirmation.keep_what_is_served(reader.read(plan), cluster)
    subjects = routes.with_one_holder_each(subjects, cluster)
    subjects = [reader.with_sections(subject) for subject in subjects]
    egress = Egress(subjects, cluster, plan)
    subjects = [egress.with_rules(subject) for subject in subjects]

    guards = Guards(cluster)
    asked = routes.asked(subjects, cluster)
    asked = routes.for_each(asked, partial(withholding.withhold, guards=guards))
    all_routes = routes.granted(asked, subjects, cluster)
    all_logins = logins.desired(list(all_routes.values()), guards, plan)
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
            of_egress = egress.outcome(subject, all_policies[ref].outcome)
            if ref in all_logins:
                shows_progress = not flood or bool(subject.package.status["phase"])
                features = all_routes[ref], all_policies[ref], (all_logins[ref], of_egress)
                claims = _finish(*features, shows_progress=shows_progress)
            elif subject.state != "valid":
                claims = routes.claims_of_unchecked(subject, cluster)
                kept = subject._replace(claims=claims)
                elsewhere = logins.unchecked(subject), of_egress
                _finish_unchecked(kept, all_policies[ref].outcome, elsewhere, note, guards)
            case.note = note.text(claims)
            backfill.add_claims(subject, claims, note, cluster)
    if snapshots.preview and settings["policies"]["enabled"]:
        from meshhooks.packages import mistakes

        mistakes.warn(subjects, cluster)
    return plan


def _finish(
    own_routes: Routes,
    own_policies: Policies,
    elsewhere: Sequence[Outcome],
    *,
    shows_progress: bool,
) -> list[str]:
    """Add a valid Package's steps and its status, and return its claims.

    `elsewhere` is of the features whose objects lie in other namespaces.
    """
    subject, cluster = own_routes.subject, own_routes.cluster
    case, package = subject.case, subject.package
    claims = routes.claims(own_routes)
    of_routes = routes.outcome(own_routes, own_policies.admits)
    of_monitors = monitors.desired(subject, cluster)
    outcomes = of_routes, own_policies.outcome, of_monitors, *elsewhere
    _add_findings(case, outcomes)
    stored_as = converge.converge(case, package, (*outcomes[1:], of_routes))
    converge.finish_adoptions(case, package, cluster.inventory)
    resolved, awaits_a_gateway = routes.resolve(own_routes)

    state = status.PROTECTED if cluster.has_policies(package.namespace) else status.EXPOSED
    if case.has_steps or any(each.waits for each in outcomes):
        case.pending, state = True, status.RECONCILING
    else:
        case.pending = awaits_a_gateway
    served = routes.endpoints(subject, own_routes.objects, cluster)
    report = StatusReport(package, state, served, claims, resolved, outcomes, stored_as)
    report._replace(shows_progress=shows_progress).add_to(case)
    return claims


def _finish_unchecked(
    subject: Subject, of_policies: Outcome, elsewhere: Sequence[Outcome], note: Note, guards: Guards
) -> None:
    """Finish a Package whose spec is not acted on."""
    case, package, cluster = subject.case, subject.package, guards.cluster
    if subject.state == "being deleted":
        converge.remove_finalizer(case, package, cluster.inventory)
    if subject.state in ("being deleted", "unchecked"):
        return
    of_routes, kept = routes.unchecked(subject, cluster, withholding.of_unchecked(subject, guards))
    warn_of_rejected_routes(case, kept, note)
    outcomes = of_routes, of_policies, monitors.desired(subject, cluster), *elsewhere
    _add_findings(case, outcomes[:1] if subject.state == "paused" else outcomes)

    state = status.WAITING_FOR_ISTIO if subject.state == "waiting" else status.EXPOSED
    stored_as = {}
    if subject.state == "released":
        own = [*routes.own(package, cluster), *policies.own(package, cluster)]
        converge.release(case, package, [*own, *monitors.own(package, cluster)])
        state = status.RECONCILING if case.has_steps else status.RELEASED
    elif due := [each for each in (of_policies, of_routes) if each.writes or each.removals]:
        stored_as = converge.converge(case, package, due)
    converge.finish_adoptions(case, package, cluster.inventory)
    if subject.state != "paused":
        served, resolved = routes.endpoints(subject, (), cluster), routes.unresolved(cluster)
        report = StatusReport(package, state, served, subject.claims, resolved, outcomes, stored_as)
        report.add_to(case)


def _add_findings(case: Case, outcomes: Sequence[Outcome]) -> None:
    for outcome in outcomes:
        for finding in outcome.findings:
            case.add(finding)
