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
from meshhooks.packages.feature import POLICIES, Feature, Part, Want, route_wants
from meshhooks.packages.gateway_api.parents import AWAITING
from meshhooks.packages.model import PACKAGE_API, ROUTE_KINDS, SERVICE_ENTRY, Package
from meshhooks.packages.run import Admitted, Run
from meshhooks.packages.settings import Settings
from meshhooks.packages.status import Checked, Conclusion, conclude
from meshhooks.packages.validation import RULES_VERSION
from meshhooks.provisional import Json, records, spec_differs

_FLOOD = 100

_package_of = records.builder(Package)


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    plan, run = Plan(now), Run(snapshots, settings)
    admitted: list[Admitted] = []
    for record in sorted(snapshots["packages"], key=_age):
        with plan.about(Ref.of(PACKAGE_API, "Package", record)) as case:
            package = _package_of(record)
            verdict, *unseen = snapshots.notes.get(package.uid, "").split(" ")
            generation, *sections = verdict.split("+")
            spec_passed = generation == _passed(package)
            if admit(run, case, package, spec_passed=spec_passed):
                had = package.status["endpoints"] + unseen
                extras = unchecked = run.extras.wanted_by(package)
                if extras and spec_passed:
                    unchecked = [name for name in extras if name not in sections]
                faults = run.extras.faults(package, unchecked)
                admitted.append(run.take_in(case, package, had, extras, faults))

    for rivals in run.contests:
        for feature in rivals:
            admitted = _ask(run, feature, admitted)
        _assign_hosts(run, rivals, admitted)
    if any(each.extras for each in admitted):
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
            run.extras.prepare(each.context, each.extras)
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
            wants[index] = feature.as_guest(each.context, want, others)


def _finish(run: Run, admitted: Admitted, *, tells_progress: bool) -> None:
    """Add a Package's steps, and its status."""
    case, package, _, parts, extras, _ = admitted
    if run.is_preview:
        conflicts = [finding for finding in case.findings if finding.reason == "HostConflict"]
        case.check("every host is its own", not conflicts, evidence=partial(_grants, parts))
    stored_as = reconcile.converge(case, package, list(parts.values()), run.inventory)
    wants = route_wants(parts)
    routes = [want.route for want in wants if want.route and want.grant != "lost"]
    for finding in run.references.problems(package, routes):
        case.find(*finding)
    on_gateway_api = _pass_on_verdicts(run, case, wants)

    endpoints, unseen = _endpoints(wants, run.routed(package))
    case.note = _note(admitted, unseen)
    state = status.PROTECTED if POLICIES in extras else status.EXPOSED
    if case.has_steps:
        case.pending, state = True, status.RECONCILING
    elif on_gateway_api:
        case.pending = {finding.reason for finding in case.findings} >= {"MoveWaiting", AWAITING}
    features = run.extras.statuses(case, package, extras, checked=True)
    # A Gateway of Gateway API judges the backends too.
    judged = bool(wants) and on_gateway_api == len(wants)
    checked: Checked = "all" if judged else run.checked(run.references.sees_all)
    conclude(
        case,
        Conclusion(package, state, endpoints, checked, tells_progress, stored_as, features),
    )


def _endpoints(wants: Sequence[Want], routed: list[str]) -> tuple[list[str], list[str]]:
    """List the hosts that have a route, in the order of the entries, and those that await one."""
    in_order, unseen = [], []
    for want in wants:
        if want.route is None or want.grant == "lost":
            continue
        if want.route.host in routed:
            in_order.append(want.route.host)
        elif want.grant == "owner":
            unseen.append(want.route.host)
    return list(dict.fromkeys(in_order + routed)), unseen


def _note(admitted: Admitted, unseen: list[str]) -> str:
    """Tell the next run what it need not validate again, and whose the unseen hosts are."""
    verdict = _passed(admitted.package)
    for name in admitted.extras:
        if not getattr(admitted.context.faults, name):
            verdict += f"+{name}"
    return " ".join([verdict, *unseen])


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
