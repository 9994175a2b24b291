"""The writes that bring one object to what is wanted, and nothing when it is there already."""

from collections.abc import Mapping

from meshhooks.engine import records
from meshhooks.packages.desired import Slot
from meshhooks.packages.model import (
    GENERATION_LABEL,
    GUEST,
    MARK_LABEL,
    NAME_LABEL,
    PACKAGE_API,
    SERVES,
    STORED_AS,
    TAKE_OVER,
    Live,
    Package,
)
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json
from meshhooks.protocol.operations import JsonPatch, PatchItem, patch_item

# An empty value means that the key must be absent.
Texts = Mapping[str, str]


def manifest(slot: Slot, api_version: str, name: str) -> Json:
    package = slot.package
    metadata = {
        "name": name,
        "namespace": package.namespace,
        "labels": {**_labels(package), GENERATION_LABEL: str(package.generation)},
        "annotations": {key: value for key, value in _annotations(slot).items() if value},
        **({"ownerReferences": [_owner(package)]} if package.uid else {}),
    }
    return {"apiVersion": api_version, "kind": slot.kind, "metadata": metadata, "spec": slot.spec}


def spec_differs(slot: Slot, live: Live) -> bool:
    return live.spec != slot.spec and live.annotation(STORED_AS) != records.digest(
        slot.spec, live.spec
    )


def update(slot: Slot, live: Live, *, stored_as_is: bool = False) -> JsonPatch | None:
    """Work out how the live object must change.

    `stored_as_is`: a dry run showed that the server makes the live spec out of the wanted one.
    """
    annotations = _annotations(slot)
    items = []
    if stored_as_is:
        annotations[STORED_AS] = records.digest(slot.spec, live.spec)
    elif spec_differs(slot, live):
        items.append(patch_item("add", ("spec",), slot.spec))
        annotations[STORED_AS] = ""
    return _patch(slot.package, live, items, annotations)


def adopt(package: Package, live: Live) -> JsonPatch | None:
    """Mark a second object for a host as ours, so that it goes once the merged one is seen."""
    return _patch(package, live, [], {})


def release(live: Live) -> JsonPatch:
    others = [owner for owner in live.owners if owner.get("uid") != live.packageUid]
    items = [
        patch_item("add", ("metadata", "ownerReferences"), others),
        *_texts(
            "labels", live.labels, dict.fromkeys((NAME_LABEL, GENERATION_LABEL, MARK_LABEL), "")
        ),
        *_texts(
            "annotations",
            live.annotations,
            dict.fromkeys((SERVES, GUEST, STORED_AS, TAKE_OVER), ""),
        ),
    ]
    return operations.json_patch(live.ref, items)


def _patch(
    package: Package, live: Live, items: list[PatchItem], annotations: Texts
) -> JsonPatch | None:
    labels = _labels(package) if package.uid or not live.marked else {}
    items = items + _texts("annotations", live.annotations, annotations)
    if package.uid and live.packageUid != package.uid:
        items.append(
            patch_item("add", ("metadata", "ownerReferences"), [*live.owners, _owner(package)])
        )
    if not items and not _texts("labels", live.labels, labels):
        return None
    items += _texts("labels", live.labels, {**labels, GENERATION_LABEL: str(package.generation)})
    return operations.json_patch(live.ref, items, generation=live.generation)


def _texts(field: str, present: Texts | None, wanted: Texts) -> list[PatchItem]:
    """Key by key, so that the labels and annotations of others stay."""
    if present is None:
        added = {key: value for key, value in wanted.items() if value}
        return [patch_item("add", ("metadata", field), added)] if added else []
    return [
        patch_item("add" if value else "remove", ("metadata", field, key), value)
        for key, value in wanted.items()
        if present.get(key, "") != value
    ]


def _labels(package: Package) -> dict[str, str]:
    return {NAME_LABEL: package.name, MARK_LABEL: package.uid or "none"}


def _annotations(slot: Slot) -> dict[str, str]:
    return {SERVES: slot.serves, GUEST: "true" if slot.guest else ""}


def _owner(package: Package) -> Json:
    return {"apiVersion": PACKAGE_API, "kind": "Package", "name": package.name, "uid": package.uid}
