"""Whether a Package's spec is acted on, and if so, that spec parsed."""

import json
from collections import Counter
from functools import partial

from meshhooks import Case, Ref
from meshhooks.packages import spec
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.model import ESSENTIAL_KINDS, PAUSED, RELEASE, Package
from meshhooks.packages.notes import Note
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import Spec, State, Subject
from meshhooks.packages.unhandled import name_what_is_not_handled
from meshhooks.packages.validation import MAX_BYTES, Rules, spec_fault


class Reader:
    def __init__(self, cluster: Cluster):
        self.cluster, self._rules = cluster, Rules(cluster.gateways)
        self._absent = [kind for kind in ESSENTIAL_KINDS if kind not in cluster.visible]
        self._validated: Counter[str] = Counter()  # in this run, the bytes of each namespace
        self.notes: dict[Ref, Note] = {}

    def read(self, case: Case, package: Package) -> Subject:
        """Check a Package, and parse its `expose`."""
        cluster = self.cluster
        if cluster.snapshots.preview:
            case.related = tuple(child.ref for child in cluster.inventory.candidates(package))
        note = Note(package, cluster.snapshots.notes.get(package.uid, ""))
        self.notes[package.ref] = note
        state = self._state(case, package, note)
        parsed = Spec(spec.exposed(package, cluster.gateways)) if state == "valid" else Spec()
        return Subject(case, package, state, parsed, note.claims)

    def with_sections(self, subject: Subject) -> Subject:
        """Check and parse what else some feature reads of a valid Package."""
        case, package, _, parsed, _ = subject
        has_policies = self.cluster.has_policies(package.namespace)
        has_monitors = self.cluster.settings["monitors"]["enabled"]
        name_what_is_not_handled(
            case, package, has_policies=has_policies, has_monitors=has_monitors
        )
        if not has_policies and not has_monitors:
            return subject
        note = self.notes[package.ref]
        if has_policies:
            parsed = _with_policies(parsed, package, note)
        if package.monitor:
            parsed = _with_monitors(parsed, package, note)
        return subject._replace(spec=parsed)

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
