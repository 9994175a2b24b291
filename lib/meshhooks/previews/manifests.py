"""Kubernetes objects out of files and folders, as kubectl prints them and as people write them."""

import os
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import PurePath
from typing import Any, NamedTuple

from meshhooks.documents import reader
from meshhooks.documents.model import Document
from meshhooks.errors import InputError
from meshhooks.previews import typos
from meshhooks.previews.rendering import CHART, MARKERS, Folder, marker_in
from meshhooks.previews.sources import Key, key_of
from meshhooks.protocol.objects import Json, dig

CLUSTER_SCOPED = ("Namespace", "Node", "MutatingWebhookConfiguration")

_ENDINGS = (".yaml", ".yml", ".json", ".jsonl", ".ndjson")
_ENTRY = re.compile(r"\b(spec(?:\.\w+)+)\[(\d+)\]")


class Origin(NamedTuple):
    """Where an object was read."""

    file: str
    document: Document
    manifest: Json  # as the document has it

    def line(self, message: str = "") -> int:
        """Give the line of the entry that a message names, or else that of the object."""
        own = self.document.item_lines.get(id(self.manifest), self.document.line)
        if named := _ENTRY.search(message):
            entries, index = dig(self.manifest, *named[1].split(".")), int(named[2])
            if isinstance(entries, list) and index < len(entries):
                return self.document.item_lines.get(id(entries[index]), own)
        return own


class Notice(NamedTuple):
    """A warning about the input."""

    message: str
    file: str = ""


class Manifests(NamedTuple):
    objects: list[Json]
    origins: dict[Key, Origin]
    notices: list[Notice]


class _NotAnObjectError(Exception):
    pass


def read(paths: Sequence[str], namespace: str, exclude: Sequence[str] = ()) -> Manifests:
    """Read files and folders. `namespace` goes to the manifests that have none."""
    collector = _Collector(namespace)
    named = set(paths)
    files = dict.fromkeys(file for path in paths for file in _files(path, exclude))
    folders = [Folder(file) for file in files if os.path.basename(file) in MARKERS]
    parts = [part for folder in folders for part in folder.parts()[1:]]
    included = {os.path.realpath(part.path) for part in parts}
    used = {os.path.realpath(file) for each in (*folders, *parts) for file in each.files()}
    inside = tuple(os.path.join(os.path.abspath(folder.path), "") for folder in folders)
    for file in files:
        if os.path.basename(file) in MARKERS or os.path.realpath(file) in used:
            continue
        if file not in named and os.path.abspath(file).startswith(inside):
            collector.skip(file, "it is in a Kustomize folder, and no kustomization names it")
            continue
        for document in collector.documents(file, is_named=file in named):
            collector.add(file, document, is_named=file in named)
    for folder in folders:
        if os.path.realpath(folder.path) in included:
            continue
        if folder.is_a_part:
            collector.skip(folder.marker, "it is a part for others to include, and none here does")
        else:
            collector.add_rendered(folder, exclude)
    if collector.is_empty:
        skipped = "".join(f"; {notice.message}" for notice in collector.found.notices[:1])
        cause = f"there is nothing in it; check the command that made it{skipped}"
        raise InputError(f"{', '.join(paths)}: line 1: {cause}")
    collector.warn_of_repeats()
    return collector.found


class _Collector:
    def __init__(self, namespace: str):
        self.namespace = namespace
        self.found = Manifests([], {}, [])
        self.is_empty = True
        self._repeats: dict[tuple[str, str], list[Key]] = {}
        self._rendered: dict[Key, tuple[str, Json]] = {}

    def skip(self, file: str, why: str) -> None:
        self.found.notices.append(Notice(f"skipped {file}: {why}", file))

    def add_rendered(self, folder: Folder, exclude: Sequence[str]) -> None:
        self.is_empty = False
        if folder.is_chart:
            message = f"{folder.path} is judged with its default values, in {self.namespace}"
            self.found.notices.append(Notice(message, folder.marker))
        for value, file, written in folder.render(self.namespace):
            # To exclude a base is not to take its objects out of an overlay.
            if not os.path.relpath(file, folder.path).startswith("..") and _is_excluded(
                file, exclude
            ):
                continue
            start = len(self.found.objects)
            self.add(file, written._replace(value=value), is_named=False)
            for manifest in self.found.objects[start:]:
                key = key_of(manifest)
                self.found.origins[key] = Origin(file, written, written.value or {})
                other, earlier = self._rendered.setdefault(key, (folder.path, manifest))
                if other != folder.path and earlier != manifest and typos.is_read(key.kind):
                    raise InputError(
                        f"{other} and {folder.path} each give another {key}, so they are not for "
                        "one cluster; name one of them, or leave the others out with --exclude"
                    )

    def documents(self, file: str, *, is_named: bool) -> list[Document]:
        """Parse a file. In a folder, a broken one that no hook would read is only a warning."""
        data = reader.read(file)
        try:
            documents = reader.parse(data, file)
        except InputError as error:
            if is_named:
                raise
            if kind := typos.watched_kind_in(data.decode(errors="ignore").replace("\0", "")):
                hint = f"It holds a {kind}, so mend it, or leave it out with --exclude"
                raise InputError(f"{error}. {hint}") from None
            self.found.notices.append(Notice(f"skipped {error}", file))
            return []
        if not data.strip():  # as a failed export leaves it
            self.skip(shown(file), "it is empty")
        return documents

    def add(self, file: str, document: Document, *, is_named: bool) -> None:
        self.is_empty = False
        value = document.value
        try:
            unpacked = [(raw, self._placed(whole, file)) for raw, whole in _unpacked(value, {})]
        except _NotAnObjectError as error:
            problem = f"{shown(file)}: line {document.line}: {error}"
            # A folder often holds settings or a chart's values too.
            is_object = isinstance(value, dict) and "kind" in value and "metadata" in value
            # Zarf's and UDS's own files have a kind and metadata, and no API version.
            if is_named or (
                is_object and ("apiVersion" in value or typos.is_read(str(value["kind"])))
            ):
                raise InputError(problem) from None
            self.found.notices.append(Notice(f"skipped {problem}", file))
            return
        for raw, manifest in unpacked:
            key = key_of(manifest)
            earlier = self.found.origins.get(key)
            if earlier and earlier.file != file and key.name:
                self._repeats.setdefault((earlier.file, file), []).append(key)
            self.found.objects.append(manifest)
            self.found.origins[key] = Origin(file, document, raw)

    def warn_of_repeats(self) -> None:
        for (earlier, later), (first, *others) in self._repeats.items():
            more = f" and {len(others):,} more" if others else ""
            message = (
                f"{shown(earlier)} and {shown(later)} both hold {first}{more}, and the later "
                "counts. To lay a change over a dump, give the dump as --base."
            )
            self.found.notices.append(Notice(message, later))

    def _placed(self, manifest: Json, file: str) -> Json:
        kind, meta = manifest["kind"], manifest.get("metadata") or {}
        if not isinstance(meta, dict) or not all(
            isinstance(meta.get(key) or "", str) for key in ("name", "namespace")
        ):
            raise _NotAnObjectError(
                f"the metadata of a {kind} needs a name and a namespace that are text"
            )
        if typo := typos.refusal(manifest):
            raise _NotAnObjectError(typo)
        meta = {key: value for key, value in meta.items() if value is not None}
        is_stored = "resourceVersion" in meta
        if not meta.get("namespace") and kind not in CLUSTER_SCOPED and not is_stored:
            meta["namespace"] = self.namespace
        for key in typos.unquoted_keys(meta):
            message = (
                f"{shown(file)}: {kind} {meta.get('name')}: {key} is ignored, and kubectl would "
                "refuse it; put its value in quotes"
            )
            self.found.notices.append(Notice(message, file))
        if meant := typos.meant_api_version(manifest):
            message = (
                f"{shown(file)}: {kind} {meta.get('name')} is ignored, since its apiVersion is "
                f"{manifest['apiVersion']}; did you mean {meant}?"
            )
            self.found.notices.append(Notice(message, file))
        return {**manifest, "metadata": meta}


def shown(file: str) -> str:
    """Name a file in a message."""
    return "standard input" if file == "-" else file


def _files(path: str, exclude: Sequence[str]) -> list[str]:
    """List the files to read. Its Chart.yaml stands for a whole chart."""
    found = [] if os.path.isdir(path) else [path]
    for folder, children, names in os.walk(path):
        children[:] = [child for child in children if not child.startswith(".")]
        files = [
            os.path.join(folder, name)
            for name in names
            if name.lower().endswith(_ENDINGS) and not name.startswith(".") and name not in MARKERS
        ]
        marker = marker_in(folder)
        is_chart = os.path.basename(marker) == CHART
        if marker and (is_chart or _is_excluded(marker, exclude)):
            children[:], files = [], []
        if marker and not (is_chart and _is_excluded(os.path.join(folder, "templates"), exclude)):
            files.append(marker)
        found += files
    return sorted(file for file in found if not _is_excluded(file, exclude))


def _is_excluded(file: str, exclude: Sequence[str]) -> bool:
    return any(_matches(file, each) for each in exclude)


def _matches(file: str, pattern: str) -> bool:
    """A pattern may stand for a file or a folder, at any depth."""
    path, wanted = f"/{PurePath(file).as_posix()}/", PurePath(pattern).as_posix().lstrip("/")
    return fnmatchcase(path, f"*/{wanted.removeprefix('**/')}/*")


def _unpacked(value: Any, inherited: Json) -> Iterator[tuple[Json, Json]]:
    """Yield each object as it is written, and with what it inherits from its list."""
    if isinstance(value, list):
        for item in value:
            if item is not None:
                yield from _unpacked(item, inherited)
        return
    if not isinstance(value, dict):
        hint = "use `kubectl get -o yaml`, not its table"
        raise _NotAnObjectError(
            f"expected a Kubernetes object, but found {str(value)[:40]!r}; {hint}"
        )
    manifest = inherited | value
    kind, api_version = manifest.get("kind"), manifest.get("apiVersion")
    may_be_a_list = str(kind).endswith("List") or not dig(manifest, "metadata", "name")
    if may_be_a_list and "items" in manifest and "spec" not in manifest:
        # The API server's own lists, such as a PodList, leave the kind out of their items.
        typed = {"apiVersion": api_version, "kind": str(kind).removesuffix("List")}
        is_typed = kind != "List" and str(kind).endswith("List")
        yield from _unpacked(manifest["items"] or [], typed if is_typed else {})
    elif not (kind and api_version and isinstance(kind, str) and isinstance(api_version, str)):
        raise _NotAnObjectError(
            "an object in the document that starts here needs `apiVersion` and `kind`"
        )
    else:
        yield value, manifest
