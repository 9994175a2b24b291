"""A Package's status, which tells what was seen, and the Events that go with a change in it."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import NamedTuple

from meshhooks import (
    Case,
    CommonReason,
    Finding,
    Operation,
    Ref,
    Result,
    clock,
    json_patch,
    patch_item,
    printable,
)
from meshhooks.packages import outcome
from meshhooks.packages.model import Condition, Package, Phase
from meshhooks.packages.outcome import Outcome, Readiness
from meshhooks.packages.reasons import ONLY_IN_PREVIEWS, Reason

_REFUSED = CommonReason.WriteRefused.name
_MAX_MESSAGE = 4000
# A refusal may carry a request's number, and each new message wakes the hook.
_REFUSAL_SECONDS = 60

_gist = itemgetter("type", "status", "reason", "message")

_WAITING = Readiness("False", "Waiting", "Some of its writes wait for a later run.")
_BY_STATE = {
    "refused": Readiness("False", _REFUSED, "The API server refused one of its objects."),
    "unreachable": Readiness(
        "False", "NoAnswer", "The API server gave no answer about one of its objects."
    ),
    "deferred": _WAITING,
    "stale": _WAITING,
    "allowed": outcome.RECONCILING,
}


class State(NamedTuple):
    phase: Phase
    reason: str
    message: str


EXPOSED = State(
    "Ready",
    "Exposed",
    "Every route is in place. meshhooks writes no network or authorization policy.",
)
PROTECTED = State("Ready", "Exposed", "Every route is in place, and its policies are stored.")
RECONCILING = State("Pending", *outcome.RECONCILING[1:])
RELEASED = State(
    "Pending", "Released", "Its objects no longer belong to it, and it can be deleted."
)
WAITING_FOR_ISTIO = State("Pending", Reason.IstioMissing.name, "It waits for Istio.")


class StatusReport(NamedTuple):
    """What a Package's status will say, unless it has an error."""

    package: Package
    state: State
    endpoints: list[str]
    claims: Sequence[str] | None
    resolved: Readiness | None  # None where nothing that its routes refer to can be seen
    outcomes: Sequence[Outcome]
    stored_as: Mapping[Ref, Operation] = {}
    shows_progress: bool = True

    def add_to(self, case: Case) -> None:
        """Write the status: at once, or else after the steps, which may be refused."""
        if case.has_steps:
            case.reporter = self._report
        else:
            self._report(case, ())

    def _report(self, case: Case, results: Sequence[Result]) -> None:
        """Count the Package, and write its status if that has changed."""
        unanswered = False
        for result in results:
            if result.state == "unchanged":
                case.step().write(self.stored_as[result.step.writes[0].target])
            elif result.state in ("deferred", "unreachable"):
                unanswered = True
        state = _failure(case.findings) or self.state
        if state.phase == "Failed" and case.verdict == "up to date":
            case.verdict = "failed: not all that it asks for is in place"
        resolved = _condition("Resolved", *self.resolved) if self.resolved else None

        namespace = self.package.namespace
        case.count("packages", namespace=namespace, phase=state.phase, reason=state.reason)
        if resolved and resolved["status"] == "False":
            case.count("packages_unresolved", namespace=namespace, reason=resolved["reason"])

        if unanswered and self.package.was_refused and state.reason != _REFUSED:
            return  # nothing was learned of the refusal
        if self.shows_progress or state != RECONCILING:
            conditions = _conditions(case, self.package, state, resolved)
            conditions += _of_features(self.outcomes, results, namespace)
            if not self._is_stored(state.phase, conditions):
                self._write(case, state, conditions)

    def _is_stored(self, phase: Phase, conditions: list[Condition]) -> bool:
        seen = self.package.status
        if seen["foreign"] or seen["phase"] != phase or seen["endpoints"] != self.endpoints:
            return False
        if seen["observedGeneration"] != self.package.generation:
            return False
        if seen.get("claims", self.claims) != self.claims:  # for a status with none, see `backfill`
            return False
        if not seen["conditions"]:  # UDS Core v0.22's CRD drops them, and writing would never end
            return True
        return list(map(_gist, seen["conditions"])) == list(map(_gist, conditions))

    def _write(self, case: Case, state: State, conditions: list[Condition]) -> None:
        package, step = self.package, case.step()
        before = {each["type"]: each for each in package.status["conditions"]}
        for event in _events(package, state, conditions, before):
            step.record_event(event, package.generation)

        if state.reason == _REFUSED and package.was_refused:
            del before["Ready"]  # its time says when the message was last renewed
        for condition in conditions:
            old = before.get(condition["type"], Condition())
            since = old["lastTransitionTime"] if old.get("status") == condition["status"] else ""
            condition["lastTransitionTime"] = since or clock.stamp(case.now)
            condition["observedGeneration"] = package.generation
        status = {
            "phase": state.phase,
            "observedGeneration": package.generation,
            "endpoints": self.endpoints,
            **({} if self.claims is None else {"claims": self.claims}),
            "conditions": conditions,
        }
        patch = [patch_item("add", ("status",), status)]
        step.write(json_patch(package.ref, patch, "status", package.generation))


def _failure(findings: Sequence[Finding]) -> State | None:
    errors = [finding for finding in findings if finding.severity == "error"]
    if not errors:
        return None
    # A refusal is named first, since the next run reads this reason to know that it needs dry runs.
    errors.sort(key=lambda finding: finding.reason != _REFUSED)
    return State("Failed", errors[0].reason, " ".join(error.message for error in errors))


def _of_features(
    outcomes: Sequence[Outcome], results: Sequence[Result], home: str
) -> list[Condition]:
    """A Package that gets only routes has `Ready` alone."""
    said = [(each, each.readiness) for each in outcomes if each.readiness]
    if len(said) < 2:
        return []
    conditions = []
    for feature, at_rest in said:
        states = {each.state for each in results if _is_of(feature, each, home)}
        readiness = next((_BY_STATE[state] for state in _BY_STATE if state in states), at_rest)
        conditions.append(_condition(feature.condition, *readiness))
    return conditions


def _is_of(feature: Outcome, result: Result, home: str) -> bool:
    target = result.step.writes[0].target
    return target.kind in feature.kinds and (target.namespace != home) == feature.is_elsewhere


def _conditions(
    case: Case, package: Package, state: State, resolved: Condition | None
) -> list[Condition]:
    message, warnings = state.message, []
    for finding in case.findings:
        if finding.severity == "warning" and finding.reason not in ONLY_IN_PREVIEWS:
            message += f" {finding.message}"
            warnings.append(finding)
    if state.reason == _REFUSED and package.was_refused:
        age = clock.seconds_since(package.ready["lastTransitionTime"], case.now)
        if age < _REFUSAL_SECONDS:
            message = package.ready["message"]
    conditions = [_condition("Ready", str(state.phase == "Ready"), state.reason, message)]
    for warning in warnings:
        if warning.reason == Reason.NotHandled.name:
            conditions.append(_condition("FullyHandled", "False", warning.reason, warning.message))
    return [*conditions, resolved] if resolved else conditions


def _events(
    package: Package, state: State, conditions: list[Condition], before: Mapping[str, Condition]
) -> list[Finding]:
    events = []
    if state.phase == "Failed" and state.reason != package.ready.get("reason"):
        events.append(Finding("error", state.reason, state.message))
    elif state.phase != "Failed" and package.status["phase"] == "Failed":
        events.append(Reason.Recovering("What made it fail is gone."))
    for condition in conditions:
        unresolved = condition["type"] == "Resolved" and condition["status"] == "False"
        if unresolved and condition["reason"] != before.get("Resolved", Condition()).get("reason"):
            events.append(Finding("warning", condition["reason"], condition["message"]))
    return events


def _condition(kind: str, status: str, reason: str, message: str) -> Condition:
    shown = printable(message[:_MAX_MESSAGE])[:_MAX_MESSAGE]
    return {"type": kind, "status": status, "reason": reason, "message": shown}
