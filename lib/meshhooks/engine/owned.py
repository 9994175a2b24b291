"""The short way for a hook to keep objects that its subjects own."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from meshhooks.engine import children
from meshhooks.engine.children import FEATURE, STORED_AS, Change, Desired, Owner
from meshhooks.engine.decision import Reporter, Result
from meshhooks.engine.plan import Case
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.operations import Operation

OWNER_LABEL = "meshhooks.dev/owner-uid"

_FILTER = f"""identity + if meta | .labels | obj | has("{OWNER_LABEL}") then {{
  generation: generation,
  labels: (meta | .labels | texts | only(["{OWNER_LABEL}"])),
  annotations: (meta | .annotations | texts | only(["{FEATURE}", "{STORED_AS}"])),
  owners: owners,
  spec: spec
}} else {{}} end"""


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

    def __init__(self, name: str, api_version: str, kind: str):
        writes = ("create", "patch", "delete")
        self.binding = Binding(name, api_version, kind, _FILTER, optional=True, writes=writes)
        self._indexed: Snapshots | None = None
        self._names: set[tuple[str, str]] = set()
        self._by_owner: dict[tuple[str, str], dict[str, _Child]] = {}

    def keep(self, case: Case, snapshots: Snapshots, specs: Mapping[str, Json]) -> None:
        """Give the subject exactly these children, by name. Others' objects are never touched."""
        name, api_version, kind = self.binding[:3]
        if name not in snapshots:
            case.find("warning", "ChildKindMissing", f"The cluster has no {kind} kind.")
            return
        self._index(snapshots)
        subject = case.subject
        own = self._by_owner.get((subject.namespace, subject.uid), {})
        desired = []
        for child, spec in specs.items():
            if child not in own and (subject.namespace, child) in self._names:
                message = f"{kind} {subject.namespace}/{child} is another's. Rename or delete it."
                case.find("error", "NameTaken", message)
            else:
                wanted = Desired(api_version, kind, child, spec, {FEATURE: name})
                desired.append((wanted, own.get(child)))
        unwanted = [seen for child, seen in own.items() if child not in specs]
        owner = Owner(subject, {OWNER_LABEL: subject.uid}, {})
        for change in children.diff(owner, desired, unwanted):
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
    action, _, desired, seen, operation = change
    if operation is None:
        return
    if action == "delete" and seen:
        case.step().destroy(seen.ref, operation, "NoLongerWanted")
    elif desired and seen and children.spec_differs(desired.spec, seen):
        # It was either edited, or given defaults by the API server. A dry run tells which.
        case.step(needs_dry_run=True, current_spec=seen.spec).write(operation)
        accepted = children.accept_as_stored(owner, desired, seen)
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
