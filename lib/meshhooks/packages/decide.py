"""Decide for all Packages together, since hosts are cluster-wide.

Each Package is admitted or not. Then, kind by kind, all say what they want and the hosts are
assigned. Last, each gets its steps and its status.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from meshhooks import Case, Plan, Ref, Snapshots
from meshhooks.packages import hosts, reconcile, status
from meshhooks.packages.extras import Extras
from meshhooks.packages.feature import (
    POLICIES,
    ROUTES,
    Context,
    Faults,
    Feature,
    Part,
    Want,
    mark_of,
    route_wants,
)
from meshhooks.packages.features import FEATURES
from meshhooks.packages.gateway_api.parents import AWAITING, Parents
from meshhooks.packages.gateways import Gateways
from meshhooks.packages.inventory import Inventory, owns
from meshhooks.packages.matching import is_egress
from meshhooks.packages.model import (
    ESSENTIAL_KINDS,
    KUBERNETES_ROUTES,
    PACKAGE_API,
    PAUSED,
    RELEASE,
    ROUTE_KINDS,
    SERVICE_ENTRY,
    Child,
    Package,
)
from meshhooks.packages.policies.changeover import is_opening
from meshhooks.packages.resolution import References
from meshhooks.packages.settings import Settings
from meshhooks.packages.status import Checked, Conclusion, State
from meshhooks.packages.validation import RULES_VERSION, Rules
from meshhooks.packages.warnings import name_rejected_routes, name_what_is_not_handled
from meshhooks.provisional import FEATURE, Json, plural_of, spec_differs

_FLOOD = 100


class _Admitted(NamedTuple):
    """A valid Package on its way through the features."""

    case: Case
    package: Package
    had: list[str]  # the hosts that it was last known to have
    parts: dict[str, Part]  # by kind
    faults: Faults


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    plan, run = Plan(now), _Run(snapshots, settings)
    admitted: list[_Admitted] = []
    for record in sorted(snapshots["packages"], key=_age):
        with plan.about(Ref.of(PACKAGE_API, "Package", record)) as case:
            package = Package(**record)
            verdict, *unseen = snapshots.notes.get(package.uid, "").split(" ")
            generation, *sections = verdict.split("+")
            spec_passed = generation == _passed(package)
            if run.admit(case, package, spec_passed=spec_passed):
                had = package.status["endpoints"] + unseen
                faults = run.extras.faults(package, sections if spec_passed else ())
                admitted.append(_Admitted(case, package, had, {}, faults))

    for rivals in run.contests:
        for feature in rivals:
            admitted = run.ask(feature, admitted)
        run.assign_hosts(rivals, admitted)
    admitted = run.prepare(admitted)
    for feature in run.others:
        admitted = run.ask(feature, admitted)
    if settings["policies"]["enabled"]:
        described = [(each.case, each.package, each.parts) for each in admitted]
        plan.for_previews.append(partial(run.extras.describe, described))

    # The runtime writes one object at a time, so in a flood the routes must not queue behind a
    # passing "Pending".
    flood = sum(1 for each in admitted if not each.package.status["phase"]) > _FLOOD
    for each in admitted:
        with each.case:
            run.finish(each, tells_progress=not flood or bool(each.package.status["phase"]))
    return plan


class _Run:
    """The settings and the snapshots, indexed."""

    def __init__(self, snapshots: Snapshots, settings: Settings):
        self.gateways = Gateways(settings)
        self.rules = Rules(self.gateways)
        self.references = References(snapshots)
        self.parents = Parents(snapshots, self.gateways)
        self.extras = Extras(snapshots, settings, FEATURES)
        missing = [each for each in FEATURES if each.snapshot not in snapshots]
        self.absent_from_istio = [each.kind for each in missing if each.kind in ESSENTIAL_KINDS]
        # A feature that lacks one of its CRDs is left out whole, and holds up no other.
        usable = [
            each
            for each in FEATURES
            if not self.extras.lacks_a_kind(each.name)
            and (each.is_on(settings) or snapshots[each.snapshot])
        ]
        # The kinds that compete for the same hosts.
        self.contests = [
            [each for each in usable if each.kind in kinds]
            for kinds in (ROUTE_KINDS, (SERVICE_ENTRY,))
        ]
        self.others = [each for each in usable if each.name != ROUTES]
        self.api_versions = {
            each.kind: snapshots.api_version(each.snapshot, each.api_version) for each in FEATURES
        }
        by_kind = {
            each.kind: [
                Child(self.api_versions[each.kind], each.kind, **record)
                for record in snapshots[each.snapshot]
            ]
            for each in FEATURES
            if each.kind not in KUBERNETES_ROUTES
        }
        for kind in KUBERNETES_ROUTES:
            records = snapshots[plural_of(kind)]
            by_kind[kind] = [self.parents.child(kind, record) for record in records]
        names = {each["uid"]: each["name"] for each in snapshots["packages"] if each["uid"]}
        self.inventory = Inventory(by_kind, names)

    def admit(self, case: Case, package: Package, *, spec_passed: bool) -> bool:
        """Say whether a Package's children are to be reconciled. If not, finish its case."""
        self.inventory.packages[package.namespace, package.name] = package
        case.related = tuple([child.ref for child in self.inventory.candidates(package)])
        if not case.check(
            "it is not being deleted", not package.deleting, "left alone: it is being deleted"
        ):
            return False
        if not case.check("it is not paused", not package.has(PAUSED), "left alone: it is paused"):
            case.find(
                "info", "PackagePaused", f"Nothing is written for it until {PAUSED} is removed."
            )
            name_rejected_routes(case, self._own(package))
            return False
        absent = self.absent_from_istio
        if not case.check(
            "Istio is installed",
            not absent,
            otherwise="waiting for Istio",
            evidence=f"no {absent[0]} kind" if absent else "",
        ):
            message = f"The cluster has no {absent[0]} kind. Install Istio's CRDs."
            case.find("warning", "IstioMissing", message)
            self._conclude_unchecked(case, package, status.WAITING_FOR_ISTIO)
            return False
        if not case.check(
            "it keeps its objects",
            not package.has(RELEASE),
            evidence=f"it has {RELEASE}" if package.has(RELEASE) else "",
        ):
            case.verdict = "it releases its objects"
            # One that only keeps the pods open for a moment is left to go with the Package.
            lasting = [child for child in self._own(package) if not is_opening(child)]
            reconcile.let_go(case, package, lasting)
            state = status.RECONCILING if case.has_steps else status.RELEASED
            self._conclude_unchecked(case, package, state)
            return False
        refusal = self.rules.refusal(package, spec_passed=spec_passed)
        case.check(
            "it is valid",
            not refusal,
            otherwise="refused: it keeps what it has",
            evidence=refusal.reason if refusal else "",
        )
        if refusal:
            case.find(*refusal)
            name_rejected_routes(case, self._own(package))
            self._clear_away(case, package)
            self._conclude_unchecked(case, package, status.EXPOSED)
            return False
        name_what_is_not_handled(
            case,
            package,
            has_policies=self.extras.book.covers(package),
            has_monitors=self.gateways.settings["monitors"]["enabled"],
        )
        return True

    def prepare(self, admitted: Sequence[_Admitted]) -> list[_Admitted]:
        """Do what comes between the routes and the other features."""
        prepared = []
        for each in admitted:
            with each.case:
                self.extras.prepare(each.case, each.package, each.parts, each.faults)
                prepared.append(each)
        return prepared

    def ask(self, feature: Feature, admitted: Sequence[_Admitted]) -> list[_Admitted]:
        """Add what each Package wants of a feature. One on which that fails is left out."""
        asked = []
        for each in admitted:
            with each.case:
                self._add_part(feature, each)
                asked.append(each)
        return asked

    def assign_hosts(self, rivals: Sequence[Feature], admitted: Sequence[_Admitted]) -> None:
        """Give each want of these features its grant."""
        claimants: list[hosts.Claimant] = []
        places: list[tuple[_Admitted, Feature, int]] = []
        for each in admitted:
            for feature in rivals:
                for index, want in enumerate(each.parts[feature.kind].wants):
                    claimants.append(hosts.Claimant(each.package, want, each.had))
                    places.append((each, feature, index))
        kinds = (SERVICE_ENTRY,) if rivals and rivals[0].kind == SERVICE_ENTRY else ROUTE_KINDS
        objects = [child for kind in kinds for child in self.inventory.by_kind[kind]]
        facts = hosts.Facts(objects, self.inventory.owner_of, self.references.shut_out)
        for position, award in sorted(hosts.assign(claimants, facts).items()):
            each, feature, index = places[position]
            wants = each.parts[feature.kind].wants
            want = wants[index] = wants[index]._replace(grant=award.grant)
            for finding in award.findings:
                each.case.find(*finding)
            if award.grant == "guest" and feature.as_guest:
                others = [child for child in objects if want.claim in child.claims]
                wants[index] = feature.as_guest(self._context(each), want, others)

    def finish(self, admitted: _Admitted, *, tells_progress: bool) -> None:
        """Add a Package's steps, and its status."""
        case, package, _, parts, faults = admitted
        conflicts = [finding for finding in case.findings if finding.reason == "HostConflict"]
        case.check("every host is its own", not conflicts, evidence=partial(_grants, parts))
        stored_as = reconcile.converge(case, package, list(parts.values()), self.inventory)
        wants = route_wants(parts)
        routes = [want.route for want in wants if want.route and want.grant != "lost"]
        for finding in self.references.problems(package, routes):
            case.find(*finding)
        on_gateway_api = self._pass_on_verdicts(case, wants)

        routed = self._routed(package)
        in_order = [route.host for route in routes if route.host in routed]
        endpoints = list(dict.fromkeys(in_order + routed))
        unseen = [
            want.route.host
            for want in wants
            if want.route and want.grant == "owner" and want.route.host not in routed
        ]
        # The next run need not validate this spec again, and knows whose those hosts are.
        wanted = self.extras.wanted_by(package)
        sections = [name for name in wanted if not getattr(faults, name)]
        case.note = " ".join(["+".join([_passed(package), *sections]), *unseen])
        reasons = {finding.reason for finding in case.findings} if on_gateway_api else set()
        case.pending = case.has_steps or reasons >= {"MoveWaiting", AWAITING}
        state = status.PROTECTED if POLICIES in wanted else status.EXPOSED
        state = status.RECONCILING if case.has_steps else state
        features = self.extras.statuses(case, package, checked=True)
        # A Gateway of Gateway API judges the backends too.
        judged = bool(wants) and on_gateway_api == len(wants)
        checked: Checked = "all" if judged else self._checked(self.references.sees_all)
        _conclude(
            case,
            Conclusion(package, state, endpoints, checked, tells_progress, stored_as, features),
        )

    def _pass_on_verdicts(self, case: Case, wants: Sequence[Want]) -> int:
        """Add what each Gateway of Gateway API says. Return the number of such routes."""
        asked = 0
        for want in wants:
            route, seen = want.route, want.observed
            if route and route.gateway.is_kubernetes and want.grant in ("owner", "guest"):
                current = seen if seen and not spec_differs(want.spec, seen) else None
                for finding in self.parents.problems(route.gateway, route.host, current):
                    case.find(*finding)
                asked += 1
        return asked

    def _conclude_unchecked(self, case: Case, package: Package, state: State) -> None:
        endpoints = list(dict.fromkeys(self._routed(package)))
        features = self.extras.statuses(case, package, checked=False)
        _conclude(
            case, Conclusion(package, state, endpoints, self._checked(False), features=features)
        )

    def _clear_away(self, case: Case, package: Package) -> None:
        """Even a refused Package loses its policies once they are switched off."""
        if self.extras.book.covers(package):
            return
        refused = _Admitted(case, package, [], {}, Faults())
        for feature in self.others:
            if feature.name == POLICIES:
                self._add_part(feature, refused)
        if any(part.unmatched for part in refused.parts.values()):
            reconcile.converge(case, package, list(refused.parts.values()), self.inventory)

    def _context(self, admitted: _Admitted) -> Context:
        case, package, _, parts, faults = admitted
        shared = self.inventory, self.extras.book
        return Context(
            case, package, self.gateways, parts, *shared, faults, self.parents, self.references
        )

    def _add_part(self, feature: Feature, admitted: _Admitted) -> None:
        package, parts, context = admitted.package, admitted.parts, self._context(admitted)
        wants = feature.wants(context)
        if wants is None:
            return
        kind, marks = feature.kind, (mark_of(feature.name), "")  # UDS Core's objects have none
        candidates = [
            child
            for child in self.inventory.candidates(package)
            if child.kind == kind and child.annotation(FEATURE) in marks
        ]
        wants, unmatched = feature.match(context, wants, candidates)
        urgent = [child for child in unmatched if feature.is_urgent(package, child)]
        parts[kind] = Part(feature.name, self.api_versions[kind], kind, wants, unmatched, urgent)

    def _checked(self, in_full: bool) -> Checked:
        if not self.references.sees_any:
            return "unseen"
        return "all" if in_full else "not all"

    def _own(self, package: Package) -> list[Child]:
        return [
            child
            for child in self.inventory.candidates(package)
            if owns(package, child) and not is_egress(child, self.gateways)
        ]

    def _routed(self, package: Package) -> list[str]:
        return [
            host
            for child in self.inventory.candidates(package)
            if child.kind in ROUTE_KINDS and owns(package, child)
            for host in child.hosts
        ]


def _conclude(case: Case, conclusion: Conclusion) -> None:
    """Write the status: at once, or else after the steps, which may be refused."""
    if case.has_steps:
        case.reporter = conclusion.report
    else:
        conclusion.report(case, ())


def _grants(parts: dict[str, Part]) -> str:
    words = {"owner": "is its own", "guest": "is shared with it", "lost": "is not granted"}
    hosts = {want.route.host: want.grant for want in route_wants(parts) if want.route}
    return ", ".join(f"{host} {words.get(grant, 'is withheld')}" for host, grant in hosts.items())


def _passed(package: Package) -> str:
    return f"{RULES_VERSION}/{package.generation}"


def _age(record: Json) -> tuple[str, ...]:
    created = record["created"] or "unborn"  # a letter sorts after any date
    return created, record["namespace"], record["name"]
