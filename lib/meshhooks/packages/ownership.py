"""The objects in the cluster that a Package may own, and which Package owns each."""

import re
from collections.abc import Mapping, Sequence
from functools import cache

from meshhooks import Binding, children, filters, plural_of, records
from meshhooks.packages.model import (
    API_VERSIONS,
    ASKED_BY,
    DRY_RUN,
    EGRESS_LABEL,
    ESSENTIAL_KINDS,
    GENERATION_LABEL,
    GUEST,
    HELD_FOR,
    MARK_LABEL,
    NAME_LABEL,
    RELEASED_BY,
    SHARE_WITH,
    TAKE_OVER,
    WRITTEN,
    Child,
    Claim,
    Package,
)

_ANNOTATIONS = [
    *(children.KEY, GUEST, children.STORED_AS, children.FEATURE, children.LABELS),
    *(WRITTEN, HELD_FOR, SHARE_WITH, TAKE_OVER, RELEASED_BY, ASKED_BY, DRY_RUN),
]


@cache  # a simulated cluster asks at every run
def binding(kind: str, *, is_on: bool = True, more: str = "") -> Binding:
    """Watch a kind that Packages own. The filter `more` gives what else to keep of each object."""
    program = filters.read(
        __file__,
        "child.jq",
        label_names=[NAME_LABEL, GENERATION_LABEL, MARK_LABEL, EGRESS_LABEL],
        annotation_names=_ANNOTATIONS,
        mark=MARK_LABEL,
        egress_mark=EGRESS_LABEL,
        take_over=TAKE_OVER,
        released_by=RELEASED_BY,
    )
    api_version = API_VERSIONS[kind]
    return Binding(
        plural_of(kind),
        api_version,
        kind,
        f"({more}) + ({program})" if more else program,
        optional=True,
        older_versions=(f"{api_version}beta1",) if ".istio.io/" in api_version else (),
        skippable=kind not in ESSENTIAL_KINDS,
        # A feature that is off needs no right, but uses what it has to clear its objects away.
        opportunistic=not is_on,
        writes=("create", "patch", "delete"),
    )


class Inventory:
    """The children of every kind, indexed."""

    def __init__(self, by_kind: Mapping[str, Sequence[Child]], names_by_uid: Mapping[str, str]):
        self._names_by_uid = names_by_uid
        self.half_adopted: dict[str, list[Child]] = {}  # by the Package's UID
        self.by_kind = {
            kind: list(map(self._as_it_stays, found)) for kind, found in by_kind.items()
        }
        self.packages: dict[tuple[str, str], Package] = {}  # by namespace and name
        self._candidates: dict[tuple[str, str], list[Child]] = {}
        self._of_no_package: dict[tuple[str, str], list[Child]] = {}
        self._by_namespace: dict[str, dict[str, list[Child]]] = {}
        self._taken: dict[tuple[str, str], set[str]] = {}
        for of_kind in self.by_kind.values():
            for child in of_kind:
                if name := self.package_named_by(child):
                    self._candidates.setdefault((child.namespace, name), []).append(child)
                else:
                    self._of_no_package.setdefault((child.kind, child.namespace), []).append(child)

    def candidates(self, package: Package, *kinds: str) -> list[Child]:
        """List the objects beside a Package that name it in any way, of these or all kinds."""
        found = self._candidates.get((package.namespace, package.name), [])
        return [child for child in found if child.kind in kinds] if kinds else found

    def own(self, package: Package, kinds: Sequence[str]) -> list[Child]:
        """List a Package's children of these kinds."""
        found = self.candidates(package)
        return [child for child in found if child.kind in kinds and owns(package, child)]

    def of_no_package(self, kind: str, namespace: str) -> list[Child]:
        """List a namespace's objects of one kind that name no Package."""
        return self._of_no_package.get((kind, namespace), [])

    def in_namespace(self, kind: str, namespace: str) -> list[Child]:
        """List a namespace's objects of one kind, whoever wrote them."""
        if kind not in self._by_namespace:
            self._by_namespace[kind] = {}
            for child in self.by_kind[kind]:
                self._by_namespace[kind].setdefault(child.namespace, []).append(child)
        return self._by_namespace[kind].get(namespace, [])

    def free_name(self, package: Package, kind: str, name: str, identity: Claim | str) -> str:
        """Take this name for a new object, or if it is in use, one with a suffix.

        The suffix depends only on the identity, so that a run on a stale snapshot picks the same.
        """
        place = kind, package.namespace
        if place not in self._taken:
            self._taken[place] = {child.name for child in self.in_namespace(*place)}
        candidate, tries = name, 0
        while not candidate or candidate in self._taken[place]:
            stem = name[:240].rstrip("-") or "package"
            candidate = f"{stem}-{records.digest(package.name, identity, tries, length=8)}"
            tries += 1
        self._taken[place].add(candidate)
        return candidate

    def owner_of(self, child: Child) -> Package | None:
        """Return the Package that owns an object, if that is in the snapshot."""
        package = self.packages.get((child.namespace, self.package_named_by(child)))
        return package if package and owns(package, child) else None

    def package_named_by(self, child: Child) -> str:
        """Give the name of the Package that an object is a candidate for, if any."""
        if name := child.packageName or child.annotation(TAKE_OVER):
            return name
        if not child.marked:
            return child.annotation(RELEASED_BY)
        return self._names_by_uid.get(child.label(MARK_LABEL)) or child.label(NAME_LABEL)

    def _as_it_stays(self, child: Child) -> Child:
        """An object that owns itself outlasts its Package, and is then as one with no owner."""
        if len(child.owners) < 2 or not children.owns_itself(child):
            return child
        if child.packageUid not in self._names_by_uid:
            return child._replace(packageUid="", packageName="")
        self.half_adopted.setdefault(child.packageUid, []).append(child)
        return child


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


def may_delete(package: Package, child: Child) -> bool:
    """Say whether a child that is not asked for is one of ours to delete now."""
    return child.marked and not child.deleting and not is_ahead(package, child)


def sanitised(*parts: object) -> str:
    """Join parts into a name, as UDS Core does."""
    return re.sub("[^a-z0-9]+", "-", "-".join(map(str, parts)).lower())[:250].strip("-0123456789")


def as_owner(package: Package) -> children.Owner:
    """Give the marks of a Package's children."""
    labels = {NAME_LABEL: package.name, MARK_LABEL: package.uid or "none"}
    return children.Owner(package.ref, labels, {GENERATION_LABEL: str(package.generation)})


def _was_left_by_a_namesake(package: Package, child: Child) -> bool:
    """A restore or an orphaning delete leaves our marks with an old UID, and no owner."""
    if not child.marked or child.label(MARK_LABEL) == package.uid:
        return False
    if child.label(NAME_LABEL) != package.name:
        return False
    # Someone's copy has the marks too, but a host other than the one that its key names.
    written = child.annotation(children.KEY).partition("/")[2].partition("/")[0]
    return written in ("", ".") or all(host.startswith(f"{written}.") for host in child.hosts)
