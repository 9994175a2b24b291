"""What a Package's owner must be told, though no write follows from it."""

from collections.abc import Sequence

from meshhooks.engine.plan import Case
from meshhooks.packages.model import VIRTUAL_SERVICE, Child, Package
from meshhooks.packages.validation import envoy_problems, is_udp

_ENTRY_KEYS = {
    *("host", "gateway", "domain", "service", "port", "description", "protocol"),
    *("match", "advancedHTTP", "targetPort", "selector", "podLabels", "annotations"),
}


def name_what_is_not_handled(case: Case, package: Package) -> None:
    """Warn of each part of a valid Package that has no effect."""
    parts = list(package.unhandled)
    for position, entry in enumerate(package.expose):
        where = f"network.expose[{position}]"
        if is_udp(entry):
            parts.append(f"{where} (UDP)")
        else:
            parts += [f"{where}.{key}" for key in entry if key not in _ENTRY_KEYS]
        if "match" in entry and "match" in entry.get("advancedHTTP", ()):
            message = f"spec.{where}.match replaces its advancedHTTP.match. Keep only one of them."
            case.find("warning", "MatchReplaced", message)
        if "weight" in entry.get("advancedHTTP", ()):
            message = f"spec.{where}.advancedHTTP.weight has no effect. Remove it."
            case.find("warning", "WeightDropped", message)
    if parts:
        message = (
            f"Not handled, so not in force: {', '.join(sorted(parts))}. Provide these another way."
        )
        case.find("warning", "NotHandled", message)


def name_rejected_routes(case: Case, kept: Sequence[Child]) -> None:
    """Name each route that a Package keeps, and that freezes its gateway's route table."""
    for child in kept:
        rules = child.spec.get("http") if child.kind == VIRTUAL_SERVICE else None
        if not isinstance(rules, list):
            continue
        if problems := [problem for rule in rules for problem in envoy_problems(rule)]:
            message = (
                f"{child.ref} has a value that Envoy rejects, so no host on its gateway can "
                f"change. Fix the Package, or delete that object. The value: {problems[0]}."
            )
            case.find("error", "RouteRejected", message)
