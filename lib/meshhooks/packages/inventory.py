"""The objects in the cluster that a Package may own, and which Package owns each."""

from collections.abc import Mapping, Sequence

from meshhooks.packages.model import (
    GENERATION_LABEL,
    MARK_LABEL,
    NAME_LABEL,
    TAKE_OVER,
    Child,
    Package,
)
from meshhooks.provisional import KEY, Owner


class Inventory:
    """The children of every kind, indexed."""

    def __init__(self, by_kind: Mapping[str, Sequence[Child]], names_by_uid: Mapping[str, str]):
        self.by_kind, self._names_by_uid = by_kind, names_by_uid
        self.packages: dict[tuple[str, str], Package] = {}  # by namespace and name
        self._candidates: dict[tuple[str, str], list[Child]] = {}
        self._of_kind: dict[tuple[str, str, str], list[Child]] = {}
        self._by_namespace: dict[str, dict[str, list[Child]]] = {}
        self._taken: dict[str, dict[str, set[str]]] = {}
        for kind, children in by_kind.items():
            for child in children:
                if name := self._package_named_by(child):
                    self._candidates.setdefault((child.namespace, name), []).append(child)
                    self._of_kind.setdefault((child.namespace, name, kind), []).append(child)

    def candidates(self, package: Package) -> list[Child]:
        """List the objects in a Package's namespace that name it in any way."""
        return self._candidates.get((package.namespace, package.name), [])

    def candidates_of_kind(self, package: Package, kind: str) -> list[Child]:
        """List a Package's candidates of one kind."""
        return self._of_kind.get((package.namespace, package.name, kind), [])

    def in_namespace(self, kind: str, namespace: str) -> list[Child]:
        """List a namespace's objects of one kind, whoever wrote them."""
        if kind not in self._by_namespace:
            self._by_namespace[kind] = {}
            for child in self.by_kind[kind]:
                self._by_namespace[kind].setdefault(child.namespace, []).append(child)
        return self._by_namespace[kind].get(namespace, [])

    def taken(self, namespace: str, kind: str) -> set[str]:
        """Return the names that are in use, for the caller to add to."""
        if kind not in self._taken:
            self._taken[kind] = {}
            for child in self.by_kind[kind]:
                self._taken[kind].setdefault(child.namespace, set()).add(child.name)
        return self._taken[kind].setdefault(namespace, set())

    def owner_of(self, child: Child) -> Package | None:
        """Return the Package that owns an object, if that is in the snapshot."""
        package = self.packages.get((child.namespace, self._package_named_by(child)))
        return package if package and owns(package, child) else None

    def _package_named_by(self, child: Child) -> str:
        if name := child.packageName or child.annotation(TAKE_OVER):
            return name
        if not child.marked:
            return ""
        return self._names_by_uid.get(child.label(MARK_LABEL)) or child.label(NAME_LABEL)


def owns(package: Package, child: Child) -> bool:
    """Say whether one of a Package's candidates is its own.

    That goes by UID. A manifest has none yet, so it stands for the Package of its name.
    """
    if not child.packageName:
        return _was_left_by_a_namesake(package, child)
    return child.packageUid == package.uid if package.uid else child.packageName == package.name


def is_ahead(package: Package, child: Child) -> bool:
    """Say whether an object was written for a later generation than the snapshot's."""
    if child.label(MARK_LABEL) not in ("", package.uid):  # another Package counted those
        return False
    written = child.label(GENERATION_LABEL)
    return written.isdecimal() and 0 < package.generation < int(written[:18])


def as_owner(package: Package) -> Owner:
    """Give the marks of a Package's children."""
    labels = {NAME_LABEL: package.name, MARK_LABEL: package.uid or "none"}
    return Owner(package.ref, labels, {GENERATION_LABEL: str(package.generation)})


def _was_left_by_a_namesake(package: Package, child: Child) -> bool:
    """A restore or an orphaning delete leaves our marks with an old UID, and no owner."""
    if not child.marked or child.label(MARK_LABEL) == package.uid:
        return False
    if child.label(NAME_LABEL) != package.name:
        return False
    # Someone's copy has the marks too, but a host other than the one that its key names.
    written = child.annotation(KEY).partition("/")[2].partition("/")[0]
    return written in ("", ".") or all(host.startswith(f"{written}.") for host in child.hosts)
