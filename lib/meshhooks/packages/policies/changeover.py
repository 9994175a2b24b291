"""The order in which one layer's policies come and go, so that no allowed request is lost.

The first policy that selects a pod shuts out all that the others would allow. So where nothing else
protects the pods, a temporary policy keeps them open until the whole set is there, or gone.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from meshhooks.packages import inventory
from meshhooks.packages.feature import POLICIES, Context, Matches, Want
from meshhooks.packages.feature_status import CONDITIONS, TRIED
from meshhooks.packages.model import Child, Package
from meshhooks.packages.names import sanitised
from meshhooks.provisional import KEY, Json, children

DENY, OPEN = "deny", "open"
OPEN_STAGE, ALLOW_STAGE, DENY_STAGE = range(3)


class Layer(NamedTuple):
    kind: str
    # Given the specs of the policies that are there, the specs that would keep open what is open.
    openings: Callable[[Sequence[Json]], dict[str, Json]]
    mesh_wide: bool  # one in Istio's root namespace binds every namespace


def match(layer: Layer, context: Context, wants: list[Want], candidates: list[Child]) -> Matches:
    """Pair the wants with objects, and add or drop the temporary ones."""
    own = [child for child in candidates if inventory.owns(context.package, child)]
    ours = [child for child in own if child.marked]
    by_key = {child.annotation(KEY): child for child in ours}
    if not wants:
        return _take_down(layer, context, ours, by_key)

    foreign = {child.name: child for child in own if not child.marked}
    paired = []
    for want in wants:
        child = by_key.get(want.key)
        if child is None and foreign:  # UDS Core's
            child = foreign.pop(want.names()[0], None)
        paired.append(want.served_by(child))
    if not all(want.observed for want in paired):
        begins = not any(want.observed for want in paired) and not ours
        paired += _openings(layer, context, by_key, begins=begins)

    asked = context.book.asked_by(context.package)
    unknown = asked.unknown if asked else ()
    used = {want.observed.name for want in paired if want.observed}
    left = [child for child in ours if child.name not in used]
    left = [child for child in left if not child.annotation(KEY).startswith(unknown)]
    for child in foreign.values():
        message = (
            f"{child.ref} is UDS Core's, and matches no rule that is handled here. It stays in "
            "force until you delete it."
        )
        context.case.find("warning", "PolicyNotAdopted", message)
    return paired, left


def is_urgent(package: Package, child: Child) -> bool:
    """Say whether a policy goes without waiting for the new ones to be seen.

    A revoked rule waits for one try at them, whatever comes of that. The deny never waits.
    """
    tried = package.condition(CONDITIONS[POLICIES]).get("reason") in TRIED
    return tried or child.annotation(KEY) == DENY


def is_opening(child: children.Observed) -> bool:
    """Say whether this is one of the temporary policies."""
    return child.marked and (child.annotations or {}).get(KEY, "").startswith(f"{OPEN}/")


def _take_down(
    layer: Layer, context: Context, ours: list[Child], by_key: dict[str, Child]
) -> Matches:
    """First the deny, then the allows, and last what kept the pods open meanwhile."""
    denies = [child for child in ours if child.annotation(KEY) == DENY]
    allows = [child for child in ours if child not in denies and not is_opening(child)]
    if not allows:
        return [], denies or ours
    openings = _openings(layer, context, by_key, begins=False, ends=True)
    return openings, denies or allows


def _openings(
    layer: Layer, context: Context, by_key: dict[str, Child], *, begins: bool, ends: bool = False
) -> list[Want]:
    package, root = context.package, context.book.settings["rootNamespace"]
    has_opening = any(map(is_opening, by_key.values()))
    if not (begins or ends or has_opening):
        return []
    present = context.inventory.in_namespace(layer.kind, package.namespace)
    # What Packages have written since the start, or are about to remove, protects nothing yet.
    others = [child for child in present if not child.marked or (begins and not is_opening(child))]
    if layer.mesh_wide:
        others += context.inventory.in_namespace(layer.kind, root)
    return [
        Want(
            f"{OPEN}/{scope}",
            spec,
            [sanitised("open", package.name, scope, "meanwhile")].copy,
            observed=by_key.get(f"{OPEN}/{scope}"),
            stage=OPEN_STAGE,
        )
        for scope, spec in layer.openings([child.spec for child in others]).items()
    ]
