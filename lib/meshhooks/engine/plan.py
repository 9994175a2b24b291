"""What `decide` returns: for each object, the checks that were made and what follows from them.

A plan changes nothing. The runner carries it out through the brakes; `plan` and `explain` print it.
"""

from collections.abc import Callable, Mapping
from datetime import datetime
from types import TracebackType
from typing import Literal, NamedTuple

from meshhooks.engine import clock, records
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref, dig
from meshhooks.protocol.output import Series
from meshhooks.protocol.stops import Attempt, Stop

Severity = Literal["error", "warning", "info"]

_MAX_MESSAGE = 1000


class Finding(NamedTuple):
    severity: Severity
    reason: str  # stable, in CamelCase
    message: str  # says what to do


class Write(NamedTuple):
    operation: Json
    destroys: Ref | None = None  # such a write counts towards the cap and gets an audit line
    reason: str = ""
    rehearse: bool = False  # make a server-side dry run first, even the first time


class Premise(NamedTuple):
    """What must still be true of a live object, since snapshots lag: the same UID, and these values."""

    ref: Ref
    facts: tuple[tuple[tuple[str, ...], object], ...] = ()  # path, value

    def holds(self, live: Json | None) -> bool:
        # A filter reports a missing text as an empty one.
        return live is not None and all((dig(live, *path) or None) == (seen or None) for path, seen in self.facts)


class Outcome(NamedTuple):
    """What the cluster said about one case. Refs here have no UID."""

    held: str = ""  # why nothing was done
    attempts: tuple[Attempt, ...] = ()
    refused: Mapping[Ref, str] = {}  # the server's words
    rehearsed: Mapping[Ref, Json] = {}  # what the server would store


class Case:
    """All that one hook decides about one object.

    As a context manager it keeps a fault to that object: the case loses its acts and gains a finding.
    """

    # Most cases end at a check, and there are thousands, so the rest starts as shared empty tuples.
    findings: tuple[Finding, ...] = ()
    writes: tuple[Write, ...] = ()
    stops: tuple[Stop, ...] = ()
    premises: tuple[Premise, ...] = ()
    related: tuple[Ref, ...] = ()  # other objects that `explain` should find this case for
    pending = False  # more will follow with no one's help, so `apply` should wait
    settle: Callable[[Outcome], None] | None = None  # adds the writes that depend on the outcome

    def __init__(self, subject: Ref, now: datetime):
        self.subject, self.now = subject, now
        self.checks: list[tuple[str, bool]] = []
        self.verdict = "nothing to do"

    def __enter__(self) -> "Case":
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        self.withdraw("left alone: it could not be understood")
        self.find("warning", "Unreadable", f"Skipped after {error!r}. If the object is valid, report this.")
        return True

    def check(self, question: str, answer: object, otherwise: str = "") -> bool:
        """Record a question and its answer. After a no, `otherwise` is the verdict."""
        self.checks.append((question, bool(answer)))
        if not answer and otherwise:
            self.verdict = otherwise
        return bool(answer)

    def find(self, severity: Severity, reason: str, message: str) -> Finding:
        finding = Finding(severity, reason, message[:_MAX_MESSAGE])
        if finding not in self.findings:
            self.findings += (finding,)
        return finding

    def wait(self, reason: str, message: str) -> None:
        self.pending, self.verdict = True, "waiting"
        self.find("info", reason, message)

    def write(self, operation: Json, *, rehearse: bool = False) -> None:
        self.writes += (Write(operation, rehearse=rehearse),)

    def destroy(self, target: Ref, operation: Json, reason: str) -> None:
        """A delete or a restart. It goes only if every premise holds, and every write passes a dry run."""
        self.assume(target)
        self.writes += (Write(operation, target, reason),)

    def assume(self, ref: Ref, facts: Mapping[tuple[str, ...], object] | None = None) -> None:
        premise = Premise(ref, ((("metadata", "deletionTimestamp"), None), *(facts or {}).items()))
        self.premises += (premise,)

    def announce(self, finding: Finding, occasion: object = None) -> None:
        """Write an Event. Call this before the write that remembers it, or a kill between the two loses the Event.

        Its fixed name makes a repeat harmless.
        """
        subject, moment = self.subject, clock.stamp(self.now)
        name = f"{subject.name[:200].rstrip('.-')}.{records.digest(subject.uid, finding, occasion)}"
        keys = ("apiVersion", "kind", "namespace", "name", "uid")
        event = {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"namespace": subject.namespace or "default", "name": name},
            "involvedObject": {key: value for key, value in zip(keys, subject, strict=True) if value},
            "type": "Normal" if finding.severity == "info" else "Warning",
            "reason": finding.reason,
            "message": finding.message[:_MAX_MESSAGE],
            "source": {"component": "meshhooks"},
            "count": 1,
            "firstTimestamp": moment,
            "lastTimestamp": moment,
        }
        self.write(operations.create(event))

    def withdraw(self, verdict: str) -> None:
        self.writes, self.stops, self.premises, self.settle, self.pending = (), (), (), None, False
        self.verdict = verdict

    @property
    def busy(self) -> bool:
        return bool(self.writes or self.stops or self.pending)

    def conclude(self, outcome: Outcome) -> None:
        if self.settle:
            with self:
                self.settle(outcome)


class Plan:
    """What a hook's `decide` returns."""

    def __init__(self, now: datetime):
        self.now = now
        self.cases: list[Case] = []
        self.gauges: dict[Series, float] = {}

    def about(self, subject: Ref) -> Case:
        self.cases.append(case := Case(subject, self.now))
        return case

    def count(self, gauge: str, amount: float = 1, /, **labels: str) -> None:
        series = gauge, tuple(labels.items())
        self.gauges[series] = self.gauges.get(series, 0) + amount
