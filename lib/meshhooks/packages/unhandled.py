"""What a Package's owner must be told, though no write follows from it."""

import json
from collections.abc import Sequence
from functools import partial

from meshhooks import Case
from meshhooks.packages.model import VIRTUAL_SERVICE, Child, Package
from meshhooks.packages.notes import Note
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import backends_of, is_udp
from meshhooks.packages.validation import MAX_BYTES, envoy_problems

_ENTRY_KEYS = {
    *("host", "gateway", "domain", "service", "port", "description", "protocol"),
    *("match", "advancedHTTP", "targetPort", "selector", "podLabels", "annotations", "backends"),
}
_INSTEAD = {
    "host": " Calls to a remoteHost are blocked: write remoteCidr, or remoteGenerated: Anywhere, "
    "with its port.",
    "udp": " UDP from a gateway is blocked: allow Ingress from the gateway's namespace, with "
    "remoteProtocol: UDP.",
    "login": " Calls to Authservice and Keycloak are blocked: allow Egress to their namespaces.",
}


def name_what_is_not_handled(
    case: Case, package: Package, *, has_policies: bool, has_monitors: bool
) -> None:
    """Warn of each part of a valid Package that has no effect."""
    sections = set(package.unhandled)
    hosts = []
    if has_policies:
        sections -= {"network.allow", "network.serviceMesh"}
        hosts = _rules_by_host(package)
    if has_monitors:
        sections.discard("monitor")
    parts = [*sections, *hosts]
    for position, entry in enumerate(package.expose):
        where = f"network.expose[{position}]"
        if is_udp(entry):
            parts.append(f"{where} (UDP)")
        else:
            parts += [f"{where}.{key}" for key in entry if key not in _ENTRY_KEYS]
            if "backends" in entry and ("service" in entry or not backends_of(entry)):
                parts.append(f"{where}.backends")
        if "match" in entry and "match" in entry.get("advancedHTTP", ()):
            message = f"spec.{where}.match replaces its advancedHTTP.match. Keep only one of them."
            case.add(Reason.MatchReplaced(message))
        if "weight" in entry.get("advancedHTTP", ()):
            message = f"spec.{where}.advancedHTTP.weight has no effect. Remove it."
            case.add(Reason.WeightDropped(message))
    if parts:
        message = (
            f"Not handled, so not in force: {', '.join(sorted(parts))}. Provide these another way."
        )
        if has_policies:
            has_udp = any(map(is_udp, package.expose))
            blocked = {"host": bool(hosts), "udp": has_udp, "login": package.authservice}
            message += "".join(_INSTEAD[what] for what, applies in blocked.items() if applies)
        case.add(Reason.NotHandled(message))


def _rules_by_host(package: Package) -> list[str]:
    entries = package.allow if isinstance(package.allow, list) else []
    return [
        f"network.allow[{position}] (remoteHost)"
        for position, entry in enumerate(entries)
        if isinstance(entry, dict) and entry.get("remoteHost")
    ]


def name_rejected_routes(case: Case, kept: Sequence[Child], note: Note) -> None:
    """Name each route that a Package keeps, and that freezes its gateway's route table."""
    for child in kept:
        if problem := note.answer(f"{child.uid}/{child.generation}", partial(_rejected, child)):
            message = (
                f"{child.ref} has a value that Envoy rejects, so no host on its gateway can "
                f"change. Fix the Package, or delete that object. The value: {problem}."
            )
            case.add(Reason.RouteRejected(message))


def _rejected(child: Child) -> str:
    rules = child.spec.get("http") if child.kind == VIRTUAL_SERVICE else None
    # No Package ever gave a larger one.
    if not isinstance(rules, list) or len(json.dumps(rules)) > 2 * MAX_BYTES:
        return ""
    return next((problem for rule in rules for problem in envoy_problems(rule)), "")
