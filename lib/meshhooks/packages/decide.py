"""Decide for all Packages together, since hosts are cluster-wide.

Each Package is admitted or not. Then, kind by kind, all say what they want and the hosts are
assigned. Last, each gets its steps and its status.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import partial

from meshhooks import Case, Plan, Ref, Snapshots
from meshhooks.packages import hosts, reconcile, status
from meshhooks.packages.admission import admit
from meshhooks.packages.feature import (
    POLICIES,
    Feature,
    Part,
    Want,
    route_wants,
)
from meshhooks.packages.gateway_api.parents import AWAITING
from meshhooks.packages.model import (
    PACKAGE_API,
    ROUTE_KINDS,
    SERVICE_ENTRY,
    Package,
)
from meshhooks.packages.run import Admitted, Run
from meshhooks.packages.settings import Settings
from meshhooks.packages.status import Checked, Conclusion, conclude
from meshhooks.packages.validation import RULES_VERSION
from meshhooks.provisional import Json, spec_differs

_FLOOD = 100


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    plan, run = Plan(now), Run(snapshots, settings)
    admitted: list[Admitted] = []
    for record in sorted(snapshots["packages"], key=_age):
        with plan.about(Ref.of(PACKAGE_API, "Package", record)) as case:
            package = Package(**record)
            verdict, *unseen = snapshots.notes.get(package.uid, "").split(" ")
            generation, *sections = verdict.split("+")
            spec_passed = generation == _passed(package)
            if admit(run, case, package, spec_passed=spec_passed):
                had = package.status["endpoints"] + unseen
                faults = run.extras.faults(package, sections if spec_passed else ())
                admitted.append(Admitted(case, package, had, {}, faults))

    for rivals in run.contests:
        for feature in rivals:
            admitted = _ask(run, feature, admitted)
        _assign_hosts(run, rivals, admitted)
    admitted = _prepare(run, admitted)
    for feature in run.others:
        admitted = _ask(run, feature, admitted)
    if settings["policies"]["enabled"]:
        described = [(each.case, each.package, each.parts) for each in admitted]
        plan.for_previews.append(partial(run.extras.describe, described))

    # The runtime writes one object at a time, so in a flood the routes must not queue behind a
    # passing "Pending".
    flood = sum(1 for each in admitted if not each.package.status["phase"]) > _FLOOD
    for each in admitted:
        with each.case:
            _finish(run, each, tells_progress=not flood or bool(each.package.status["phase"]))
    return plan


def _prepare(run: Run, admitted: Sequence[Admitted]) -> list[Admitted]:
    """Do what comes between the routes and the other features."""
    prepared = []
    for each in admitted:
        with each.case:
            run.extras.prepare(each.case, each.package, each.parts, each.faults)
            prepared.append(each)
    return prepared


def _ask(run: Run, feature: Feature, admitted: Sequence[Admitted]) -> list[Admitted]:
    """Add what each Package wants of a feature. One on which that fails is left out."""
    asked = []
    for each in admitted:
        with each.case:
            run.add_part(feature, each)
            asked.append(each)
    return asked


def _assign_hosts(run: Run, rivals: Sequence[Feature], admitted: Sequence[Admitted]) -> None:
    """Give each want of these features its grant."""
    claimants: list[hosts.Claimant] = []
    places: list[tuple[Admitted, Feature, int]] = []
    for each in admitted:
        for feature in rivals:
            for index, want in enumerate(each.parts[feature.kind].wants):
                claimants.append(hosts.Claimant(each.package, want, each.had))
                places.append((each, feature, index))
    kinds = (SERVICE_ENTRY,) if rivals and rivals[0].kind == SERVICE_ENTRY else ROUTE_KINDS
    objects = [child for kind in kinds for child in run.inventory.by_kind[kind]]
    facts = hosts.Facts(objects, run.inventory.owner_of, run.references.shut_out)
    for position, award in sorted(hosts.assign(claimants, facts).items()):
        each, feature, index = places[position]
        wants = each.parts[feature.kind].wants
        want = wants[index] = wants[index]._replace(grant=award.grant)
        for finding in award.findings:
            each.case.find(*finding)
        if award.grant == "guest" and feature.as_guest:
            others = [child for child in objects if want.claim in child.claims]
            wants[index] = feature.as_guest(run.context(each), want, others)


def _finish(run: Run, admitted: Admitted, *, tells_progress: bool) -> None:
    """Add a Package's steps, and its status."""
    case, package, _, parts, faults = admitted
    conflicts = [finding for finding in case.findings if finding.reason == "HostConflict"]
    case.check("every host is its own", not conflicts, evidence=partial(_grants, parts))
    stored_as = reconcile.converge(case, package, list(parts.values()), run.inventory)
    wants = route_wants(parts)
    routes = [want.route for want in wants if want.route and want.grant != "lost"]
    for finding in run.references.problems(package, routes):
        case.find(*finding)
    on_gateway_api = _pass_on_verdicts(run, case, wants)

    routed = run.routed(package)
    in_order = [route.host for route in routes if route.host in routed]
    endpoints = list(dict.fromkeys(in_order + routed))
    unseen = [
        want.route.host
        for want in wants
        if want.route and want.grant == "owner" and want.route.host not in routed
    ]
    # The next run need not validate this spec again, and knows whose those hosts are.
    wanted = run.extras.wanted_by(package)
    sections = [name for name in wanted if not getattr(faults, name)]
    case.note = " ".join(["+".join([_passed(package), *sections]), *unseen])
    reasons = {finding.reason for finding in case.findings} if on_gateway_api else set()
    case.pending = case.has_steps or reasons >= {"MoveWaiting", AWAITING}
    state = status.PROTECTED if POLICIES in wanted else status.EXPOSED
    state = status.RECONCILING if case.has_steps else state
    features = run.extras.statuses(case, package, checked=True)
    # A Gateway of Gateway API judges the backends too.
    judged = bool(wants) and on_gateway_api == len(wants)
    checked: Checked = "all" if judged else run.checked(run.references.sees_all)
    conclude(
        case,
        Conclusion(package, state, endpoints, checked, tells_progress, stored_as, features),
    )


def _pass_on_verdicts(run: Run, case: Case, wants: Sequence[Want]) -> int:
    """Add what each Gateway of Gateway API says. Return the number of such routes."""
    asked = 0
    for want in wants:
        route, seen = want.route, want.observed
        if route and route.gateway.is_kubernetes and want.grant in ("owner", "guest"):
            current = seen if seen and not spec_differs(want.spec, seen) else None
            for finding in run.parents.problems(route.gateway, route.host, current):
                case.find(*finding)
            asked += 1
    return asked


def _grants(parts: dict[str, Part]) -> str:
    words = {"owner": "is its own", "guest": "is shared with it", "lost": "is not granted"}
    hosts = {want.route.host: want.grant for want in route_wants(parts) if want.route}
    return ", ".join(f"{host} {words.get(grant, 'is withheld')}" for host, grant in hosts.items())


def _passed(package: Package) -> str:
    return f"{RULES_VERSION}/{package.generation}"


def _age(record: Json) -> tuple[str, ...]:
    created = record["created"] or "unborn"  # a letter sorts after any date
    return created, record["namespace"], record["name"]
