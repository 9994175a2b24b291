"""A source as it would be after some writes, none of which reaches it."""

from collections.abc import Iterator
from copy import copy

from meshhooks.previews import patches, records
from meshhooks.previews.sources import Key, Source, key_of, selects
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Json, Ref, group_of


class Overlay:
    """It lists each selection once, and filters each version of an object once."""

    def __init__(self, under: Source):
        self.title, self.pause_namespaces = under.title, under.pause_namespaces
        self._under = under
        self._written: dict[Key, Json | None] = {}  # None for what is deleted
        self._lists: dict[Binding, dict[Key, Json]] = {}
        self._listed: dict[Key, Json] = {}
        # By the program and the object's `id`, which stays its own as long as it is kept here.
        self._records: dict[tuple[str, int], tuple[Json, list[Json]]] = {}

    def fork(self) -> "Overlay":
        """Return one that starts as this is now, and whose writes this one does not see."""
        forked = copy(self)
        forked._written = dict(self._written)
        return forked

    def find(self, key: Key) -> Json | None:
        """Return an object that has been listed or written."""
        return self._written[key] if key in self._written else self._listed.get(key)

    def known(self) -> list[Json]:
        """Return all such objects."""
        return [each for each in (self._listed | self._written).values() if each]

    def lay(self, manifest: Json, *, counts_edits: bool) -> bool:
        """Apply a manifest, and say whether that changes anything."""
        key = key_of(manifest)
        before = self.find(key)
        if before:
            manifest = patches.applied(before, manifest, counts_edits=counts_edits)
        # An object that stays as it is keeps its records. `==` would take 1 for true.
        self._written[key] = before if repr(manifest) == repr(before) else manifest
        return manifest != before

    def put(self, manifest: Json) -> None:
        """Store an object as it is."""
        self._written[key_of(manifest)] = manifest

    def remove(self, key: Key) -> None:
        """Delete an object."""
        self._written[key] = None

    def is_home(self, namespace: str) -> bool:
        return self._under.is_home(namespace)

    def served(self, api_version: str, kind: str) -> bool | None:
        return self._under.served(api_version, kind)

    def covers(self, binding: Binding) -> bool:
        return self._under.covers(binding) or any(self._written_of(binding))

    def selected(self, binding: Binding) -> Iterator[Json]:
        selection = binding._replace(name="", jq="", reads=None)
        if selection not in self._lists:
            listed = {key_of(each): each for each in self._under.selected(binding)}
            self._lists[selection] = listed
            self._listed.update(listed)
        for key, manifest in self._lists[selection].items():
            if key not in self._written:
                yield manifest
        yield from (each for each in self._written_of(binding) if selects(binding, each))

    def records(self, binding: Binding) -> Iterator[Json]:
        program = binding.program
        for manifest in self.selected(binding):
            key = program, id(manifest)
            if key not in self._records:
                self._records[key] = manifest, list(records.results(binding, [manifest]))
            yield from self._records[key][1]

    def named(self, ref: Ref) -> list[Json]:
        key = Key.of(ref)
        if key in self._written or key in self._listed:
            found = self.find(key)
            return [found] if found else []
        return self._under.named(ref)

    def get(self, ref: Ref) -> Json | None:
        key = Key.of(ref)
        return self._written[key] if key in self._written else self._under.get(ref)

    def _written_of(self, binding: Binding) -> Iterator[Json]:
        group = group_of(binding.api_version)
        for key, manifest in self._written.items():
            if manifest and key.kind == binding.kind and key.group == group:
                yield manifest
