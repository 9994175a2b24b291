"""What `decide` fills in: a case for each object, with its checks and the steps that follow.

These are builders, which only the hook touches. The engine freezes each case into a `Decision`.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from types import TracebackType
from typing import NamedTuple

from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref, printable
from meshhooks.protocol.operations import Operation
from meshhooks.protocol.output import Series
from meshhooks.protocol.stops import Stop
from meshhooks.sdk.findings import MAX_MESSAGE, CommonReason, Finding, Severity, as_event
from meshhooks.sdk.steps import Precondition, Quota, Result, Step, Write

# What a check rests on. A function is called only by `explain`, so that no run pays for the words.
Evidence = str | Callable[[], str]


class Check(NamedTuple):
    statement: str
    holds: bool
    evidence: Evidence = ""

    @property
    def because(self) -> str:
        return self.evidence if isinstance(self.evidence, str) else self.evidence()


# Adds to a new case what follows from the results: a status, stored progress, gauges.
Reporter = Callable[["Case", Sequence[Result]], None]


class Decision(NamedTuple):
    """All that one hook decided about one object, and at the end of a run what came of it."""

    subject: Ref
    verdict: str
    checks: tuple[Check, ...] = ()
    findings: tuple[Finding, ...] = ()
    steps: tuple[Step, ...] = ()
    gauges: tuple[tuple[Series, float], ...] = ()
    related: tuple[Ref, ...] = ()  # other objects that `explain` should find this decision for
    pending: bool = False  # more will follow with no one's help, so `apply` should wait
    note: str = ""  # for the next run's `Snapshots.notes`
    traceback: str = ""  # of the exception that cut it short
    reporter: Reporter | None = None
    results: tuple[Result, ...] = ()

    @property
    def writes(self) -> list[Write]:
        return [write for result in self.results for write in result.writes]

    @property
    def stops(self) -> list[Stop]:
        allowed = (result for result in self.results if result.state == "allowed")
        return [stop for result in allowed for stop in result.step.stops]

    @property
    def busy(self) -> bool:
        return bool(self.writes or self.stops or self.pending)


class StepBuilder:
    """Collects one `Step`. Its writes go to the patch file in the order in which they are added."""

    def __init__(self, subject: Ref, now: datetime, step: Step):
        self._subject, self._now, self.step = subject, now, step

    def require(self, ref: Ref, facts: Mapping[tuple[str, ...], object] | None = None) -> None:
        """Go only if the live object has this UID and these values, and is not being deleted."""
        precondition = Precondition(ref, tuple((facts or {}).items()))
        self.step = self.step._replace(preconditions=(*self.step.preconditions, precondition))

    def require_stored(self, path: tuple[str | int, ...], otherwise: str = "") -> None:
        """Go only if a dry run keeps this field, which an older CRD may prune.

        Else the step is refused with that cause. With none, it counts as unchanged.
        """
        must_store = (*self.step.must_store, (path, otherwise))
        self.step = self.step._replace(needs_dry_run=True, must_store=must_store)

    def write(self, operation: Operation) -> None:
        """Add an operation. A delete is a disruptive action, as if it were given to `destroy`."""
        self.add(_write(self._subject, operation))

    def destroy(self, target: Ref, operation: Operation, reason: str) -> None:
        """Add a disruptive action: a delete or a restart of `target`."""
        self.add(Write(_known(operation), target, reason))

    def add(self, write: Write) -> None:
        """Add a write, and for a disruptive one the live check of what it destroys."""
        if write.destroys:
            self.require(write.destroys)
        self.step = self.step._replace(writes=(*self.step.writes, write))

    def stop(self, stops: Sequence[Stop]) -> None:
        """Add requests to end containers of the subject, which is a pod."""
        self.require(self._subject)
        self.step = self.step._replace(stops=(*self.step.stops, *stops))

    def record_event(
        self, finding: Finding, dedupe_key: object = None, about: Ref | None = None
    ) -> None:
        """Add an Event about the subject, or about another object.

        Add it before the write that remembers it, or a kill between the two loses the Event.
        """
        event = as_event(about or self._subject, finding, self._now, dedupe_key)
        self.write(operations.create(event))


class Case:
    """All that one hook decides about one object.

    As a context manager it keeps a fault to that object, which loses its steps and gains a finding.
    """

    # Most cases end at a check, and there are thousands, so the rest starts as shared values.
    findings: tuple[Finding, ...] = ()
    related: tuple[Ref, ...] = ()
    pending = False
    note = ""  # the next run finds it in `Snapshots.notes`, unless the run cache is lost
    reporter: Reporter | None = None
    _steps: tuple[StepBuilder, ...] = ()
    _writes: tuple[Write, ...] = ()
    _gauges: tuple[tuple[Series, float], ...] = ()
    _traceback = ""

    def __init__(self, subject: Ref, now: datetime):
        self.subject, self.now = subject, now
        self.checks: list[tuple[str, bool, Evidence]] = []
        self.verdict = "nothing to do"

    @classmethod
    def following(cls, decision: Decision, now: datetime) -> "Case":
        """Start a new case from what a decision says, without its steps."""
        case = cls(decision.subject, now)
        case.verdict, case.checks = decision.verdict, list(decision.checks)
        case.findings, case.related = decision.findings, decision.related
        case.pending, case.note = decision.pending, decision.note
        case._gauges, case._traceback = decision.gauges, decision.traceback
        return case

    def __enter__(self) -> "Case":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception):
            return False
        self.fail(error)
        return True

    def fail(self, error: Exception) -> None:
        """Leave the object alone after an exception, and say so."""
        from traceback import format_exception

        self._steps, self._writes, self.reporter, self.pending = (), (), None, False
        self._traceback = "".join(format_exception(error))
        self.verdict = "left alone: it could not be understood"
        message = f"Skipped after {error!r}. If the object is valid, report this."
        self.add(CommonReason.Unreadable(message))

    def check(
        self, question: str, answer: object, otherwise: str = "", *, evidence: Evidence = ""
    ) -> bool:
        """Record a question, its answer and why. After a no, `otherwise` is the verdict."""
        self.checks.append((question, bool(answer), evidence))
        if not answer and otherwise:
            self.verdict = otherwise
        return bool(answer)

    def add(self, finding: Finding) -> Finding:
        """Record something that a person should know."""
        finding = finding._replace(message=printable(finding.message[:MAX_MESSAGE])[:MAX_MESSAGE])
        if finding not in self.findings:
            self.findings += (finding,)
        return finding

    def find(self, severity: Severity, reason: str, message: str) -> Finding:
        """Add a finding whose reason is not declared."""
        return self.add(Finding(severity, reason, message))

    def wait(self, finding: Finding) -> None:
        """Add a finding, and record that more will follow with no one's help."""
        self.pending, self.verdict = True, "waiting"
        self.add(finding)

    def count(self, gauge: str, amount: float = 1, /, **labels: str) -> None:
        """Add to the gauge `meshhooks_GAUGE`."""
        self._gauges += (((gauge, tuple(labels.items())), amount),)

    def write(self, operation: Operation) -> None:
        """Add an operation. A delete is a disruptive action, as if it were given to `destroy`."""
        self._writes += (_write(self.subject, operation),)

    def destroy(self, target: Ref, operation: Operation, reason: str) -> None:
        """Add a disruptive action: a delete or a restart.

        It goes only if `target` is live and a dry run passes.
        """
        self._writes += (Write(_known(operation), target, reason),)

    def record_event(
        self, severity: Severity, reason: str, message: str, dedupe_key: object = None
    ) -> None:
        """Add an Event about the subject. Events with the same words and key are made only once."""
        finding = Finding(severity, reason, message)
        self.write(operations.create(as_event(self.subject, finding, self.now, dedupe_key)))

    def step(
        self,
        *,
        quota: Quota | None = None,
        needs_dry_run: bool = False,
        current_spec: Json | None = None,
    ) -> StepBuilder:
        """Open a step, for work that must go together or has preconditions."""
        empty = Step(quota=quota, needs_dry_run=needs_dry_run, current_spec=current_spec)
        builder = StepBuilder(self.subject, self.now, empty)
        self._steps += (builder,)
        return builder

    @property
    def has_steps(self) -> bool:
        return bool(self._steps or self._writes)

    @property
    def is_quiet(self) -> bool:
        """Whether a run has nothing to write, log, count or keep for it."""
        said = self.findings or self._gauges or self.note or self.reporter
        return not (said or self._steps or self._writes)

    def freeze(self) -> Decision:
        """Return the decision as it stands."""
        steps = [builder.step for builder in self._steps]
        for writes in _grouped(self._writes):
            builder = StepBuilder(self.subject, self.now, Step())
            for write in writes:
                builder.add(write)
            steps.append(builder.step)
        return Decision(
            subject=self.subject,
            verdict=self.verdict,
            checks=tuple(map(Check._make, self.checks)),
            findings=self.findings,
            steps=tuple(steps),
            gauges=self._gauges,
            related=self.related,
            pending=self.pending,
            note=self.note,
            traceback=self._traceback,
            reporter=self.reporter,
        )


class Question(NamedTuple):
    """A field of an object that no binding watches: see `Lookups`."""

    ref: Ref
    path: tuple[str, ...]

    @property
    def key(self) -> str:
        return f"{self.ref} {self.ref.uid} {'.'.join(self.path)}"


class Plan:
    """What a hook's `decide` returns."""

    def __init__(self, now: datetime):
        self.now = now
        self.cases: list[Case] = []
        self.gauges: dict[Series, float] = {}
        self.questions: set[Question] = set()
        self.for_previews: list[Callable[[], None]] = []  # work that only a person gains by

    def about(self, subject: Ref) -> Case:
        """Open the case of one object."""
        case = Case(subject, self.now)
        self.cases.append(case)
        return case

    def count(self, gauge: str, amount: float = 1, /, **labels: str) -> None:
        """Add to the gauge `meshhooks_GAUGE`."""
        series = gauge, tuple(labels.items())
        self.gauges[series] = self.gauges.get(series, 0) + amount


def _known(operation: Operation) -> Operation:
    if not operations.is_known(operation):
        raise TypeError("make each operation with create, merge_patch, json_patch or delete")
    return operation


def _write(subject: Ref, operation: Operation) -> Write:
    doomed = operations.deleted(_known(operation))
    if doomed is None:
        return Write(operation)
    if doomed == subject._replace(uid=""):
        doomed = subject
    return Write(operation, doomed, "Deleted")


def _grouped(writes: Sequence[Write]) -> list[Sequence[Write]]:
    """Part a case's own writes into steps.

    A write goes with the next disruptive action, or else with the last.
    """
    if not writes:
        return []
    disruptive = [position for position, write in enumerate(writes) if write.destroys]
    if not disruptive:
        return [[write] for write in writes]
    groups, start = [], 0
    for position in disruptive[:-1]:
        groups.append(writes[start : position + 1])
        start = position + 1
    return [*groups, writes[start:]]
