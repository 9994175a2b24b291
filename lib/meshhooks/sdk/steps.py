"""Steps, which are work that goes whole or not at all, and what came of each."""

from typing import Literal, NamedTuple

from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref, dig
from meshhooks.protocol.operations import Operation
from meshhooks.protocol.stops import Attempt, Stop

State = Literal[
    "allowed",  # its stops were made, and its writes go to the patch file
    "unchanged",  # a dry run showed that it would change nothing
    "stale",  # the live object is not what the snapshot shows
    "refused",  # the API server said no
    "unreachable",  # the API server gave no answer
    "deferred",  # it waits for a later run
]


# What a deferred step waits for. The first two were asked for, and so are no trouble.
Limit = Literal["", "pause", "quota", "cap", "turn", "deadline", "webhook"]

SLOW_SECONDS = 2.0  # a step that takes this long must wait for those that do not


class Precondition(NamedTuple):
    """What must still be true of a live object, since snapshots lag."""

    ref: Ref
    facts: tuple[tuple[tuple[str, ...], object], ...] = ()  # path, value

    def holds(self, live: Json | None) -> bool:
        """Say whether `live` is the same object, is not being deleted, and has these facts."""
        if live is None or self.ref.uid not in ("", dig(live, "metadata", "uid")):
            return False
        if dig(live, "metadata", "deletionTimestamp"):
            return False
        # A filter reports a missing text as an empty one.
        return all((dig(live, *path) or None) == (seen or None) for path, seen in self.facts)


class Write(NamedTuple):
    operation: Operation
    destroys: Ref | None = None  # such a write is disruptive: it is capped, and gets an audit line
    reason: str = ""

    @property
    def target(self) -> Ref:
        return operations.target(self.operation)

    @property
    def event(self) -> Json | None:
        """The Event that it creates, if it creates one."""
        manifest = operations.created(self.operation)
        return manifest if manifest and manifest["kind"] == "Event" else None


class Quota(NamedTuple):
    """Of the steps that name one quota, a run allows at most `room`."""

    name: str
    room: int
    rank: int  # the step's place in the queue


class Step(NamedTuple):
    """Work that goes whole or not at all. Only an Event that is refused is left out alone."""

    writes: tuple[Write, ...] = ()
    stops: tuple[Stop, ...] = ()  # of the subject's containers
    preconditions: tuple[Precondition, ...] = ()
    quota: Quota | None = None
    needs_dry_run: bool = False  # even where writes like it have just passed
    current_spec: Json | None = None  # if a dry run stores this very spec, the step is unchanged
    # Paths that a dry run must show in the stored object, each with any cause if it does not.
    must_store: tuple[tuple[tuple[str | int, ...], str], ...] = ()

    @property
    def due_stops(self) -> tuple[Stop, ...]:
        return tuple(stop for stop in self.stops if not stop.waits)

    @property
    def destroys(self) -> bool:
        return any(write.destroys for write in self.writes)

    @property
    def disruptions(self) -> int:
        """What it takes of the cap: one for each delete or restart, and one for a pod's stops."""
        destructive = [write for write in self.writes if write.destroys]
        return len(destructive) + (1 if self.due_stops else 0)


class Result(NamedTuple):
    """What came of one step."""

    step: Step
    state: State
    cause: str = ""  # why it was not allowed
    limit: Limit = ""
    attempts: tuple[Attempt, ...] = ()
    refused_events: tuple[tuple[Ref, str], ...] = ()  # each with the server's words
    verified: bool = False  # its preconditions were seen to hold
    seconds: float = 0  # the time of its dry runs, or of the call that failed
    retry_after: float = 0  # what the server asked for

    @property
    def writes(self) -> tuple[Write, ...]:
        """What goes to the patch file."""
        if self.state != "allowed":
            return ()
        refused = [ref for ref, _ in self.refused_events]
        return tuple(w for w in self.step.writes if not refused or w.target not in refused)

    @property
    def failed(self) -> bool:
        return self.state in ("refused", "unreachable")

    @property
    def slow(self) -> bool:
        return self.seconds >= SLOW_SECONDS

    @property
    def held(self) -> bool:
        """Whether something that should happen did not."""
        return self.state not in ("allowed", "unchanged") and self.limit not in ("pause", "quota")
