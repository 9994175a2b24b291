"""The real cluster, as the engine asks it: live reads, dry runs, stops, its kinds, our rights."""

import time
from collections.abc import Callable, Sequence

from meshhooks.cluster import writes
from meshhooks.cluster.api import Api, ApiError
from meshhooks.protocol.bindings import Watch
from meshhooks.protocol.objects import Json, Ref, dig, group_of
from meshhooks.protocol.operations import Operation
from meshhooks.protocol.stops import Attempt, Stop

_REVIEWS = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"


class LiveCluster:
    """The `engine.preflight.Cluster` that an API server answers."""

    def __init__(self, api: Api):
        self.api = api

    def get(self, ref: Ref) -> Json | None:
        return self.api.get(ref)

    def prepare(self, ref: Ref) -> None:
        self.api.plural(ref.api_version, ref.kind)
        self.api.connect()

    def dry_run(self, operation: Operation, seconds: float) -> Json | None:
        return writes.send(self.api, operation, dry_run=True, seconds=seconds)

    def stop(
        self, pod: Ref, live: Json, stops: Sequence[Stop], deadline: float
    ) -> tuple[Attempt, ...]:
        from meshhooks.cluster.stopping import stop_all

        return stop_all(self.api, pod, live, stops, deadline)


def served(api: Api, api_version: str, kind: str, patience: float = 0) -> bool | None:
    """Say whether the cluster has a kind, or None if it would not say."""
    return _patiently(lambda: api.plural(api_version, kind) is not None, patience)


def may_watch(api: Api, watch: Watch, patience: float = 0) -> bool | None:
    """Say whether we may both list and watch a kind, or None if the cluster would not say."""

    def ask() -> bool:
        plural = api.plural(watch.api_version, watch.kind)
        if plural is None:
            return False
        what = {"group": group_of(watch.api_version), "resource": plural}
        return all(
            allowed(api, {**what, "verb": verb, "namespace": namespace})
            for namespace in watch.namespaces or ("",)
            for verb in ("list", "watch")
        )

    return _patiently(ask, patience)


def may_delete(api: Api, watch: Watch) -> bool | None:
    """Say whether we may delete a kind everywhere, or None if the cluster would not say."""

    def ask() -> bool:
        plural = api.plural(watch.api_version, watch.kind)
        return allowed(
            api, {"group": group_of(watch.api_version), "resource": plural, "verb": "delete"}
        )

    return _patiently(ask, patience=0)


def allowed(api: Api, attributes: Json) -> bool:
    """Ask whether we have one right. Every account may ask this, and nothing is stored."""
    review = api.request("POST", _REVIEWS, {"spec": {"resourceAttributes": attributes}})
    return bool(dig(review, "status", "allowed"))


def mebibytes(quantity: str) -> int:
    """Read an amount of memory, such as `1Gi`."""
    from kubernetes.utils import parse_quantity

    return round(float(parse_quantity(quantity)) / 2**20)


def _patiently(ask: Callable[[], bool], patience: float) -> bool | None:
    deadline = time.monotonic() + patience
    while True:
        try:
            return ask()
        except ApiError:
            if time.monotonic() >= deadline:
                return None
            time.sleep(0.5)
