"""A live cluster, as a source of objects."""

import os
from collections.abc import Iterator
from functools import cached_property

from meshhooks.cli import releases
from meshhooks.cli.output import terminal
from meshhooks.cluster import connect, credentials, live
from meshhooks.cluster.api import Api, ApiError
from meshhooks.engine import pause
from meshhooks.errors import InputError
from meshhooks.previews import records
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Json, Ref

_PAGE_TIMEOUT_SECONDS = 60


class Cluster:
    """The cluster that kubectl would use."""

    def __init__(self, kubeconfig: str | None, context: str | None):
        default = os.path.expanduser("~/.kube/config")
        named = kubeconfig or os.environ.get("KUBECONFIG")
        paths = named or default
        if not (kubeconfig or context) and self._falls_back_to_pod(paths):
            self.kubeconfig, found = "", credentials.of_service_account()
        elif named or os.path.exists(default):
            self.kubeconfig, found = paths, connect.of_kubeconfig(paths, context)
        else:
            fix = "name one with --kubeconfig, or give files to read"
            raise InputError(f"there is no kubeconfig: {fix}")
        self.pause_namespaces: tuple[str, ...] = ()
        self.api = Api(found, _PAGE_TIMEOUT_SECONDS)
        self.title = f"cluster {found.context or 'of this pod'} ({found.server})"

    @staticmethod
    def _falls_back_to_pod(paths: str) -> bool:
        """In a pod, kubectl uses the service account when no kubeconfig chooses a cluster."""
        from meshhooks.cluster.kubeconfig import current_context

        return bool(os.environ.get("KUBERNETES_SERVICE_HOST")) and not current_context(paths)

    def is_home(self, namespace: str) -> bool:
        return namespace in (pause.usual_home(), *self.pause_namespaces) or namespace in self._homes

    @cached_property
    def _homes(self) -> set[str]:
        return releases.homes(self.api)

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

    def records(self, binding: Binding) -> Iterator[Json]:
        return records.results(binding, self.selected(binding))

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
