"""One Package on its way through a run, from its wanted objects to its steps and its status."""

from collections.abc import Sequence
from typing import NamedTuple

from meshhooks.engine.decision import Result
from meshhooks.engine.plan import Case, StepBuilder
from meshhooks.packages import changes, matching, names, status
from meshhooks.packages.desired import Slot
from meshhooks.packages.model import VIRTUAL_SERVICE, Live, Package
from meshhooks.packages.status import State
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.operations import Operation


class Conclusion(NamedTuple):
    """What a Package's status will say, unless a step is refused."""

    package: Package
    state: State
    endpoints: list[str]
    tells_progress: bool
    # For each object whose spec is rewritten, what to write if that would change nothing.
    stored_as: dict[Ref, Operation]

    def report(self, case: Case, results: Sequence[Result]) -> None:
        """Count the Package, and write its status if that has changed."""
        for result in results:
            if result.state == "unchanged":
                case.step().write(self.stored_as[result.step.writes[0].target])
        state = State.failed(case) or self.state
        namespace = self.package.namespace
        case.count("packages", namespace=namespace, phase=state.phase, reason=state.reason)
        unanswered = any(result.state in ("deferred", "unreachable") for result in results)
        if self.package.was_refused and state.reason != "WriteRefused" and unanswered:
            return  # nothing was learned of the refusal
        if self.tells_progress or state != status.RECONCILING:
            status.report(case, self.package, state, self.endpoints)


class Reconciliation:
    def __init__(self, case: Case, package: Package, candidates: list[Live]):
        self.case, self.package = case, package
        self.candidates = candidates  # the objects that name this Package in any way
        self.slots: list[Slot] = []
        self.spare: list[Live] = []
        self.state = status.EXPOSED
        self.tells_progress = True
        self._stored_as: dict[Ref, Operation] = {}

    def withhold_unprotected(self) -> None:
        """With no Authservice in front, a Package may keep or drop its rules, and gain none."""
        for slot in self.slots:
            present = [
                live for live in (slot.live, *self.spare) if live and live.claims == [slot.claim]
            ]
            rules = [rule for live in present for rule in live.spec.get("http") or ()]
            changing = slot.live is None or changes.spec_differs(slot, slot.live)
            if (
                changing
                and not slot.withheld
                and not all(rule in rules for rule in slot.spec["http"])
            ):
                slot.withheld = True
                message = (
                    f"{slot} gets no new rule: its login is left to Authservice, "
                    "which meshhooks does not set up. "
                    "Protect it another way, then have packages.exposeWithoutAuthservice set."
                )
                self.case.find("error", "AuthserviceNotHandled", message)

    def converge(
        self, api_versions: dict[str, str], taken: dict[tuple[str, str], set[str]]
    ) -> None:
        case, package = self.case, self.package
        served = [slot for slot in self.slots if not slot.lost and not slot.withheld]
        for slot in served:
            if slot.live is None:
                used = taken.setdefault((slot.kind, package.namespace), set())
                used.add(name := names.free(slot.names[0], package.name, slot.claim, used))
                manifest = changes.manifest(slot, api_versions[slot.kind], name)
                self._step().write(operations.create(manifest))
            else:
                self._update(slot, slot.live)
        orphans = self._sort_out_spares(served)

        case.check(
            "Is every host its own?", not any(slot.lost and not slot.guest for slot in self.slots)
        )
        if case.check(
            "Are its objects as desired?", not case.has_steps, otherwise="its objects differ"
        ):
            case.verdict = "up to date"
            # An orphan goes only once everything that may replace it has been seen.
            if not any(slot.withheld for slot in self.slots):
                self._delete(orphans)
        if case.has_steps:
            self.state, case.pending = status.RECONCILING, True
        self.conclude(
            [slot.host for slot in self.slots if slot.kind == VIRTUAL_SERVICE and _is_served(slot)]
        )

    def release(self, own: list[Live]) -> None:
        self.case.verdict = "it releases its objects"
        for live in own:
            self._step().write(changes.release(live))
        self.state = status.RECONCILING if own else status.RELEASED
        self.conclude([])

    def conclude(self, hosts: list[str]) -> None:
        """Write the status: at once, or else after the steps, which may be refused."""
        endpoints = list(dict.fromkeys(hosts))
        conclusion = Conclusion(
            self.package, self.state, endpoints, self.tells_progress, self._stored_as
        )
        if self.case.has_steps:
            self.case.reporter = conclusion.report
        else:
            conclusion.report(self.case, ())

    def _step(
        self, *, needs_dry_run: bool = False, current_spec: Json | None = None
    ) -> StepBuilder:
        # What was refused once gets a dry run from then on, across restarts.
        needs_dry_run = needs_dry_run or self.package.was_refused
        return self.case.step(needs_dry_run=needs_dry_run, current_spec=current_spec)

    def _update(self, slot: Slot, live: Live) -> None:
        operation = changes.update(slot, live)
        if not operation:
            if live.spec != slot.spec:
                message = (
                    f"The API server stores {live.ref} with other fields than we send, "
                    "by defaulting or pruning."
                )
                self.case.find("info", "StoredDifferently", message)
            return
        if changes.spec_differs(slot, live):
            # A spec of this very generation was either edited or defaulted: a dry run tells which.
            written_by_us = live.marked and bool(self.package.ready)
            step = self._step(needs_dry_run=written_by_us, current_spec=live.spec)
            mark = changes.update(slot, live, stored_as_is=True)
            self._stored_as[operations.target(operation)] = mark or operation
        else:
            step = self._step()
        step.write(operation)
        if live.claims != [slot.claim]:
            self._require_same_package(step)

    def _sort_out_spares(self, served: list[Slot]) -> list[Live]:
        orphans = []
        for live in (*self.spare, *(slot.live for slot in self.slots if slot.lost and slot.live)):
            if live.marked and matching.owns(self.package, live):
                orphans.append(live)
            elif any(live.claims == [slot.claim] for slot in served):
                if operation := changes.adopt(self.package, live):
                    self._step().write(operation)
            elif not any(slot.withheld for slot in self.slots):
                message = (
                    f"{live.ref} is not wanted, but we neither wrote nor adopted it. "
                    "Delete it by hand."
                )
                self.case.find("warning", "NotAdopted", message)
        return orphans

    def _delete(self, orphans: list[Live]) -> None:
        for live in orphans:
            if not live.deleting and not matching.is_ahead(self.package, live):
                self.case.verdict = "it no longer asks for some objects"
                step = self._step()
                step.destroy(live.ref, operations.delete(live.ref), "NoLongerWanted")
                self._require_same_package(step)

    def _require_same_package(self, step: StepBuilder) -> None:
        """Before a host loses its object: a newer Package than the snapshot's may want it again."""
        step.require(self.package.ref, {("metadata", "generation"): self.package.generation})


def _is_served(slot: Slot) -> bool:
    if slot.withheld:
        return slot.live is not None and slot.live.hosts == [slot.host]
    return not slot.lost
