"""Policies that no Package asks for: the allow-all ones of format 2, and those that lost theirs."""

from collections.abc import Sequence

from meshhooks import Finding, Plan, children, delete
from meshhooks.packages.model import MARK_LABEL, NAME_LABEL, TAKE_OVER, Child, Package
from meshhooks.packages.ownership import Inventory, owns, sanitised
from meshhooks.packages.policies.layers import Layer
from meshhooks.packages.policies.stored import DENY, Stored, is_allow_all
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import ALL_PODS


def can_go(
    allow_all: Child,
    present: Sequence[Child],
    packages: Sequence[Package],
    layer: Layer,
    *,
    is_settled: bool,
) -> bool:
    """Say whether deleting it shuts out nobody: no set of policies has begun, or each is whole.

    A deny was always the last of a set to be written.
    """
    others = [child for child in present if not is_allow_all(child)]
    names = {allow_all.label(NAME_LABEL), *(package.name for package in packages)}
    names |= {child.label(NAME_LABEL) for child in others if child.marked}
    sets = {name: [each for each in others if _is_of(each, name, layer)] for name in names}
    if not any(sets.values()):
        return True
    return is_settled and all(
        any(_is_deny(child, name, layer) for child in own) for name, own in sets.items()
    )


def clear(
    plan: Plan, allow_all: Child, present: Sequence[Child], *, is_safe: bool, is_paused: bool
) -> Finding | None:
    """Delete an allow-all policy, or else return the error that it stays."""
    with plan.about(allow_all.ref) as case:
        if case.check("it shuts out nobody by going", is_safe, "it keeps its namespace open"):
            if case.check("its Package is not paused", not is_paused, "left alone: it is paused"):
                case.verdict, case.pending = "it is left over", True
                step = case.step()
                step.destroy(allow_all.ref, delete(allow_all.ref), "NoLongerWanted")
                for child in present:
                    if child.marked and not is_allow_all(child):  # they are what makes it safe
                        step.require(child.ref, child.preconditions)
                return None
            cause = "its Package is paused. End the pause"
        else:
            cause = "other policies there are unfinished. Mend their Packages, or delete them first"
        message = f"{allow_all.ref} keeps its whole namespace open, and stays since {cause}."
        return case.add(Reason.NamespaceLeftOpen(message))
    return None


def stray(child: Child, inventory: Inventory) -> str:
    """Say why a policy with our marks is no Package's, or nothing if it is one's."""
    if is_allow_all(child):
        return f"{child.ref} has yet to be deleted."
    package = inventory.packages.get((child.namespace, inventory.package_named_by(child)))
    if not child.marked or (package and (owns(package, child) or not child.packageName)):
        return ""
    if child.packageName:
        return f"{child.ref} is in force until the garbage collector takes it."
    return (
        f"{child.ref} is in force, though its Package is gone. "
        f"Delete it, or remove its label {MARK_LABEL} to keep it."
    )


def released_unnoted(stored: Stored, inventory: Inventory) -> list[Finding]:
    """Warn of policies that format 2 released, which nothing but their names ties to a Package."""
    package, layer = stored.package, stored.layer
    loose = inventory.of_no_package(layer.kind, package.namespace)
    if not any(_is_deny(child, package.name, layer) for child in loose):
        return []
    if stored.deny and stored.deny.name == layer.name(package.name, ALL_PODS):
        return []
    message = (
        "has a name that we give, but is no Package's. It stays in force until you delete it, "
        f"or annotate it {TAKE_OVER}={package.name}."
    )
    own = [child for child in loose if _is_of(child, package.name, layer)]
    return [Reason.PolicyNotAdopted(f"{child.ref} {message}") for child in own]


def _is_of(child: Child, package: str, layer: Layer) -> bool:
    if child.marked:
        return child.label(NAME_LABEL) == package
    starts = tuple(sanitised(word, package, "x")[:-1] for word in ("allow", "protect"))
    return child.name.startswith(starts) or _is_deny(child, package, layer)


def _is_deny(child: Child, package: str, layer: Layer) -> bool:
    return child.annotation(children.KEY) == DENY or child.name == layer.name(package, ALL_PODS)
