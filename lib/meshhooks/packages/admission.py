"""Whether a Package's children are reconciled at all, and what becomes of it if not."""

from meshhooks import Case
from meshhooks.packages import reconcile, status
from meshhooks.packages.feature import POLICIES, Faults
from meshhooks.packages.model import PAUSED, RELEASE, Package
from meshhooks.packages.policies.changeover import is_opening
from meshhooks.packages.run import Run
from meshhooks.packages.status import Conclusion, State, conclude
from meshhooks.packages.warnings import name_rejected_routes, name_what_is_not_handled


def admit(run: Run, case: Case, package: Package, *, spec_passed: bool) -> bool:
    """Say whether a Package's children are to be reconciled. If not, finish its case."""
    run.inventory.packages[package.namespace, package.name] = package
    if run.is_preview:
        case.related = tuple(child.ref for child in run.inventory.candidates(package))
    if not case.check(
        "it is not being deleted", not package.deleting, "left alone: it is being deleted"
    ):
        return False
    if not case.check("it is not paused", not package.has(PAUSED), "left alone: it is paused"):
        case.find("info", "PackagePaused", f"Nothing is written for it until {PAUSED} is removed.")
        name_rejected_routes(case, run.own(package))
        return False
    absent = run.absent_from_istio
    if not case.check(
        "Istio is installed",
        not absent,
        otherwise="waiting for Istio",
        evidence=f"no {absent[0]} kind" if absent else "",
    ):
        message = f"The cluster has no {absent[0]} kind. Install Istio's CRDs."
        case.find("warning", "IstioMissing", message)
        _conclude_unchecked(run, case, package, status.WAITING_FOR_ISTIO)
        return False
    releases = package.has(RELEASE)
    if not case.check(
        "it keeps its objects", not releases, evidence=f"it has {RELEASE}" if releases else ""
    ):
        case.verdict = "it releases its objects"
        # One that only keeps the pods open for a moment is left to go with the Package.
        lasting = [child for child in run.own(package) if not is_opening(child)]
        reconcile.let_go(case, package, lasting)
        state = status.RECONCILING if case.has_steps else status.RELEASED
        _conclude_unchecked(run, case, package, state)
        return False
    refusal = run.rules.refusal(package, spec_passed=spec_passed)
    case.check(
        "it is valid",
        not refusal,
        otherwise="refused: it keeps what it has",
        evidence=refusal.reason if refusal else "",
    )
    if refusal:
        case.find(*refusal)
        name_rejected_routes(case, run.own(package))
        _clear_away(run, case, package)
        _conclude_unchecked(run, case, package, status.EXPOSED)
        return False
    name_what_is_not_handled(
        case,
        package,
        has_policies=run.extras.book.covers(package),
        has_monitors=run.gateways.settings["monitors"]["enabled"],
    )
    return True


def _conclude_unchecked(run: Run, case: Case, package: Package, state: State) -> None:
    endpoints = list(dict.fromkeys(run.routed(package)))
    features = run.extras.statuses(case, package, run.extras.wanted_by(package), checked=False)
    conclude(case, Conclusion(package, state, endpoints, run.checked(False), features=features))


def _clear_away(run: Run, case: Case, package: Package) -> None:
    """Even a refused Package loses its policies once they are switched off."""
    if run.extras.book.covers(package):
        return
    refused = run.take_in(case, package, [], [], Faults())
    for feature in run.others:
        if feature.name == POLICIES:
            run.add_part(feature, refused)
    if any(part.unmatched for part in refused.parts.values()):
        reconcile.converge(case, package, list(refused.parts.values()), run.inventory)
