"""Objects that another object owns: from what is desired and what is observed, to changes.

This knows no kind. A child's identity is its owner, feature, kind and key.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from meshhooks.engine import records
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.operations import JsonPatch, Operation, PatchItem, patch_item

FEATURE = "meshhooks.dev/feature"  # a route has none
KEY = "meshhooks.dev/serves"
# The server turns the desired spec into the one that is there.
STORED_AS = "meshhooks.dev/stored-as"
# `Desired.labels` as JSON. Where this is desired too, they follow it; elsewhere they are set once.
LABELS = "meshhooks.dev/labels"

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
    name: str  # for a new object
    spec: Json
    annotations: Texts  # its feature and key among them
    labels: Texts | None = None  # of the owner's own choosing: see `LABELS`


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
    owner: Owner, desired: Sequence[tuple[Desired, Observed | None]], replaced: Sequence[Observed]
) -> list[Change]:
    """Say what becomes of each child of one feature, in the order given.

    `desired` pairs each with the object that is there for it. Those that are `replaced` are
    deleted only once all the others are seen as desired.
    """
    changes = [
        _update(owner, wanted, seen) if seen else _create(owner, wanted) for wanted, seen in desired
    ]
    changes += [remove(owner, seen) for seen in replaced]
    if replaced and any(each.operation and each.action != "delete" for each in changes):
        return [_postponed(each) if each.action == "delete" else each for each in changes]
    return changes


def remove(owner: Owner, observed: Observed) -> Change:
    """Delete a child. Only what has our mark is ever deleted, so any other gets the mark first."""
    if observed.marked:
        operation = operations.delete(observed.ref)
        return Change("delete", "it is no longer desired", None, observed, operation)
    patch = _patch(owner, observed, [], {})
    return Change("adopt", "another object replaces it", None, observed, patch)


def spec_differs(spec: Json, observed: Observed) -> bool:
    """Say whether an object needs a write to have this spec."""
    if observed.spec == spec:
        return False
    return (observed.annotations or {}).get(STORED_AS) != records.digest(spec, observed.spec)


def accept_as_stored(owner: Owner, desired: Desired, observed: Observed) -> JsonPatch:
    """Note on an object that the server makes its spec out of the desired one."""
    digest = records.digest(desired.spec, observed.spec)
    return _patch(owner, observed, [], {**desired.annotations, STORED_AS: digest})


def disown(owner: Owner, observed: Observed, annotations: Texts) -> JsonPatch:
    """Take from an object its owner and our marks, and give it these annotations."""
    others = [each for each in observed.owners if not _names(each, owner.ref)]
    labels = dict.fromkeys((*owner.labels, *owner.stamp), "")
    marks = {**dict.fromkeys((FEATURE, KEY, STORED_AS, LABELS), ""), **annotations}
    items = [
        patch_item("add", ("metadata", "ownerReferences"), others),
        *_texts("labels", observed.labels, labels),
        *_texts("annotations", observed.annotations, marks),
    ]
    return operations.json_patch(observed.ref, items)


def _create(owner: Owner, desired: Desired) -> Change:
    metadata: Json = {
        "name": desired.name,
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
    patch["jsonPatch"] += _relabelled(desired, observed)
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


def _postponed(change: Change) -> Change:
    return change._replace(action="unchanged", reason="it waits for the others", operation=None)


def _relabelled(desired: Desired, observed: Observed) -> list[PatchItem]:
    """The filter does not show these labels, so one that goes is first made sure to be there."""
    noted = (observed.annotations or {}).get(LABELS, "")
    if desired.annotations.get(LABELS, noted) == noted:
        return []
    wanted = desired.labels or {}
    items = [patch_item("add", ("metadata", "labels", key), wanted[key]) for key in wanted]
    for key in records.loads(noted):
        if key not in wanted:
            path = "metadata", "labels", key
            items += [patch_item("add", path, ""), patch_item("remove", path)]
    return items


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
