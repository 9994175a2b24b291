"""The lines of the patch file. Every update is tied to a UID, so that a namesake is never hit."""

from typing import Any, Final, Literal, NotRequired, TypedDict

from meshhooks.protocol.objects import Json, Ref

CREATE: Final = "CreateIfNotExists"
DELETE: Final = "DeleteInBackground"


class PatchItem(TypedDict):
    """One item of a JSON patch."""

    op: Literal["add", "remove", "test"]
    path: str
    value: NotRequired[Any]


class _Address(TypedDict):
    apiVersion: str
    kind: str
    namespace: str
    name: str


class Create(TypedDict):
    operation: Literal["CreateIfNotExists"]
    object: Json


class MergePatch(_Address):
    operation: Literal["MergePatch"]
    mergePatch: Json
    ignoreMissingObject: bool


class JsonPatch(_Address):
    operation: Literal["JSONPatch"]
    subresource: NotRequired[str]
    jsonPatch: list[PatchItem]
    ignoreMissingObject: bool


class Delete(dict[str, object]):
    """The runtime's delete takes no UID, so `ref` keeps it for the engine's live check."""

    def __init__(self, ref: Ref):
        super().__init__(operation=DELETE, **_address(ref))
        self.ref = ref


Operation = Create | MergePatch | JsonPatch | Delete


def create(manifest: Json) -> Create:
    """Create the object, unless one of its name exists."""
    return {"operation": CREATE, "object": manifest}


def delete(ref: Ref) -> Delete:
    """Delete the object in the background."""
    return Delete(ref)


def json_patch(
    ref: Ref, items: list[PatchItem], subresource: str = "", generation: int | None = None
) -> JsonPatch:
    """Patch the object. With a `generation`, only while the object is still at that one."""
    seen = {"uid": ref.uid, "generation": generation}
    guards = [patch_item("test", ("metadata", key), value) for key, value in seen.items() if value]
    operation: JsonPatch = {
        "operation": "JSONPatch",
        "apiVersion": ref.api_version,
        "kind": ref.kind,
        "namespace": ref.namespace,
        "name": ref.name,
        "jsonPatch": guards + items,
        "ignoreMissingObject": True,
    }
    if subresource:
        operation["subresource"] = subresource
    return operation


def merge_patch(ref: Ref, patch: Json) -> MergePatch:
    """Merge `patch` into the object.

    Use it for labels and annotations, whose maps may not exist.
    """
    if ref.uid:
        patch = {**patch, "metadata": {"uid": ref.uid, **patch.get("metadata", {})}}
    return {
        "operation": "MergePatch",
        **_address(ref),
        "mergePatch": patch,
        "ignoreMissingObject": True,
    }


def patch_item(
    op: Literal["add", "remove", "test"], path: tuple[str, ...], value: Any = None
) -> PatchItem:
    """Make one item of a JSON patch, with the keys of `path` escaped."""
    pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)
    if op == "remove":
        return {"op": op, "path": pointer}
    return {"op": op, "path": pointer, "value": value}


def target(operation: Operation) -> Ref:
    """Name the object that an operation writes, without its UID."""
    line: Json = dict(operation)
    if manifest := line.get("object"):
        meta = manifest["metadata"]
        return Ref(
            manifest["apiVersion"], manifest["kind"], meta.get("namespace", ""), meta["name"]
        )
    return Ref(line["apiVersion"], line["kind"], line.get("namespace", ""), line["name"])


def created(operation: Operation) -> Json | None:
    """Return the manifest that an operation creates, if it is a create."""
    if not isinstance(operation, Delete) and operation["operation"] == CREATE:
        return operation["object"]
    return None


def deleted(operation: Operation) -> Ref | None:
    """Name the object that an operation deletes. One that was read from a patch file has no UID."""
    if isinstance(operation, Delete):
        return operation.ref
    return target(operation) if dict(operation)["operation"] == DELETE else None


def is_known(operation: Operation) -> bool:
    """Say whether the engine can check an operation. The runtime knows further kinds."""
    return isinstance(operation, Delete) or operation["operation"] in (
        CREATE,
        "MergePatch",
        "JSONPatch",
    )


def _address(ref: Ref) -> _Address:
    return {
        "apiVersion": ref.api_version,
        "kind": ref.kind,
        "namespace": ref.namespace,
        "name": ref.name,
    }
