"""The real cluster, as the engine asks it: live reads, dry runs, stops, and which kinds it has."""

import time
from collections.abc import Sequence

from meshhooks.cluster import writes
from meshhooks.cluster.api import Api, ApiError
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.operations import Operation
from meshhooks.protocol.stops import Attempt, Stop


class LiveCluster:
    """The `engine.preflight.Cluster` that an API server answers."""

    def __init__(self, api: Api):
        self.api = api

    def get(self, ref: Ref) -> Json | None:
        return self.api.get(ref)

    def dry_run(self, operation: Operation, seconds: float) -> Json | None:
        if not writes.can_send(operation):
            return {}
        return writes.send(self.api, operation, dry_run=True, seconds=seconds)

    def stop(
        self, pod: Ref, live: Json, stops: Sequence[Stop], deadline: float
    ) -> tuple[Attempt, ...]:
        from meshhooks.cluster.stopping import stop_all

        return stop_all(self.api, pod, live, stops, deadline)


def served(api: Api, api_version: str, kind: str, patience: float = 0) -> bool | None:
    """Say whether the cluster has a kind, or None if it would not say."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return api.plural(api_version, kind) is not None
        except ApiError:
            if time.monotonic() >= deadline:
                return None
            time.sleep(0.5)
