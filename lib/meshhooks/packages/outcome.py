"""What a feature gives for one Package: its children, its findings and its condition."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from meshhooks import Finding, children
from meshhooks.packages.model import Child


class Write(NamedTuple):
    """An object that a Package should have, and the one that is there for it."""

    desired: children.Desired
    observed: Child | None
    relies_on: Sequence[Child] = ()  # it is safe only while these are as the snapshot shows them
    moves_a_host: bool = False
    must_store: Mapping[tuple[str | int, ...], str] = {}  # each with what to say if it is pruned


class Removal(NamedTuple):
    """An object that goes now."""

    observed: Child
    relies_on: Sequence[Child] = ()


class Readiness(NamedTuple):
    """What a feature's condition says in a run that writes none of its kinds."""

    status: str
    reason: str
    message: str


NOT_CHECKED = Readiness(
    "Unknown", "NotChecked", "It keeps what it has, for the reason that Ready gives."
)
RECONCILING = Readiness("False", "Reconciling", "Its objects have not yet been seen as desired.")


class Outcome(NamedTuple):
    condition: str  # its type
    kinds: tuple[str, ...]
    readiness: Readiness | None  # None where the feature is off, and has nothing left to do
    findings: Sequence[Finding] = ()
    writes: Sequence[Write] = ()
    replaced: Sequence[Child] = ()  # these go once every one of `writes` is seen
    removals: Sequence[Removal] = ()
    waits: bool = False  # it has writes that must follow others
    is_elsewhere: bool = False  # its objects are in another namespace than the Package


def readiness(shortfalls: Sequence[Finding], in_place: str) -> Readiness:
    """Give the first reason for which a feature has not done all that was asked, if any."""
    if not shortfalls:
        return Readiness("True", "InPlace", in_place)
    messages = dict.fromkeys(finding.message for finding in shortfalls)
    return Readiness("False", shortfalls[0].reason, " ".join(messages))


def left_behind(feature: str) -> str:
    """Say that a feature is off, and that its kinds cannot be seen."""
    return (
        f"Its {feature} are switched off, but may still be there, since the hook may not "
        "see them. Have it given its rights back, as by the chart's rbac.clearAway."
    )


def kind_missing(feature: str, kind: str) -> str:
    """Say that a feature is on, and lacks one of its kinds."""
    return (
        f"Its {feature} are not written, since the cluster has no {kind} kind, or "
        f"the hook may not watch it. Have that mended, or packages.{feature} switched off."
    )
