"""One Package on its way through a run, from its wanted objects to its writes and its status."""

from meshhooks.engine.plan import Case, Outcome, Plan
from meshhooks.packages import changes, matching, names, status
from meshhooks.packages.desired import Slot
from meshhooks.packages.model import VIRTUAL_SERVICE, Live, Package
from meshhooks.packages.status import State
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json


class Reconciliation:
    def __init__(self, plan: Plan, case: Case, package: Package, candidates: list[Live]):
        self.plan, self.case, self.package = plan, case, package
        self.candidates = candidates  # the objects that name this Package in any way
        self.slots: list[Slot] = []
        self.spare: list[Live] = []
        self.state = status.EXPOSED
        self.endpoints: list[str] = []
        self.tells_progress = True
        self._rehearsed: list[tuple[Slot, Live, Json]] = []
        # What was refused once is rehearsed from then on, across restarts.
        self._wary = package.ready.get("reason") == "WriteRefused"

    def withhold_unprotected(self) -> None:
        """With no Authservice in front, a Package may keep or drop the rules that it has, and gain none."""
        for slot in self.slots:
            present = [live for live in (slot.live, *self.spare) if live and live.claims == [slot.claim]]
            rules = [rule for live in present for rule in live.spec.get("http") or ()]
            changing = slot.live is None or changes.spec_differs(slot, slot.live)
            if changing and not slot.withheld and not all(rule in rules for rule in slot.spec["http"]):
                slot.withheld = True
                message = (
                    f"{slot} gets no new rule: its login is left to Authservice, which meshhooks does not set up. "
                    "Protect it another way, then have packages.exposeWithoutAuthservice set."
                )
                self.case.find("error", "AuthserviceNotHandled", message)

    def converge(self, api_versions: dict[str, str], taken: dict[tuple[str, str], set[str]]) -> None:
        case, package = self.case, self.package
        served = [slot for slot in self.slots if not slot.lost and not slot.withheld]
        for slot in served:
            if slot.live is None:
                used = taken.setdefault((slot.kind, package.namespace), set())
                used.add(name := names.free(slot.names[0], package.name, slot.claim, used))
                case.write(
                    operations.create(changes.manifest(slot, api_versions[slot.kind], name)), rehearse=self._wary
                )
            else:
                self._update(slot, slot.live)
        orphans = self._sort_out_spares(served)

        case.check("Is every host its own?", not any(slot.lost and not slot.guest for slot in self.slots))
        if case.check("Are its objects as desired?", not case.writes, otherwise="its objects differ"):
            case.verdict = "up to date"
            # An orphan goes only once everything that may replace it has been seen.
            if not any(slot.withheld for slot in self.slots):
                self._delete(orphans)
        if case.writes:
            self.state, case.pending = status.RECONCILING, True
        self.conclude([slot.host for slot in self.slots if slot.kind == VIRTUAL_SERVICE and _is_served(slot)])

    def release(self, own: list[Live]) -> None:
        self.case.verdict = "it releases its objects"
        for live in own:
            self.case.write(changes.release(live), rehearse=self._wary)
        self.state = status.RECONCILING if own else status.RELEASED
        self.conclude([])

    def conclude(self, hosts: list[str]) -> None:
        """The status waits for the outcome, which may hold a refusal."""
        self.endpoints = list(dict.fromkeys(hosts))
        if self.case.writes:
            self.case.settle = self._settle
        else:
            self._settle(Outcome())

    def _update(self, slot: Slot, live: Live) -> None:
        if operation := changes.update(slot, live):
            # A spec that we wrote for this very generation was either edited or defaulted: a dry run tells which.
            suspect = live.marked and changes.spec_differs(slot, live) and bool(self.package.ready)
            self.case.write(operation, rehearse=self._wary or suspect)
            self._rehearsed.append((slot, live, operation))
            if live.claims != [slot.claim]:
                self._assume_unchanged()
        elif live.spec != slot.spec:
            message = f"The API server stores {live.ref} with other fields than we send, by defaulting or pruning."
            self.case.find("info", "StoredDifferently", message)

    def _sort_out_spares(self, served: list[Slot]) -> list[Live]:
        orphans = []
        for live in (*self.spare, *(slot.live for slot in self.slots if slot.lost and slot.live)):
            if live.marked and matching.owns(self.package, live):
                orphans.append(live)
            elif any(live.claims == [slot.claim] for slot in served):
                if operation := changes.adopt(self.package, live):
                    self.case.write(operation, rehearse=self._wary)
            elif not any(slot.withheld for slot in self.slots):
                message = f"{live.ref} is not wanted, but we neither wrote nor adopted it. Delete it by hand."
                self.case.find("warning", "NotAdopted", message)
        return orphans

    def _delete(self, orphans: list[Live]) -> None:
        for live in orphans:
            if not live.deleting and not matching.is_ahead(self.package, live):
                self.case.verdict = "it no longer asks for some objects"
                self.case.destroy(live.ref, operations.delete(live.ref), "NoLongerWanted")
        if self.case.writes:
            self._assume_unchanged()

    def _assume_unchanged(self) -> None:
        """Before a host loses its object: a newer Package than the snapshot's may want it again."""
        self.case.assume(self.package.ref, {("metadata", "generation"): self.package.generation})

    def _settle(self, outcome: Outcome) -> None:
        case = self.case
        for slot, live, operation in self._rehearsed:
            stored = outcome.rehearsed.get(live.ref._replace(uid=""))
            if stored and stored.get("spec") == live.spec != slot.spec:
                case.writes = tuple(write for write in case.writes if write.operation is not operation)
                case.write(changes.update(slot, live, stored_as_is=True) or operation)
        state = State.failed(case) or self.state
        self.plan.count("packages", namespace=self.package.namespace, phase=state.phase, reason=state.reason)
        if outcome.held and self._wary and not outcome.refused:
            return  # nothing was learned of the refusal
        if self.tells_progress or state != status.RECONCILING:
            status.report(case, self.package, state, self.endpoints)


def _is_served(slot: Slot) -> bool:
    if slot.withheld:
        return slot.live is not None and slot.live.hosts == [slot.host]
    return not slot.lost
