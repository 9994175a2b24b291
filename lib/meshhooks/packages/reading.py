"""Whether a Package's spec is acted on, that spec parsed, and which parts of it have no effect."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from meshhooks import Case, Json, Plan, Ref, records
from meshhooks.packages import spec
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import (
    ESSENTIAL_KINDS,
    PACKAGE_API,
    PAUSED,
    RELEASE,
    VIRTUAL_SERVICE,
    Child,
    Package,
)
from meshhooks.packages.reasons import Reason
from meshhooks.packages.settings import egress_namespaces
from meshhooks.packages.spec import Spec, State, Subject, backends_of, is_udp
from meshhooks.packages.validation import (
    MAX_BYTES,
    RULES_VERSION,
    Rules,
    envoy_problems,
    spec_fault,
)

Answer = TypeVar("Answer")

_package_of = records.builder(Package)

_ENTRY_KEYS = {
    *("host", "gateway", "domain", "service", "port", "description", "protocol"),
    *("match", "advancedHTTP", "targetPort", "selector", "podLabels", "annotations", "backends"),
}
_INSTEAD = {
    "host": " Calls to a remoteHost are blocked: write remoteCidr, or remoteGenerated: Anywhere, "
    "with its port, or have packages.egress set.",
    "udp": " UDP from a gateway is blocked: allow Ingress from the gateway's namespace, with "
    "remoteProtocol: UDP.",
    "login": " Calls to Authservice and Keycloak are blocked: allow Egress to their namespaces.",
}


class Note:
    """What one run tells the next about a Package. It is lost with the run cache."""

    def __init__(self, package: Package, text: str):
        self._generation = f"{RULES_VERSION}/{package.generation}"
        noted: Any = json.loads(text) if text.startswith("[") else ("", {}, None, False)
        generation, answers, claims, are_claims_pruned = noted
        self.are_claims_pruned: bool = are_claims_pruned
        self._known: dict[str, Any] = answers if generation == self._generation else {}
        self._asked: dict[str, Any] = {}
        # The status says the same, but later.
        self.claims: Sequence[str] | None = (
            package.status.get("claims") if claims is None else claims
        )

    def knows(self, question: str) -> bool:
        return question in self._known

    def answer(self, question: str, work_out: Callable[[], Answer]) -> Answer:
        """Do costly work once for each generation. Its result must be JSON."""
        found: Answer = self._known[question] if question in self._known else work_out()
        self._asked[question] = found
        return found

    def text(self, claims: Sequence[str] | None) -> str:
        return json.dumps([self._generation, self._asked, claims, self.are_claims_pruned])


class Reader:
    def __init__(self, cluster: Cluster):
        self.cluster, self._rules = cluster, Rules(cluster.gateways)
        self._absent = [kind for kind in ESSENTIAL_KINDS if kind not in cluster.visible]
        self._validated: Counter[str] = Counter()  # in this run, the bytes of each namespace
        self.notes: dict[Ref, Note] = {}

    def read(self, plan: Plan) -> list[Subject]:
        """Check the Packages, and parse their `expose`. The oldest comes first."""
        subjects = []
        for record in sorted(self.cluster.snapshots["packages"], key=_age):
            with plan.about(Ref.of(PACKAGE_API, "Package", record)) as case:
                package = _package_of(record)
                self.cluster.inventory.packages[package.namespace, package.name] = package
                subjects.append(Subject(case, package, "unreadable"))
                subjects[-1] = self._subject(case, package)
        return subjects

    def with_sections(self, subject: Subject) -> Subject:
        """Check and parse what else some feature reads of a valid Package."""
        case, package, state, parsed, *_ = subject
        if state != "valid":
            return subject
        with case:
            has_policies = self.cluster.has_policies(package.namespace)
            has_monitors = self.cluster.settings["monitors"]["enabled"]
            _warn_of_unhandled(subject, self.cluster, has_policies, has_monitors)
            if not has_policies and not has_monitors:
                return subject
            note = self.notes[package.ref]
            if has_policies:
                parsed = _with_policies(parsed, package, note)
            if package.monitor:
                parsed = _with_monitors(parsed, package, note)
            return subject._replace(spec=parsed)
        return Subject(case, package, "unreadable")

    def _subject(self, case: Case, package: Package) -> Subject:
        cluster = self.cluster
        if cluster.snapshots.preview:
            case.related = tuple(child.ref for child in cluster.inventory.candidates(package))
        note = Note(package, cluster.snapshots.notes.get(package.uid, ""))
        self.notes[package.ref] = note
        state = self._state(case, package, note)
        parsed = Spec(spec.exposed(package, cluster.gateways)) if state == "valid" else Spec()
        return Subject(case, package, state, parsed, note.claims)

    def _state(self, case: Case, package: Package, note: Note) -> State:
        if not case.check(
            "it is not being deleted", not package.deleting, "left alone: it is being deleted"
        ):
            return "being deleted"
        if not case.check("it is not paused", not package.has(PAUSED), "left alone: it is paused"):
            message = f"Its spec is not acted on until {PAUSED} is removed."
            case.add(Reason.PackagePaused(message))
            return "paused"
        absent = self._absent
        if not case.check(
            "Istio is installed",
            not absent,
            otherwise="waiting for Istio",
            evidence=f"no {absent[0]} kind" if absent else "",
        ):
            message = f"The cluster has no {absent[0]} kind. Install Istio's CRDs."
            case.add(Reason.IstioMissing(message))
            return "waiting"
        releases = package.has(RELEASE)
        if not case.check(
            "it keeps its objects",
            not releases,
            otherwise="it releases its objects",
            evidence=f"it has {RELEASE}" if releases else "",
        ):
            return "released"
        if not note.knows("expose") and not self._has_time_for(package):
            case.wait(
                Reason.ValidationWaiting("It is checked in a later run, after its neighbours.")
            )
            return "unchecked"
        refusal = self._rules.refusal(package, note.answer("expose", partial(spec_fault, package)))
        case.check(
            "it is valid",
            not refusal,
            otherwise="refused: it keeps what it has",
            evidence=refusal.reason if refusal else "",
        )
        if refusal:
            case.add(refusal)
        return "invalid" if refusal else "valid"

    def _has_time_for(self, package: Package) -> bool:
        """Validation is costly, so a namespace gets about one Package of the largest size."""
        if not self.cluster.snapshots.keeps_notes:
            return True
        if self._validated[package.namespace] >= MAX_BYTES:
            return False
        sections = package.expose, package.allow, package.monitor
        self._validated[package.namespace] += len(json.dumps(sections))
        return True


def _age(record: Json) -> tuple[str, ...]:
    created = record["created"] or "unborn"  # a letter sorts after any date
    return created, record["namespace"], record["name"]


def _with_policies(parsed: Spec, package: Package, note: Note) -> Spec:
    if fault := note.answer("policies", partial(_policies_fault, package)):
        return parsed._replace(policies_fault=fault)
    mode: spec.Mode = package.serviceMesh.get("mode") or "ambient"
    return parsed._replace(allow=spec.allowed(package), mode=mode)


def _with_monitors(parsed: Spec, package: Package, note: Note) -> Spec:
    fault, sound = note.answer("monitors", partial(_monitors_fault, package))
    monitors = [spec.monitor(position, package.monitor[position]) for position in sound]
    return parsed._replace(monitors=monitors, monitors_fault=fault)


def _policies_fault(package: Package) -> str:
    from meshhooks.packages.validation import sections

    fault = sections.of_policies(package)
    return fault.sentence if fault else ""


def _monitors_fault(package: Package) -> tuple[str, list[int]]:
    """Also give the positions of the entries that have none."""
    from meshhooks.packages.validation import sections

    if fault := sections.of_monitors(package.monitor):
        return fault.sentence, sections.sound_monitors(package.monitor)
    return "", list(range(len(package.monitor)))


def _warn_of_unhandled(
    subject: Subject, cluster: Cluster, has_policies: bool, has_monitors: bool
) -> None:
    """Warn of each part of a valid Package that has no effect."""
    case, package = subject.case, subject.package
    has_egress = bool(egress_namespaces(cluster.settings))
    sections = set(package.unhandled)
    hosts = []
    if has_policies:
        sections -= {"network.allow", "network.serviceMesh"}
        hosts = [] if has_egress else _remote_hosts(package)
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
        listed = cluster.settings["gateways"]
        has_login = any("login" in listed.get(e.gateway.name, ()) for e in subject.spec.expose)
        if "sso" in sections and has_login:
            message += " An SSO client is left to the administrator."
        if has_policies:
            has_udp, by_pods = (
                any(map(is_udp, package.expose)),
                package.authservice and not has_login,
            )
            blocked = {"host": bool(hosts), "udp": has_udp, "login": by_pods}
            message += "".join(_INSTEAD[what] for what, applies in blocked.items() if applies)
        case.add(Reason.NotHandled(message))


def _remote_hosts(package: Package) -> list[str]:
    entries = package.allow if isinstance(package.allow, list) else []
    return [
        f"network.allow[{position}] (remoteHost)"
        for position, entry in enumerate(entries)
        if isinstance(entry, dict) and entry.get("remoteHost")
    ]


def warn_of_rejected_routes(case: Case, kept: Sequence[Child], note: Note) -> None:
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
