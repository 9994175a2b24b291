"""The lines of the patch file. Every update is tied to a UID, so that a namesake is never hit."""

from typing import Any

from meshhooks.protocol.objects import Json, Ref

CREATE, DELETE = "CreateIfNotExists", "DeleteInBackground"


def create(manifest: Json) -> Json:
    return {"operation": CREATE, "object": manifest}


def delete(ref: Ref) -> Json:
    """The runtime offers no precondition here: `Case.destroy` checks the UID live."""
    return {"operation": DELETE, **_address(ref)}


def json_patch(ref: Ref, steps: list[Json], subresource: str = "", generation: int | None = None) -> Json:
    """With a `generation`, it applies only while the object is still at that one."""
    seen = {"uid": ref.uid, "generation": generation}
    guards = [step("test", ("metadata", key), value) for key, value in seen.items() if value]
    where = {"subresource": subresource} if subresource else {}
    patch = {"jsonPatch": guards + steps, "ignoreMissingObject": True}
    return {"operation": "JSONPatch", **_address(ref), **where, **patch}


def merge_patch(ref: Ref, patch: Json) -> Json:
    """For labels and annotations, whose maps may not exist yet. A UID that differs is refused."""
    if ref.uid:
        patch = {**patch, "metadata": {"uid": ref.uid, **patch.get("metadata", {})}}
    return {"operation": "MergePatch", **_address(ref), "mergePatch": patch, "ignoreMissingObject": True}


def step(op: str, path: tuple[str, ...], value: Any = None) -> Json:
    pointer = "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in path)
    return {"op": op, "path": pointer} if op == "remove" else {"op": op, "path": pointer, "value": value}


def target(operation: Json) -> Ref:
    """The object that an operation writes, without its UID."""
    if manifest := operation.get("object"):
        meta = manifest["metadata"]
        return Ref(manifest["apiVersion"], manifest["kind"], meta.get("namespace", ""), meta["name"])
    return Ref(operation["apiVersion"], operation["kind"], operation.get("namespace", ""), operation["name"])


def _address(ref: Ref) -> Json:
    return {"apiVersion": ref.api_version, "kind": ref.kind, "namespace": ref.namespace, "name": ref.name}
