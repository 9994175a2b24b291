"""Every act passes through here: the cap, the live checks, `dryRun` and the audit line.

The pause switch comes earlier, in `Hook.plan`, so that previews show it too.
"""

import json
import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from meshhooks.engine import clock, records
from meshhooks.engine.memory import Memory
from meshhooks.engine.plan import Case, Outcome, Plan, Write
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.output import log

if TYPE_CHECKING:
    from meshhooks.engine.live import Errand, Session

_CAPPED = "the run reached maxActsPerRun"
_SECONDS_FOR_SETTLING = 1


class Brakes:
    def __init__(self, settings: Json, memory: Memory, *, online: bool):
        self.settings, self.memory = settings, memory
        self.acting = online and not settings["dryRun"]
        self.deadline = time.monotonic() + settings["deadlineSeconds"]
        self._wanted_before = set(memory.recall("writes") or ())
        self._wanted: set[str] = set()

    def release(self, plan: Plan) -> list[Json]:
        """Make the plan's stops, and return the operations that may go to the patch file."""
        cases = [case for case in plan.cases if case.writes or case.stops or case.settle]
        outcomes = self._cap(cases)
        errands = [self._errand(case) for case in cases if case not in outcomes]
        outcomes |= self._consult(errands, self.deadline - _SECONDS_FOR_SETTLING)

        follow_ups: list[Errand] = []
        for case in cases:
            outcome = outcomes.get(case, Outcome())
            self._audit(case, outcome)
            if outcome.held:
                case.writes = ()
            decided, case.premises = case.writes, ()
            case.conclude(outcome)
            follow_ups.append((case, [w for w in case.writes if w not in decided and self._repeats(case, w)], ()))
        for case, outcome in self._consult(follow_ups, self.deadline).items():
            if outcome.held:
                case.writes = ()

        self.memory.keep("writes", sorted(self._wanted))
        return self._hand_over(cases)

    def _cap(self, cases: Sequence[Case]) -> dict[Case, Outcome]:
        """A pod's stops are one act, and so is each delete or restart. What is over waits for the next run."""
        left, capped = self.settings["maxActsPerRun"], {}
        for case in cases:
            acts = [write for write in case.writes if write.destroys]
            if left <= 0 and (acts or case.stops):
                capped[case] = Outcome(held=_CAPPED)
            elif len(acts) > left > 0:
                case.writes = tuple(write for write in case.writes if write not in acts[left:])
                spared = {write.destroys for write in acts[left:]}
                case.premises = tuple(premise for premise in case.premises if premise.ref not in spared)
            left -= len(acts) + bool(case.stops)
        return capped

    def _errand(self, case: Case) -> "Errand":
        destructive = any(write.destroys for write in case.writes)
        doubtful = [w for w in case.writes if self._repeats(case, w) or w.rehearse or destructive]
        return case, doubtful, [stop for stop in case.stops if not stop.held]

    def _repeats(self, case: Case, write: Write) -> bool:
        """Whether the last run wanted this too. If so it may be refused, which would cost the run its metrics."""
        key = records.digest(json.dumps(write.operation).replace(clock.stamp(case.now), ""))
        self._wanted.add(key)
        return key in self._wanted_before

    def _consult(self, errands: Sequence["Errand"], deadline: float) -> dict[Case, Outcome]:
        errands = [(case, writes, stops) for case, writes, stops in errands if writes or stops or case.premises]
        if not errands or not self.acting:
            return {}
        outcomes = zip(errands, self._session.run(errands, deadline), strict=True)
        return {case: _withdraw_refused(case, rehearsed, outcome) for (case, rehearsed, _), outcome in outcomes}

    @cached_property
    def _session(self) -> "Session":
        from meshhooks.engine.live import Session

        return Session(self.settings)

    def _audit(self, case: Case, outcome: Outcome) -> None:
        pretence = "dry run" if self.settings["dryRun"] else "" if self.acting else "offline"
        result = f"held: {outcome.held}" if outcome.held else pretence
        for write in case.writes:
            if write.destroys:
                _audit_line(write.destroys, write.reason, write.operation["operation"], result or "requested")
        for stop in case.stops if result else ():
            _audit_line(case.subject, "WorkEnded", stop.methods[0].type, result, container=stop.container)
        for container, method, error, _ in outcome.attempts:
            result = f"failed: {error}" if error else "accepted"
            _audit_line(case.subject, "WorkEnded", method.type, result, container=container, detail=str(method))

    def _hand_over(self, cases: Sequence[Case]) -> list[Json]:
        writes = [(case, write) for case in cases for write in case.writes]
        if not self.settings["dryRun"]:
            return [write.operation for _, write in writes]
        for case, write in writes:
            if not write.destroys and not self._repeats(case, write):
                target = str(operations.target(write.operation))
                log("info", "would write", operation=write.operation["operation"], object=target, outcome="dry run")
        return []


def _withdraw_refused(case: Case, rehearsed: Sequence[Write], outcome: Outcome) -> Outcome:
    for target, words in outcome.refused.items():
        case.find("error", "WriteRefused", f"The API server refused {target}: {words}")
    failed = [write for write in rehearsed if operations.target(write.operation) not in outcome.rehearsed]
    if outcome.held or not failed:
        return outcome
    if any(write.destroys for write in rehearsed):  # an act and its record go together, or not at all
        return outcome._replace(held=next(iter(outcome.refused.values()), "the snapshot is out of date"))
    case.writes = tuple(write for write in case.writes if write not in failed)
    return outcome


def _audit_line(target: Ref, reason: str, method: str, outcome: str, **more: str) -> None:
    log("info", "audit", object=str(target), uid=target.uid, reason=reason, method=method, outcome=outcome, **more)
