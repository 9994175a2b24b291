"""What an object becomes when it is patched or applied again, worked out with no API server."""

import json
from contextlib import suppress
from typing import Any

import jsonpatch

from meshhooks.protocol.objects import Json, dig
from meshhooks.protocol.operations import Operation

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class RefusedError(Exception):
    """The API server would refuse this patch."""


def patched(manifest: Json, operation: Operation) -> Json:
    """Return a copy of the object with an operation's patch applied."""
    line: Json = dict(operation)
    if "jsonPatch" not in line:
        uid = dig(line["mergePatch"], "metadata", "uid")
        if uid not in (None, dig(manifest, "metadata", "uid")):
            raise RefusedError("the patch is for another UID")
        return dict(merged(manifest, line["mergePatch"]))
    try:
        return dict(jsonpatch.apply_patch(manifest, line["jsonPatch"]))
    except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException) as error:
        raise RefusedError(str(error)) from None


def applied(stored: Json, manifest: Json, *, counts_edits: bool) -> Json:
    """Return the object once this manifest has replaced the one that it was made from.

    As with `kubectl apply`, the status stays, and so do the labels and annotations of others.
    With `counts_edits`, another spec is a new generation.
    """
    meta, last = dict(stored["metadata"]), _last_applied(stored)
    for field in ("labels", "annotations"):
        ours = _map(last, field)
        others = {key: value for key, value in _map(stored, field).items() if key not in ours}
        if pairs := others | _map(manifest, field):
            meta[field] = pairs
        else:
            meta.pop(field, None)
    is_edited = counts_edits and manifest.get("spec") != stored.get("spec")
    if is_edited and isinstance(meta.get("generation"), int):
        meta["generation"] += 1
    status = {"status": stored["status"]} if "status" in stored else {}
    return {**manifest, **status, "metadata": meta}


def _last_applied(stored: Json) -> Any:
    if "uid" not in stored["metadata"]:  # it is a manifest itself
        return stored
    with suppress(ValueError, TypeError):
        return json.loads(_map(stored, "annotations").get(LAST_APPLIED, "{}"))
    return {}


def _map(manifest: Any, field: str) -> Json:
    pairs = dig(manifest, "metadata", field)
    return pairs if isinstance(pairs, dict) else {}


def merged(value: Any, patch: Any) -> Any:
    """Apply a merge patch (RFC 7386), which `jsonpatch` does not cover."""
    if not isinstance(patch, dict):
        return patch
    result = dict(value) if isinstance(value, dict) else {}
    for key, change in patch.items():
        if change is None:
            result.pop(key, None)
        else:
            result[key] = merged(result.get(key), change)
    return result
