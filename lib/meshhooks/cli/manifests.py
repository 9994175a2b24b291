"""Kubernetes objects out of files and folders, as kubectl prints them and as people write them."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from meshhooks.cli import slips, terminal
from meshhooks.documents import reader
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json

_ENDINGS = (".yaml", ".yml", ".json", ".jsonl", ".ndjson")
CLUSTER_SCOPED = ("Namespace", "Node", "MutatingWebhookConfiguration")


class _NotAnObjectError(Exception):
    pass


def read(paths: Sequence[str], namespace: str) -> list[Json]:
    """`namespace` goes to the manifests that have none."""
    objects: list[Json] = []
    empty = True
    for path in paths:
        for file in _files(path):
            for value, line in reader.parse(reader.read(file), file):
                empty = False
                try:
                    objects += [
                        _placed(manifest, namespace, file) for manifest in _unpacked(value, {})
                    ]
                except _NotAnObjectError as error:
                    problem = f"{'standard input' if file == '-' else file}: line {line}: {error}"
                    # A folder often holds settings or a chart's values too.
                    if file == path or (
                        isinstance(value, dict) and "kind" in value and "metadata" in value
                    ):
                        raise InputError(problem) from None
                    terminal.warn(f"skipped {problem}")
    if empty:
        raise InputError(
            f"{', '.join(paths)}: line 1: there is nothing in it; check the command that made it"
        )
    return objects


def _files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    found = []
    for folder, children, names in os.walk(path):
        children[:] = [child for child in children if not child.startswith(".")]
        found += [
            os.path.join(folder, n)
            for n in names
            if n.lower().endswith(_ENDINGS) and not n.startswith(".")
        ]
    return sorted(found)


def _unpacked(value: Any, inherited: Json) -> Iterator[Json]:
    if isinstance(value, list):
        for item in value:
            yield from _unpacked(item, inherited) if item is not None else ()
        return
    if not isinstance(value, dict):
        hint = "use `kubectl get -o yaml`, not its table"
        raise _NotAnObjectError(
            f"expected a Kubernetes object, but found {str(value)[:40]!r}; {hint}"
        )
    manifest = inherited | value
    kind, api_version = manifest.get("kind"), manifest.get("apiVersion")
    if (
        "items" in manifest
        and "spec" not in manifest
        and (kind is None or str(kind).endswith("List"))
    ):
        # The API server's own lists, such as a PodList, leave the kind out of their items.
        typed = (
            {"apiVersion": api_version, "kind": str(kind).removesuffix("List")}
            if kind not in (None, "List")
            else {}
        )
        yield from _unpacked(manifest["items"] or [], typed)
    elif not (kind and api_version and isinstance(kind, str) and isinstance(api_version, str)):
        raise _NotAnObjectError(
            "an object in the document that starts here needs `apiVersion` and `kind`"
        )
    else:
        yield manifest


def _placed(manifest: Json, namespace: str, file: str) -> Json:
    meta = manifest.get("metadata") or {}
    if not isinstance(meta, dict) or not all(
        isinstance(meta.get(key) or "", str) for key in ("name", "namespace")
    ):
        raise _NotAnObjectError(
            f"the metadata of a {manifest['kind']} needs a name and a namespace that are text"
        )
    if slip := slips.find(manifest):
        raise _NotAnObjectError(slip)
    meta = {key: value for key, value in meta.items() if value is not None}
    if (
        not meta.get("namespace")
        and manifest["kind"] not in CLUSTER_SCOPED
        and "resourceVersion" not in meta
    ):
        meta["namespace"] = namespace
    for field in ("labels", "annotations"):
        for key, value in meta[field].items() if isinstance(meta.get(field), dict) else ():
            if isinstance(value, bool | int | float):
                where = f"{manifest['kind']} {meta.get('name')}"
                terminal.warn(
                    f"{file}: {where}: {key} is ignored, and kubectl would refuse it; "
                    "put its value in quotes"
                )
    return {**manifest, "metadata": meta}
