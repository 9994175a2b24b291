"""Objects that another object owns: from what is desired and what is observed, to changes.

`Children` is the short way, and `diff` the general one. This knows no kind.
A child's identity is its owner, feature, kind and key.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal, NamedTuple, Protocol

from meshhooks.protocol import operations
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.operations import JsonPatch, Operation, PatchItem, patch_item
from meshhooks.sdk import records
from meshhooks.sdk.case import Case, Reporter
from meshhooks.sdk.findings import CommonReason
from meshhooks.sdk.steps import Result

FEATURE = "meshhooks.dev/feature"  # a route has none
KEY = "meshhooks.dev/serves"
# The server turns the desired spec into the one that is there.
STORED_AS = "meshhooks.dev/stored-as"
# `Desired.labels` as JSON. Where this is desired too, they follow it; elsewhere they are set once.
LABELS = "meshhooks.dev/labels"

# Labels or annotations. An empty value means that the key must be absent.
Texts = Mapping[str, str]
Action = Literal["create", "update", "adopt", "delete", "unchanged"]


OWNER_LABEL = "meshhooks.dev/owner-uid"
_OWNERS = "metadata", "ownerReferences"

_FILTER = f"""identity + if meta | .labels | obj | has("{OWNER_LABEL}") then {{
  generation: generation,
  labels: (meta | .labels | texts | only(["{OWNER_LABEL}"])),
  annotations: (meta | .annotations | texts | only(["{FEATURE}", "{STORED_AS}"])),
  owners: owners,
  spec: spec
}} else {{}} end"""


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
        return Change("delete", None, observed, operation)
    patch = _patch(owner, observed, [], {})
    return Change("adopt", None, observed, patch)


def spec_differs(spec: Json, observed: Observed) -> bool:
    """Say whether an object needs a write to have this spec."""
    if observed.spec == spec:
        return False
    return (observed.annotations or {}).get(STORED_AS) != records.digest(spec, observed.spec)


def accept_as_stored(owner: Owner, desired: Desired, observed: Observed) -> JsonPatch:
    """Note on an object that the server makes its spec out of the desired one."""
    digest = records.digest(desired.spec, observed.spec)
    return _patch(owner, observed, [], {**desired.annotations, STORED_AS: digest})


def owns_itself(observed: Observed) -> bool:
    """Say whether an object is between the two writes of its adoption."""
    return observed.ref.uid in _owner_uids(observed)


def finish_adoption(owner: Owner, observed: Observed) -> JsonPatch:
    """Make the second write alone, for an object that is otherwise left as it is."""
    return operations.json_patch(observed.ref, _adoption(owner, observed))


def disown(owner: Owner, observed: Observed, annotations: Texts) -> JsonPatch:
    """Take from an object its owner and our marks, and give it these annotations."""
    labels = dict.fromkeys((*owner.labels, *owner.stamp), "")
    marks = {**dict.fromkeys((FEATURE, KEY, STORED_AS, LABELS), ""), **annotations}
    items = [
        patch_item("add", _OWNERS, _other_owners(owner, observed)),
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
    return Change("create", desired, None, operations.create(manifest))


def _update(owner: Owner, desired: Desired, observed: Observed) -> Change:
    if spec_differs(desired.spec, observed):
        items = [patch_item("add", ("spec",), desired.spec)]
        patch = _patch(owner, observed, items, {**desired.annotations, STORED_AS: ""})
    elif not _has_marks(owner, desired, observed):
        patch = _patch(owner, observed, [], desired.annotations)
    else:
        return Change("unchanged", desired, observed)
    patch["jsonPatch"] += _relabelled(desired, observed)
    if not observed.marked or _awaits_owner(owner, observed):
        return Change("adopt", desired, observed, patch)
    return Change("update", desired, observed, patch)


def _has_marks(owner: Owner, desired: Desired, observed: Observed) -> bool:
    annotations = observed.annotations or {}
    for key, value in desired.annotations.items():
        if annotations.get(key, "") != value:
            return False
    labelled = _labels(owner, observed).items() <= (observed.labels or {}).items()
    return labelled and not _awaits_owner(owner, observed)


def _postponed(change: Change) -> Change:
    return change._replace(action="unchanged", operation=None)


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
    if _awaits_owner(owner, observed):
        items += _adoption(owner, observed)
    items += _texts("labels", observed.labels, {**_labels(owner, observed), **owner.stamp})
    return operations.json_patch(observed.ref, items, generation=observed.generation)


def _adoption(owner: Owner, observed: Observed) -> list[PatchItem]:
    """Give an object its owner in two writes, and make it its own owner between them.

    Otherwise the garbage collector would take it, if the owner had just been deleted with
    `--cascade=orphan`. As it is, the collector removes that reference, and the second write fails.
    """
    owners = [*_other_owners(owner, observed), _reference(owner.ref)]
    if owner.ref.uid in _owner_uids(observed):
        guard = patch_item("test", _OWNERS, list(observed.owners))
        return [guard, patch_item("add", _OWNERS, owners)]
    itself = [_reference(observed.ref)] if observed.ref.uid else []
    return [patch_item("add", _OWNERS, owners + itself)]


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


def _awaits_owner(owner: Owner, observed: Observed) -> bool:
    is_owned = owner.ref.uid in _owner_uids(observed) and not owns_itself(observed)
    return bool(owner.ref.uid) and not is_owned


def _owner_uids(observed: Observed) -> list[str | None]:
    return [each.get("uid") for each in observed.owners]


def _other_owners(owner: Owner, observed: Observed) -> list[Json]:
    ours = owner.ref, observed.ref
    return [each for each in observed.owners if not any(_names(each, ref) for ref in ours)]


def _names(reference: Json, ref: Ref) -> bool:
    return (reference.get("kind"), reference.get("name")) == (ref.kind, ref.name)


def _reference(ref: Ref) -> Json:
    return {"apiVersion": ref.api_version, "kind": ref.kind, "name": ref.name, "uid": ref.uid}


class _Child(NamedTuple):
    ref: Ref
    generation: int | None
    labels: dict[str, str]
    annotations: dict[str, str]
    owners: list[Json]
    spec: Json
    marked: bool = True


class Children:
    """Objects of one kind with a `spec`, each in the namespace of the subject that owns it."""

    def __init__(self, name: str, api_version: str, kind: str, plural: str = ""):
        writes = ("create", "patch", "delete")
        self.binding = Binding(
            name, api_version, kind, _FILTER, optional=True, writes=writes, plural=plural
        )
        self._indexed: Snapshots | None = None
        self._names: set[tuple[str, str]] = set()
        self._by_owner: dict[tuple[str, str], dict[str, _Child]] = {}

    def keep(self, case: Case, snapshots: Snapshots, specs: Mapping[str, Json]) -> None:
        """Give the subject exactly these children, by name. Others' objects are never touched."""
        name, api_version, kind = self.binding[:3]
        if name not in snapshots:
            case.add(CommonReason.ChildKindMissing(f"The cluster has no {kind} kind."))
            return
        self._index(snapshots)
        subject = case.subject
        mark = subject.uid or records.digest(subject)  # a manifest has no UID
        own = self._by_owner.get((subject.namespace, mark), {})
        desired = []
        for child, spec in specs.items():
            if child not in own and (subject.namespace, child) in self._names:
                message = f"{kind} {subject.namespace}/{child} is another's. Rename or delete it."
                case.add(CommonReason.NameTaken(message))
            else:
                wanted = Desired(api_version, kind, child, spec, {FEATURE: name})
                desired.append((wanted, own.get(child)))
        unwanted = [seen for child, seen in own.items() if child not in specs]
        owner = Owner(subject, {OWNER_LABEL: mark}, {})
        for change in diff(owner, desired, unwanted):
            _add_step(case, owner, change)

    def _index(self, snapshots: Snapshots) -> None:
        if snapshots is self._indexed:
            return
        name, api_version, kind = self.binding[:3]
        self._indexed, self._names, self._by_owner = snapshots, set(), {}
        for record in snapshots[name]:
            ref = Ref.of(api_version, kind, record)
            self._names.add((ref.namespace, ref.name))
            if record.get("annotations", {}).get(FEATURE) == name:
                parts = (record[key] for key in _Child._fields[1:-1])
                place = ref.namespace, record["labels"].get(OWNER_LABEL, "")
                self._by_owner.setdefault(place, {})[ref.name] = _Child(ref, *parts)


def _add_step(case: Case, owner: Owner, change: Change) -> None:
    action, desired, seen, operation = change
    if operation is None:
        return
    if action == "delete" and seen:
        case.step().destroy(seen.ref, operation, "NoLongerWanted")
    elif desired and seen and spec_differs(desired.spec, seen):
        # It was either edited, or given defaults by the API server. A dry run tells which.
        case.step(needs_dry_run=True, current_spec=seen.spec).write(operation)
        accepted = accept_as_stored(owner, desired, seen)
        case.reporter = partial(_accept, operation, accepted, case.reporter)
    else:
        case.step().write(operation)


def _accept(
    tried: Operation,
    accepted: Operation,
    earlier: Reporter | None,
    case: Case,
    results: Sequence[Result],
) -> None:
    if earlier:
        earlier(case, results)
    for result in results:
        if result.state == "unchanged" and result.step.writes[0].operation is tried:
            case.write(accepted)
