"""A Package's status, which tells what was seen, and the Event that goes with a change in it."""

from typing import NamedTuple

from meshhooks.engine import clock
from meshhooks.engine.decision import Finding
from meshhooks.engine.plan import Case
from meshhooks.packages.model import Condition, Package, Phase, Status
from meshhooks.protocol import operations
from meshhooks.protocol.operations import patch_item

_MAX_MESSAGE = 4000
# A refusal may carry a request's number, and each new message wakes the hook.
_REFUSAL_SECONDS = 60


class State(NamedTuple):
    phase: Phase
    reason: str
    message: str

    @classmethod
    def failed(cls, case: Case) -> "State | None":
        errors = [finding for finding in case.findings if finding.severity == "error"]
        # A refusal is named first, since the next run reads this reason to know that it needs dry
        # runs.
        errors.sort(key=lambda finding: finding.reason != "WriteRefused")
        return (
            cls("Failed", errors[0].reason, " ".join(error.message for error in errors))
            if errors
            else None
        )


EXPOSED = State(
    "Ready",
    "Exposed",
    "Every route is in place. meshhooks writes no network or authorization policy.",
)
RECONCILING = State("Pending", "Reconciling", "Its objects have not yet been seen as desired.")
RELEASED = State(
    "Pending", "Released", "Its objects no longer belong to it, and it can be deleted."
)


def report(case: Case, package: Package, state: State, endpoints: list[str]) -> None:
    before = package.ready
    warnings = [finding for finding in case.findings if finding.severity == "warning"]
    message = " ".join([state.message, *(finding.message for finding in warnings)])[:_MAX_MESSAGE]
    refused_again = state.reason == before.get("reason") == "WriteRefused"
    if (
        refused_again
        and clock.seconds_since(before["lastTransitionTime"], case.now) < _REFUSAL_SECONDS
    ):
        message = before["message"]
    conditions = [_condition("Ready", state.phase == "Ready", state.reason, message)]
    conditions += [
        _condition("FullyHandled", False, w.reason, w.message)
        for w in warnings
        if w.reason == "NotHandled"
    ]
    if _says(package.status, state.phase, package.generation, endpoints, conditions):
        return

    since = (
        {}
        if refused_again
        else {
            (c["type"], c["status"]): c["lastTransitionTime"] for c in package.status["conditions"]
        }
    )
    for condition in conditions:
        condition["lastTransitionTime"] = since.get(
            (condition["type"], condition["status"])
        ) or clock.stamp(case.now)
        condition["observedGeneration"] = package.generation
    step = case.step()
    if state.phase == "Failed" and state.reason != before.get("reason"):
        step.record_event(Finding("error", state.reason, state.message), package.generation)
    elif state.phase != "Failed" and package.status["phase"] == "Failed":
        step.record_event(
            Finding("info", "Recovering", "What made it fail is gone."), package.generation
        )
    status = {
        "phase": state.phase,
        "observedGeneration": package.generation,
        "endpoints": endpoints,
    }
    patch = [patch_item("add", ("status",), {**status, "conditions": conditions})]
    step.write(
        operations.json_patch(
            package.ref, patch, subresource="status", generation=package.generation
        )
    )


def _condition(kind: str, status: bool | str, reason: str, message: str) -> Condition:
    return {"type": kind, "status": str(status), "reason": reason, "message": message}


def _says(
    seen: Status, phase: Phase, generation: int, endpoints: list[str], conditions: list[Condition]
) -> bool:
    if seen["foreign"] or seen["phase"] != phase or seen["observedGeneration"] != generation:
        return False
    if seen["endpoints"] != endpoints:
        return False
    # UDS Core v0.22's CRD drops conditions, and writing them again would never end.
    stored = [
        _condition(c["type"], c["status"], c["reason"], c["message"]) for c in seen["conditions"]
    ]
    return not stored or stored == conditions
