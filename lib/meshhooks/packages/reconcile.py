"""From what one Package was granted to the steps that make it so. This knows no kind."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from meshhooks import Case, Ref
from meshhooks.packages import names
from meshhooks.packages.feature import ROUTES, Part, Want, mark_of
from meshhooks.packages.inventory import Inventory, as_owner, is_ahead
from meshhooks.packages.model import GUEST, TAKE_OVER, Child, Package
from meshhooks.packages.policies.changeover import is_opening
from meshhooks.provisional import (
    FEATURE,
    KEY,
    Change,
    Desired,
    Json,
    Operation,
    Owner,
    StepBuilder,
    children,
)


def converge(
    case: Case, package: Package, parts: Sequence[Part], inventory: Inventory
) -> dict[Ref, Operation]:
    """Add the steps for a Package's children.

    Returns, for each object whose spec is rewritten, what to write if that changes nothing.
    """
    owner = as_owner(package)
    by_feature: dict[str, list[Part]] = {}
    for part in parts:
        by_feature.setdefault(part.feature, []).append(part)
    # Routes go last, so that a new backend is open to its gateway before it is sent a request.
    routes = by_feature.pop(ROUTES, [])
    changes: list[Change] = []
    for group in (*by_feature.values(), routes):
        changes += _changes(case, package, owner, group, inventory)

    stored_as: dict[Ref, Operation] = {}
    actions = []
    for change in changes:
        actions.append(change.action)
        if change.operation:
            stored_as |= _add_step(case, package, owner, change, moves=_moves(change, parts))
        elif change.observed and change.reason == children.STORED_DIFFERENTLY:
            message = (
                f"The API server stores {change.observed.ref} with other fields than we send, "
                "by defaulting or pruning."
            )
            case.find("info", "StoredDifferently", message)

    if case.check(
        "its objects are as desired",
        set(actions) <= {"unchanged", "delete"},
        "its objects differ",
        evidence=partial(_tally, actions),
    ):
        case.verdict = "it no longer asks for some objects" if "delete" in actions else "up to date"
    return stored_as


def _changes(
    case: Case, package: Package, owner: Owner, group: Sequence[Part], inventory: Inventory
) -> list[Change]:
    """Say what becomes of the children of one feature."""
    desired, lost = [], []
    left: list[Child] = []
    for part in group:
        left += part.unmatched
        for want in part.wants:
            if want.grant in ("owner", "guest"):
                desired.append((_desired(package, part, want), want.observed))
            elif want.grant == "lost" and want.observed:
                lost.append(want.observed)
    taken = partial(inventory.taken, package.namespace)
    if not left and not lost:
        return children.diff(owner, desired, (), taken)
    wants = [want for part in group for want in part.wants]
    unwanted = _unwanted(case, package, wants, left + lost)
    urgent = [
        child
        for part in group
        for child in part.unmatched
        if child in unwanted and part.is_urgent(package, child)
    ]
    later = [child for child in unwanted if child not in urgent]
    return children.diff(owner, desired, later, taken, urgent)


def _tally(actions: Sequence[str]) -> str:
    return ", ".join(f"{action}: {count}" for action, count in Counter(actions).items())


def let_go(case: Case, package: Package, own: Sequence[Child]) -> None:
    """Add the steps that leave a Package's children with no owner and no mark."""
    for child in own:
        _step(case, package).write(children.disown(as_owner(package), child, (GUEST, TAKE_OVER)))


def _desired(package: Package, part: Part, want: Want) -> Desired:
    def name(taken: set[str]) -> str:
        return names.free(want.names()[0], package.name, want.claim or want.key, taken)

    guest = "true" if want.grant == "guest" else ""
    annotations = {KEY: want.key, GUEST: guest, FEATURE: mark_of(part.feature)}
    return Desired(
        part.api_version, part.kind, want.spec, annotations, name, want.stage, want.labels
    )


def _moves(change: Change, parts: Sequence[Part]) -> bool:
    """Say whether a change makes an object serve another gateway or host."""
    for part in parts:
        for want in part.wants:
            if want.claim and want.observed and want.observed is change.observed:
                return want.observed.claims != [want.claim]
    return False


def _unwanted(case: Case, package: Package, wants: list[Want], left: list[Child]) -> list[Child]:
    """Pick the objects that are to go. While a want is withheld, nothing is deleted."""
    served = [[want.claim] for want in wants if want.grant in ("owner", "guest")]
    withheld = any(want.grant == "withheld" for want in wants)
    unwanted = []
    for child in left:
        if child.marked:
            if not (withheld or child.deleting or is_ahead(package, child)):
                unwanted.append(child)
        elif child.claims in served:  # a second object for a host, whose rules we have merged
            unwanted.append(child)
        elif not withheld:
            message = (
                f"{child.ref} is not wanted, but we neither wrote nor adopted it. "
                "Delete it by hand."
            )
            case.find("warning", "NotAdopted", message)
    return unwanted


def _add_step(
    case: Case, package: Package, owner: Owner, change: Change, *, moves: bool
) -> dict[Ref, Operation]:
    action, _, desired, observed, operation = change
    assert operation is not None
    if action == "delete" and observed and is_opening(observed):
        # Under the cap, a thousand namespaces would stay open for minutes. And the Package is not
        # read again, since a newer one that needs this policy makes it anew.
        case.step(spares_cap=True).destroy(observed.ref, operation, "NoLongerWanted")
        return {}

    stored_as: dict[Ref, Operation] = {}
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
    # A newer Package than the snapshot's may want the host again. And an object that is given to
    # an owner who has gone is deleted by the garbage collector.
    if moves or action in ("delete", "adopt"):
        step.require(package.ref, {("metadata", "generation"): package.generation})
    return stored_as


def _step(
    case: Case, package: Package, *, needs_dry_run: bool = False, current_spec: Json | None = None
) -> StepBuilder:
    # What was refused once gets a dry run from then on, across restarts.
    needs_dry_run = needs_dry_run or package.was_refused
    return case.step(needs_dry_run=needs_dry_run, current_spec=current_spec)
