"""What a run leaves behind, all from its final reports: the patch file, the log and the gauges."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from meshhooks.engine.cache import RunCache
from meshhooks.engine.flow import Run
from meshhooks.protocol import output
from meshhooks.protocol.objects import Ref
from meshhooks.protocol.operations import Operation
from meshhooks.protocol.output import Series
from meshhooks.sdk import records
from meshhooks.sdk.case import Decision
from meshhooks.sdk.findings import CommonReason, Severity
from meshhooks.sdk.steps import Result

Mode = Literal["live", "offline", "dry run"]

_BULK = 50  # writes of one namespace
_LEVELS: dict[Severity, str] = {"error": "error", "warning": "warn", "info": "info"}


def emit(hook: str, run: Run, mode: Mode, cache: RunCache, now: datetime) -> None:
    """Write a run's log lines, its patch file and its metrics file."""
    log = _Log(cache)
    reports = [report for report in run.reports if report.results or report.findings]
    for report in reports:
        for result in report.results:
            _audit(log, report.subject, result, mode)
    if mode == "dry run":
        for report in reports:
            _log_unsent_writes(log, report, now)
    for report in reports:
        _log_findings(log, report)
    log.save()

    output.write_operations([] if mode == "dry run" else operations(reports))
    gauges = {**run.gauges, **_trouble(reports)}
    gauges["dry_run", ()] = 1 if mode == "dry run" else 0
    gauges["last_run_timestamp_seconds", ()] = int(now.timestamp())
    output.write_gauges(hook, gauges)


def emit_disabled(hook: str, cause: str, message: str, cache: RunCache, now: datetime) -> None:
    """Say that a hook does nothing, and why."""
    log = _Log(cache)
    if log.is_new(message):
        output.log("error", f"{hook} is disabled: {message}", reason=CommonReason.HookLeftOut.name)
    log.save()
    gauges: dict[Series, float] = {("hook_left_out", (("cause", cause),)): 1}
    gauges["last_run_timestamp_seconds", ()] = int(now.timestamp())
    output.write_gauges(hook, gauges)


def operations(reports: Sequence[Decision]) -> list[Operation]:
    """List the lines of the patch file. What is slow or in bulk goes last, so none waits for it."""
    counts = Counter(report.subject.tenant for report in reports for _ in report.writes)

    def rank(report: Decision) -> tuple[bool, bool]:
        return any(each.slow for each in report.results), counts[report.subject.tenant] > _BULK

    ordered = sorted(reports, key=rank)
    return [write.operation for report in ordered for write in report.writes]


class _Log:
    """Lets a line that describes a state be written only in the run that first has it."""

    def __init__(self, cache: RunCache):
        self._cache = cache
        self._before = set(cache.get("logged") or ())
        self._now: set[str] = set()

    def is_new(self, identity: object) -> bool:
        """Note a line, and say whether neither this run nor the last has had it."""
        key = records.digest(identity)
        is_new = key not in self._before and key not in self._now
        self._now.add(key)
        return is_new

    def save(self) -> None:
        self._cache.put("logged", sorted(self._now))


def _audit(log: _Log, subject: Ref, result: Result, mode: Mode) -> None:
    sent: list[dict[str, str]] = []
    unsent: list[dict[str, str]] = []
    if result.held or (result.state == "allowed" and mode == "dry run"):
        outcome = f"held: {result.cause}" if result.held else mode
        unsent = [*_destructive_writes(result, outcome), *_stops(subject, result, outcome)]
    elif result.state == "allowed" and mode == "offline":
        sent = list(_destructive_writes(result, "requested with no live check"))
        unsent = list(_stops(subject, result, mode))
    elif result.state == "allowed":
        sent = [*_destructive_writes(result, "requested"), *_attempts(subject, result)]
    for line in (*sent, *filter(log.is_new, unsent)):
        output.audit("audit", **line)


def _attempts(pod: Ref, result: Result) -> Iterator[dict[str, str]]:
    for container, method, error, _ in result.attempts:
        outcome = f"failed: {error}" if error else "accepted"
        line = _audit_line(pod, "WorkEnded", method.type, outcome)
        yield {**line, "container": container, "detail": str(method)}


def _stops(pod: Ref, result: Result, outcome: str) -> Iterator[dict[str, str]]:
    for stop in result.step.stops:
        line = _audit_line(pod, "WorkEnded", stop.methods[0].type, outcome)
        yield {**line, "container": stop.container}


def _destructive_writes(result: Result, outcome: str) -> Iterator[dict[str, str]]:
    for operation, destroys, reason in result.step.writes:
        if destroys:
            yield _audit_line(destroys, reason, str(operation["operation"]), outcome)


def _audit_line(target: Ref, reason: str, method: str, outcome: str) -> dict[str, str]:
    return {
        "object": str(target),
        "uid": target.uid,
        "reason": reason,
        "method": method,
        "outcome": outcome,
    }


def _log_unsent_writes(log: _Log, report: Decision, now: datetime) -> None:
    from meshhooks.engine.retries import step_key

    for result in report.results:
        key = step_key(report.subject, result.step, now)
        for position, write in enumerate(result.writes):
            if not write.destroys and log.is_new((key, position)):
                fields = {"operation": write.operation["operation"], "object": str(write.target)}
                output.audit("would write", **fields, outcome="dry run")


def _log_findings(log: _Log, report: Decision) -> None:
    for finding in report.findings:
        fields = {"object": str(report.subject), "reason": finding.reason}
        if finding.reason == CommonReason.Unreadable.name:
            fields["traceback"] = report.traceback
        if log.is_new((report.subject, finding)):
            output.log(_LEVELS[finding.severity], finding.message, **fields)


def _trouble(reports: Sequence[Decision]) -> Counter[Series]:
    counts: Counter[Series] = Counter()
    for report in reports:
        for finding in report.findings:
            counts["findings", (("severity", finding.severity), ("reason", finding.reason))] += 1
        for result in report.results:
            if result.held:
                counts["work_held", _held_labels(report.subject, result)] += 1
    return counts


def _held_labels(subject: Ref, result: Result) -> tuple[tuple[str, str], ...]:
    # The names of pods never repeat, and a passing wait is not worth a series for each object.
    name = subject.name if result.failed and subject.kind != "Pod" else ""
    labels = {"namespace": subject.namespace, "kind": subject.kind, "name": name}
    return (*labels.items(), ("cause", result.state))
