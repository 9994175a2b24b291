"""Where objects come from: files, or anything else that can list them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from meshhooks.engine import pause
from meshhooks.previews import records
from meshhooks.protocol import selectors
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Json, Ref, dig, group_of


class Key(NamedTuple):
    """What two manifests share if they are of one object."""

    group: str
    kind: str
    namespace: str
    name: str

    @classmethod
    def of(cls, ref: Ref) -> "Key":
        return cls(group_of(ref.api_version), ref.kind, ref.namespace, ref.name)

    def __str__(self) -> str:
        return str(Ref("", self.kind, self.namespace, self.name))


def key_of(manifest: Json) -> Key:
    meta = manifest["metadata"]
    group = group_of(manifest["apiVersion"])
    return Key(group, manifest["kind"], meta.get("namespace", ""), meta.get("name", ""))


class Source(Protocol):
    title: str
    pause_namespaces: tuple[str, ...]  # where a pause switch counts; none means anywhere

    def is_home(self, namespace: str) -> bool:
        """Say whether a namespace is a release's, so that a pause there binds all the others."""

    def served(self, api_version: str, kind: str) -> bool | None: ...

    def covers(self, binding: Binding) -> bool:
        """Say whether finding no object of the binding's kind means that none exists."""

    def selected(self, binding: Binding) -> Iterable[Json]:
        """The objects that the binding's selectors let through."""

    def records(self, binding: Binding) -> Iterable[Json]:
        """What the binding's filter makes of those."""

    def named(self, ref: Ref) -> list[Json]:
        """The objects of this kind and name: in its namespace, or in any if it has none."""

    def get(self, ref: Ref) -> Json | None:
        """Return the one object, or None if it is gone. Files that lack it give an empty one."""


def selects(binding: Binding, manifest: Json) -> bool:
    """Say whether a binding sees an object of its kind."""
    meta = manifest["metadata"]
    if binding.namespaces and meta.get("namespace") not in binding.namespaces:
        return False
    if binding.labels and not selectors.matches(binding.labels, _labels(meta)):
        return False
    return not any(dig(manifest, *field.split(".")) == value for field, value in binding.excluding)


def _labels(meta: Json) -> Json:
    return meta["labels"] if isinstance(meta.get("labels"), dict) else {}


def mismatches(binding: Binding, manifest: Json) -> list[str]:
    """Why the binding does not see an object of its kind. None means that it does."""
    meta = manifest["metadata"]
    labels = _labels(meta)
    found = [
        f"its labels do not match `{need}`" for need in binding.labels if not need.holds(labels)
    ]
    found += [
        f"its {field} is {value}"
        for field, value in binding.excluding
        if dig(manifest, *field.split(".")) == value
    ]
    if binding.namespaces and meta.get("namespace") not in binding.namespaces:
        found.append(f"it is not in the namespace {' or '.join(binding.namespaces)}")
    return found


class Files:
    """Objects from files, where every kind counts as installed.

    Of two objects with one name, the later counts, as with `kubectl apply`.
    """

    def __init__(self, objects: Iterable[Json], title: str = "files"):
        self.title = title
        self.pause_namespaces: tuple[str, ...] = ()
        self._kinds: dict[tuple[str, str], dict[str, dict[str, Json]]] = {}
        for manifest in objects:
            group, kind, namespace, name = key_of(manifest)
            self._kinds.setdefault((group, kind), {}).setdefault(name, {})[namespace] = manifest

    def is_home(self, namespace: str) -> bool:
        deployments = self._kinds.get(("apps", "Deployment"), {}).values()
        here = (each[namespace] for each in deployments if namespace in each)
        names = (dig(each, "metadata", "labels", "app.kubernetes.io/name") for each in here)
        return namespace == pause.usual_home() or "meshhooks" in names

    def served(self, api_version: str, kind: str) -> bool:
        return True

    def covers(self, binding: Binding) -> bool:
        return (group_of(binding.api_version), binding.kind) in self._kinds

    def selected(self, binding: Binding) -> Iterator[Json]:
        names = self._kinds.get((group_of(binding.api_version), binding.kind), {})
        for namesakes in names.values():
            for manifest in namesakes.values():
                if selects(binding, manifest):
                    yield manifest

    def records(self, binding: Binding) -> Iterator[Json]:
        return records.results(binding, self.selected(binding))

    def named(self, ref: Ref) -> list[Json]:
        namesakes = self._kinds.get((group_of(ref.api_version), ref.kind), {}).get(ref.name, {})
        if ref.namespace and "" not in namesakes:
            return [namesakes[ref.namespace]] if ref.namespace in namesakes else []
        return list(namesakes.values())

    def get(self, ref: Ref) -> Json | None:
        fitting = (
            each for each in self.named(ref) if dig(each, "metadata", "uid") in (None, ref.uid)
        )
        return next(fitting, {})
