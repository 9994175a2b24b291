"""What a hook adds to the command: effects for `plan`, checks for `doctor`, commands of its own."""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from enum import Enum
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Protocol

from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.selectors import Selector
from meshhooks.sdk.findings import Finding

if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace

# One line of `doctor`. That of "yaml" has no label, so that it can be pasted.
Advice = tuple[Literal["ok", "note", "unknown", "problem", "yaml"], str]
Findings = Sequence[tuple[Ref, Finding]]


class Effect(NamedTuple):
    """What a plan means to the people who use the cluster."""

    kind: "Effects"
    subject: Ref
    what: str  # such as a host, a connection or a target
    note: str = ""


class Effects(Enum):
    """Declares a hook's kinds of effect, each as `name = title, colour`.

    Any further words are other names by which `--fail-on` takes it.
    """

    def __init__(self, title: str, colour: Literal["red", "yellow", "green"], *also: str):
        self.title, self.colour, self.words = title, colour, (self.name, *also)
        self.rank = len(type(self).__members__)  # in the order of their declaration


class Cause(NamedTuple):
    """One ground for a `Verdict`."""

    kind: Effects
    source: Ref
    field: str
    message: str
    fix: str
    key: str = ""  # by which a person can name it
    accepted: bool = False  # it is shown, and fails no command


class Verdict(NamedTuple):
    """What a hook's own command says of one object."""

    subject: Ref
    kind: Effects
    causes: Sequence[Cause] = ()
    note: str = ""


class Comparison(NamedTuple):
    """What a hook sees before a change, and where the plan ends."""

    before: Snapshots
    after: Snapshots
    settings: Any
    now: datetime
    findings: Findings  # those that the plan shows
    busy: Collection[Ref]  # the subjects that get work, now or later


class Inspection(Protocol):
    """The cluster or the files that a command was given, as one hook sees them."""

    title: str
    origin: str  # of the settings
    settings: Any
    now: datetime

    def served(self, api_version: str, kind: str) -> bool | None:
        """Say whether there is such a kind, or None if the cluster would not say."""

    def covers(self, binding: Binding) -> bool:
        """Say whether finding no object of the binding's kind means that none exists."""

    def get(self, ref: Ref) -> Json | None:
        """Return one object."""

    def objects(
        self, api_version: str, kind: str, namespace: str = "", labels: Selector = ()
    ) -> list[Json]:
        """List whole objects."""

    def records(self, binding: Binding) -> list[Json]:
        """List a binding's snapshot."""

    def snapshots(self, settings: Json) -> Snapshots:
        """Return what the hook would see, and `previewed` adds, if these were all its settings."""

    def findings(self) -> Findings | None:
        """Decide once. None means that the hook may not read all that it watches."""

    def settle(self, objects: Iterable[Json]) -> tuple[list[Json], Findings]:
        """Run the hook on these alone until it writes nothing more, and return what is there."""

    def report(self, title: str, verdicts: Iterable[Verdict], notes: Sequence[str] = ()) -> int:
        """Print those in the chosen namespace as `-o` asks, and return the exit status."""

    def say(self, *parts: str | tuple[str, str], error: bool = False) -> None:
        """Print one line. A part is text, or text and a style such as `bold red`."""


class Command(NamedTuple):
    """A command of a hook's own. Each takes files, settings, a time and a cluster."""

    summary: str
    examples: Sequence[str]  # the first word of the first is its name
    run: Callable[[Inspection, "Namespace"], int]  # returns the exit status
    add_options: Callable[["ArgumentParser"], object] = lambda _: None
    needs_files: bool = False
    verdicts: type[Effects] | None = None  # those of its `report`; gives it -o, -n, -A, --fail-on
