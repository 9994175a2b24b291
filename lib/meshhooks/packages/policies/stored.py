"""One Package's objects of one layer: those that are there, and which serves each selector."""

from collections.abc import Sequence

from meshhooks import children, records
from meshhooks.packages.model import AUTHORIZATION_POLICY, WRITTEN, Child, Package
from meshhooks.packages.ownership import Inventory, owns
from meshhooks.packages.policies import uds_names
from meshhooks.packages.policies.authorization_policy import is_allow
from meshhooks.packages.policies.connections import Connection
from meshhooks.packages.policies.layer import Layer
from meshhooks.packages.spec import ALL_PODS, Labels

MARK = "policies"
DENY = "deny"  # the key of the object for all pods


class Stored:
    def __init__(self, package: Package, layer: Layer, inventory: Inventory):
        self.package, self.layer = package, layer
        self.own: list[Child] = []  # those that have our marks
        self.offered: list[Child] = []  # released by it, or handed to it
        self.of_uds_core: list[Child] = []
        ownerless = []
        for child in inventory.candidates(package, layer.kind):
            if child.annotation(children.FEATURE) not in (MARK, "") or is_allow_all(child):
                continue
            if child.marked:
                if owns(package, child):
                    self.own.append(child)
                elif not child.packageName:
                    ownerless.append(child)
            elif layer.kind != AUTHORIZATION_POLICY or is_allow(child.spec):
                if not child.packageName:
                    self.offered.append(child)
                elif owns(package, child):
                    self.of_uds_core.append(child)
        # One whose owner reference was removed looks like someone's copy, so it must fill a gap.
        for child in ownerless:
            if all(
                child.annotation(children.KEY) != each.annotation(children.KEY) for each in self.own
            ):
                self.own.append(child)
        self.deny = self._deny()

    @property
    def every(self) -> list[Child]:
        return [*self.own, *self.offered, *self.of_uds_core]

    def adoptable(self, connections: Sequence[Connection]) -> list[Child]:
        """List those that ours may replace. Of UDS Core's, that is the ones for these entries."""
        if not self.of_uds_core:
            return self.own + self.offered
        names = {uds_names.of(self.layer.kind, self.package.name, each) for each in connections}
        theirs = [each for each in self.of_uds_core if each.name in names or each is self.deny]
        return self.own + self.offered + theirs

    def pair(
        self, selectors: Sequence[Labels], adoptable: Sequence[Child]
    ) -> dict[Labels, Child | None]:
        """Give each selector an object. One that is there keeps its name, as ztunnel needs."""
        by_key = {child.annotation(children.KEY): child for child in reversed(self.own)}
        paired = {pods: by_key.get(key_of(pods)) if pods else self.deny for pods in selectors}
        if len(adoptable) > sum(1 for child in paired.values() if child):
            used = {child.name for child in paired.values() if child}
            for child in adoptable:
                pods = self.layer.pods_in(child.spec)
                if pods and child.name not in used and pods in paired and not paired[pods]:
                    paired[pods] = child
        return paired

    def _deny(self) -> Child | None:
        for child in self.own:
            if child.annotation(children.KEY) == DENY:
                return child
        others = self.offered + self.of_uds_core
        name = self.layer.name(self.package.name, ALL_PODS) if others else ""
        return next((child for child in others if child.name.startswith(name)), None)


def key_of(pods: Labels) -> str:
    return "pods/" + ",".join(map("=".join, sorted(pods))) if pods else DENY


def is_allow_all(child: Child) -> bool:
    """Say whether this is a policy with which format 2 kept a namespace open during a change."""
    return child.marked and child.annotation(children.KEY).startswith("open/")


def is_edited(child: Child) -> bool:
    """Say whether someone has changed an object since we wrote it."""
    return child.annotation(WRITTEN) not in ("", records.digest(child.spec))
