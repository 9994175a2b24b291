"""Where objects come from: files, or a live cluster."""

import os
from collections.abc import Iterable, Iterator
from typing import Protocol

from meshhooks.cli import terminal
from meshhooks.cluster import credentials, live
from meshhooks.cluster.api import Api, ApiError
from meshhooks.errors import InputError
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Json, Ref, dig, group_of

_PAGE_TIMEOUT_SECONDS = 60


class Source(Protocol):
    @property
    def title(self) -> str: ...

    def served(self, api_version: str, kind: str) -> bool | None: ...

    def covers(self, binding: Binding) -> bool:
        """Say whether finding no object of the binding's kind means that none exists."""

    def selected(self, binding: Binding) -> Iterable[Json]:
        """The objects that the binding's selectors let through."""

    def named(self, ref: Ref) -> list[Json]:
        """The objects of this kind and name: in its namespace, or in any if it has none."""

    def get(self, ref: Ref) -> Json | None:
        """Return the one object, or None if it is gone. Files that lack it give an empty one."""


def mismatches(binding: Binding, manifest: Json) -> list[str]:
    """Why the binding does not see an object of its kind. None means that it does."""
    meta = manifest["metadata"]
    labels = meta["labels"] if isinstance(meta.get("labels"), dict) else {}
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
        self._kinds: dict[tuple[str, str], dict[str, dict[str, Json]]] = {}
        for manifest in objects:
            names = self._kinds.setdefault((group_of(manifest["apiVersion"]), manifest["kind"]), {})
            names.setdefault(manifest["metadata"].get("name", ""), {})[
                manifest["metadata"].get("namespace", "")
            ] = manifest

    def served(self, api_version: str, kind: str) -> bool:
        return True

    def covers(self, binding: Binding) -> bool:
        return (group_of(binding.api_version), binding.kind) in self._kinds

    def selected(self, binding: Binding) -> Iterator[Json]:
        for namesakes in self._kinds.get(
            (group_of(binding.api_version), binding.kind), {}
        ).values():
            yield from (
                manifest for manifest in namesakes.values() if not mismatches(binding, manifest)
            )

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


class Cluster:
    """The cluster that kubectl would use."""

    def __init__(self, kubeconfig: str | None, context: str | None):
        default = os.path.expanduser("~/.kube/config")
        named = kubeconfig or os.environ.get("KUBECONFIG")
        paths = named or default
        if not (kubeconfig or context) and self._falls_back_to_pod(paths):
            self.kubeconfig, found = "", credentials.of_service_account()
        elif named or os.path.exists(default):
            self.kubeconfig, found = paths, credentials.of_kubeconfig(paths, context)
        else:
            fix = "name one with --kubeconfig, or give files to read"
            raise InputError(f"there is no kubeconfig: {fix}")
        self.api = Api(found, _PAGE_TIMEOUT_SECONDS)
        self.title = f"cluster {found.context or 'of this pod'} ({found.server})"

    @staticmethod
    def _falls_back_to_pod(paths: str) -> bool:
        """In a pod, kubectl uses the service account when no kubeconfig chooses a cluster."""
        from meshhooks.cluster.kubeconfig import current_context

        return bool(os.environ.get("KUBERNETES_SERVICE_HOST")) and not current_context(paths)

    def served(self, api_version: str, kind: str) -> bool | None:
        return live.served(self.api, api_version, kind)

    def covers(self, binding: Binding) -> bool:
        return True

    def selected(self, binding: Binding) -> Iterator[Json]:
        labels = ",".join(map(str, binding.labels))
        fields = ",".join(f"{field}!={value}" for field, value in binding.excluding)
        for namespace in binding.namespaces or ("",):
            items = self.api.items(
                binding.api_version,
                binding.kind,
                namespace,
                labelSelector=labels,
                fieldSelector=fields,
            )
            yield from terminal.counted(items, f"Reading {binding.kind} objects")

    def get(self, ref: Ref) -> Json | None:
        return self.api.get(ref)

    def named(self, ref: Ref) -> list[Json]:
        try:
            return list(
                self.api.items(
                    ref.api_version,
                    ref.kind,
                    ref.namespace,
                    fieldSelector=f"metadata.name={ref.name}",
                )
            )
        except ApiError as error:
            if error.status == 404:
                return []
            raise
