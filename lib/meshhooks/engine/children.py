"""Objects that another object owns: from what is desired and what is observed, to changes.

This knows no kind. A child's identity is its owner, feature, kind and key.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from meshhooks.engine import records
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.operations import JsonPatch, Operation, PatchItem, patch_item

FEATURE = "meshhooks.dev/feature"  # a route has none
KEY = "meshhooks.dev/serves"
STORED_AS = (
    "meshhooks.dev/stored-as"  # the server turns the desired spec into the one that is there
)

# Labels or annotations. An empty value means that the key must be absent.
Texts = Mapping[str, str]
Action = Literal["create", "update", "adopt", "delete", "unchanged"]

STORED_DIFFERENTLY = "the API server stores it with other fields"


class Owner(NamedTuple):
    ref: Ref  # with no UID if it is only a manifest
    labels: Texts  # that mark each child
    stamp: Texts  # labels that each write sets, but that are no reason for one


class Desired(NamedTuple):
    api_version: str
    kind: str
    spec: Json
    annotations: Texts  # its feature and key among them
    name: Callable[[set[str]], str]  # for a new object, given the names that are taken
    stage: int = 0  # it waits until the children of every lower stage are seen as desired
    labels: Texts | None = None  # of the owner's own choosing, set only as it is made


class Observed(Protocol):
    @property
    def ref(self) -> Ref: ...
    @property
    def generation(self) -> int | None: ...
    @property
    def labels(self) -> Texts | None: ...
    @property
    def annotations(self) -> Texts | None: ...
    @property
    def owners(self) -> Sequence[Json]: ...
    @property
    def spec(self) -> Json: ...
    @property
    def marked(self) -> bool:
        """Whether we wrote or adopted it."""


class Change(NamedTuple):
    action: Action
    reason: str
    desired: Desired | None
    observed: Observed | None
    operation: Operation | None = None


def diff(
    owner: Owner,
    desired: Sequence[tuple[Desired, Observed | None]],
    unmatched: Sequence[Observed],
    taken: Callable[[str], set[str]],
    urgent: Sequence[Observed] = (),
) -> list[Change]:
    """Say what becomes of each child of one feature.

    `desired` pairs each with the object that is there for it, and `unmatched` are the owner's
    other objects, which go last. Those in `urgent` go without waiting for any stage.
    `taken` gives the names in use for a kind, and gains those of new objects.
    """
    changes = []
    for wanted, seen in desired:
        if seen is None:
            changes.append(_create(owner, wanted, taken(wanted.kind)))
        else:
            changes.append(_update(owner, wanted, seen))
    for seen in unmatched:
        changes.append(_remove(owner, seen))
    stages = {_stage(change) for change in changes if change.operation}
    if len(stages) > 1:
        changes = [
            _postponed(change) if change.operation and _stage(change) > min(stages) else change
            for change in changes
        ]
    for seen in urgent:
        changes.append(_remove(owner, seen))
    return changes


def spec_differs(spec: Json, observed: Observed) -> bool:
    """Say whether an object needs a write to have this spec."""
    if observed.spec == spec:
        return False
    return (observed.annotations or {}).get(STORED_AS) != records.digest(spec, observed.spec)


def accept_as_stored(owner: Owner, desired: Desired, observed: Observed) -> JsonPatch:
    """Note on an object that the server makes its spec out of the desired one."""
    digest = records.digest(desired.spec, observed.spec)
    return _patch(owner, observed, [], {**desired.annotations, STORED_AS: digest})


def disown(owner: Owner, observed: Observed, annotations: Sequence[str]) -> JsonPatch:
    """Take from an object its owner, our marks, and these annotations."""
    others = [each for each in observed.owners if not _names(each, owner.ref)]
    labels = dict.fromkeys((*owner.labels, *owner.stamp), "")
    marks = dict.fromkeys((FEATURE, KEY, STORED_AS, *annotations), "")
    items = [
        patch_item("add", ("metadata", "ownerReferences"), others),
        *_texts("labels", observed.labels, labels),
        *_texts("annotations", observed.annotations, marks),
    ]
    return operations.json_patch(observed.ref, items)


def _create(owner: Owner, desired: Desired, taken: set[str]) -> Change:
    name = desired.name(taken)
    taken.add(name)
    metadata: Json = {
        "name": name,
        "namespace": owner.ref.namespace,
        "labels": {**(desired.labels or {}), **owner.labels, **owner.stamp},
        "annotations": {key: value for key, value in desired.annotations.items() if value},
    }
    if owner.ref.uid:
        metadata["ownerReferences"] = [_reference(owner.ref)]
    manifest = {
        "apiVersion": desired.api_version,
        "kind": desired.kind,
        "metadata": metadata,
        "spec": desired.spec,
    }
    return Change("create", "it is missing", desired, None, operations.create(manifest))


def _update(owner: Owner, desired: Desired, observed: Observed) -> Change:
    if spec_differs(desired.spec, observed):
        reason = "its spec differs"
        items = [patch_item("add", ("spec",), desired.spec)]
        patch = _patch(owner, observed, items, {**desired.annotations, STORED_AS: ""})
    elif not _has_marks(owner, desired, observed):
        reason = "its marks differ"
        patch = _patch(owner, observed, [], desired.annotations)
    else:
        reason = "it is as desired" if observed.spec == desired.spec else STORED_DIFFERENTLY
        return Change("unchanged", reason, desired, observed)
    if not observed.marked or _lacks_owner(owner, observed):
        return Change("adopt", "it is not marked as its owner's", desired, observed, patch)
    return Change("update", reason, desired, observed, patch)


def _has_marks(owner: Owner, desired: Desired, observed: Observed) -> bool:
    annotations = observed.annotations or {}
    for key, value in desired.annotations.items():
        if annotations.get(key, "") != value:
            return False
    labelled = _labels(owner, observed).items() <= (observed.labels or {}).items()
    return labelled and not _lacks_owner(owner, observed)


def _remove(owner: Owner, observed: Observed) -> Change:
    """Only what has our mark is ever deleted, so any other object gets the mark first."""
    if observed.marked:
        operation = operations.delete(observed.ref)
        return Change("delete", "it is no longer desired", None, observed, operation)
    patch = _patch(owner, observed, [], {})
    return Change("adopt", "another object replaces it", None, observed, patch)


def _stage(change: Change) -> float:
    if change.action == "delete":  # once everything that may replace it has been seen
        return float("inf")
    return change.desired.stage if change.desired else 0


def _postponed(change: Change) -> Change:
    return change._replace(
        action="unchanged", reason="it waits for an earlier stage", operation=None
    )


def _patch(
    owner: Owner, observed: Observed, items: list[PatchItem], annotations: Texts
) -> JsonPatch:
    items = items + _texts("annotations", observed.annotations, annotations)
    if _lacks_owner(owner, observed):
        owners = [*observed.owners, _reference(owner.ref)]
        items.append(patch_item("add", ("metadata", "ownerReferences"), owners))
    items += _texts("labels", observed.labels, {**_labels(owner, observed), **owner.stamp})
    return operations.json_patch(observed.ref, items, generation=observed.generation)


def _labels(owner: Owner, observed: Observed) -> Texts:
    """A manifest has no UID to put in place of the mark that is there."""
    return owner.labels if owner.ref.uid or not observed.marked else {}


def _texts(field: str, present: Texts | None, wanted: Texts) -> list[PatchItem]:
    """Patch key by key, so that the labels and annotations of others stay."""
    if present is None:
        added = {key: value for key, value in wanted.items() if value}
        return [patch_item("add", ("metadata", field), added)] if added else []
    return [
        patch_item("add" if value else "remove", ("metadata", field, key), value)
        for key, value in wanted.items()
        if present.get(key, "") != value
    ]


def _lacks_owner(owner: Owner, observed: Observed) -> bool:
    for each in observed.owners:
        if each.get("uid") == owner.ref.uid:
            return False
    return bool(owner.ref.uid)


def _names(reference: Json, ref: Ref) -> bool:
    return (reference.get("kind"), reference.get("name")) == (ref.kind, ref.name)


def _reference(ref: Ref) -> Json:
    return {"apiVersion": ref.api_version, "kind": ref.kind, "name": ref.name, "uid": ref.uid}
