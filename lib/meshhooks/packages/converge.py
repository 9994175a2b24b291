"""From what a Package should have to the steps that make it so. This knows no kind."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from meshhooks import Case, Json, Operation, Ref, StepBuilder, children, json_patch, patch_item
from meshhooks.packages.model import (
    FINALIZER,
    GENERATION_LABEL,
    GUEST,
    MARK_LABEL,
    RELEASED_BY,
    TAKE_OVER,
    WRITTEN,
    Child,
    Package,
)
from meshhooks.packages.outcome import Outcome
from meshhooks.packages.ownership import Inventory, as_owner, owns
from meshhooks.packages.reasons import Reason


def converge(case: Case, package: Package, outcomes: Sequence[Outcome]) -> dict[Ref, Operation]:
    """Add the steps for a Package's children.

    Returns, for each object whose spec is rewritten, what to write if that changes nothing.
    """
    owner = as_owner(package)
    stored_as: dict[Ref, Operation] = {}
    actions = []
    for outcome in (each for each in outcomes if each.writes or each.replaced or each.removals):
        for change, relies_on, moves_a_host, must_store in _changes(owner, outcome):
            actions.append(change.action)
            if change.operation:
                step = _add_step(case, package, owner, change, stored_as)
                _add_preconditions(step, package, change, relies_on, moves_a_host=moves_a_host)
                for path, cause in must_store.items():
                    step.require_stored(path, cause)
            elif change.desired and change.observed and change.desired.spec != change.observed.spec:
                message = (
                    f"The API server stores {change.observed.ref} with other fields than we send, "
                    "by defaulting or pruning."
                )
                case.add(Reason.StoredDifferently(message))

    if case.check(
        "its objects are as desired",
        set(actions) <= {"unchanged", "delete"} and not any(each.waits for each in outcomes),
        "its objects differ",
        evidence=partial(_tally, actions),
    ):
        case.verdict = "it no longer asks for some objects" if "delete" in actions else "up to date"
    return stored_as


def finish_adoptions(case: Case, package: Package, inventory: Inventory) -> None:
    """Add the second write of each adoption that the steps so far leave out.

    A pause or a typo must not leave an object that outlasts its Package.
    """
    begun = inventory.half_adopted.get(package.uid)
    if not begun:
        return
    written = {write.target for step in case.freeze().steps for write in step.writes}
    for child in begun:
        if child.ref._replace(uid="") not in written:
            step = _step(case, package)
            step.require(package.ref, {("metadata", "generation"): package.generation})
            step.write(children.finish_adoption(as_owner(package), child))


def release(case: Case, package: Package, own: Sequence[Child]) -> None:
    """Add the steps that leave a Package's children with no owner, but a note of its name."""
    annotations = {GUEST: "", TAKE_OVER: "", WRITTEN: "", RELEASED_BY: package.name}
    for child in own:
        _step(case, package).write(children.disown(as_owner(package), child, annotations))


def remove_finalizer(case: Case, package: Package, inventory: Inventory) -> None:
    """Remove UDS Core's finalizer from a Package of ours that is being deleted."""
    own = inventory.candidates(package)
    is_ours = package.has_our_status or any(child.marked and owns(package, child) for child in own)
    if package.finalizer is not None and is_ours:
        path = "metadata", "finalizers", str(package.finalizer)
        items = [patch_item("test", path, FINALIZER), patch_item("remove", path)]
        case.verdict = "it is being deleted, and UDS Core is not there to let it go"
        case.write(json_patch(package.ref, items))


def _changes(
    owner: children.Owner, outcome: Outcome
) -> list[tuple[children.Change, Sequence[Child], bool, Mapping[tuple[str | int, ...], str]]]:
    writes = outcome.writes
    changes = children.diff(owner, [write[:2] for write in writes], outcome.replaced)
    found = [(change, *write[2:]) for change, write in zip(changes, writes, strict=False)]
    found += [(change, (), False, {}) for change in changes[len(writes) :]]
    for observed, relies_on in outcome.removals:
        found.append((children.remove(owner, observed), relies_on, False, {}))
    return found


def _tally(actions: Sequence[str]) -> str:
    return ", ".join(f"{action}: {count}" for action, count in Counter(actions).items())


def _add_step(
    case: Case,
    package: Package,
    owner: children.Owner,
    change: children.Change,
    stored_as: dict[Ref, Operation],
) -> StepBuilder:
    action, desired, observed, operation = change
    assert operation is not None
    if desired and observed and children.spec_differs(desired.spec, observed):
        # A spec of this very generation was either edited or defaulted: a dry run tells which.
        written_by_us = observed.marked and bool(package.ready)
        step = _step(case, package, needs_dry_run=written_by_us, current_spec=observed.spec)
        accepted = children.accept_as_stored(owner, desired, observed)
        stored_as[observed.ref._replace(uid="")] = accepted
    else:
        step = _step(case, package)
    if action == "delete" and observed:
        step.destroy(observed.ref, operation, "NoLongerWanted")
    else:
        step.write(operation)
    return step


def _add_preconditions(
    step: StepBuilder,
    package: Package,
    change: children.Change,
    relies_on: Sequence[Child],
    *,
    moves_a_host: bool,
) -> None:
    for child in relies_on:
        # This spares a flood of new Packages its reads: no later spec can have changed the object.
        if change.action != "create" or not _is_of_this_generation(package, child):
            step.require(child.ref, child.preconditions)
    # A newer Package than the snapshot's may want the host again. And an object that is left to
    # an owner who has gone is deleted by the garbage collector.
    if moves_a_host or change.action in ("delete", "adopt"):
        step.require(package.ref, {("metadata", "generation"): package.generation})


def _is_of_this_generation(package: Package, child: Child) -> bool:
    written_for = child.label(MARK_LABEL), child.label(GENERATION_LABEL)
    return written_for == (package.uid, str(package.generation))


def _step(
    case: Case, package: Package, *, needs_dry_run: bool = False, current_spec: Json | None = None
) -> StepBuilder:
    # What was refused once gets a dry run from then on, across restarts.
    needs_dry_run = needs_dry_run or package.was_refused
    return case.step(needs_dry_run=needs_dry_run, current_spec=current_spec)
