"""What we ask of the real cluster: live reads, writes and their dry runs, its kinds, our rights."""

import time
from collections.abc import Callable, Sequence

from meshhooks.cluster.api import Api, ApiError
from meshhooks.protocol import operations
from meshhooks.protocol.bindings import Watch
from meshhooks.protocol.objects import Json, Ref, dig, group_of
from meshhooks.protocol.operations import Delete, Operation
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
        return send(self.api, operation, dry_run=True, seconds=seconds)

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


def send(
    api: Api, operation: Operation, *, dry_run: bool = False, seconds: float | None = None
) -> Json | None:
    """Return what the server stored, or None if the operation rests on an outdated view."""
    ref = operations.target(operation)
    query = {"dryRun": "All"} if dry_run else {}
    body: object
    if isinstance(operation, Delete) or operations.deleted(operation):
        method, path, media = "DELETE", api.path(ref), "json"
        # Once a delete has a body, the server ignores the options in its URL.
        body, query = {"propagationPolicy": "Background", "dryRun": list(query.values())}, {}
    elif operation["operation"] == operations.CREATE:
        method, path, media = "POST", api.path(ref._replace(name="")), "json"
        body = operation["object"]
    elif operation["operation"] == "MergePatch":
        path = api.path(ref, str(operation.get("subresource", "")))
        method, media, body = "PATCH", "merge-patch+json", operation["mergePatch"]
    else:
        path = api.path(ref, operation.get("subresource", ""))
        method, media, body = "PATCH", "json-patch+json", operation["jsonPatch"]
    try:
        return api.request(method, path, body, media, seconds=seconds, **query)
    except ApiError as error:
        if _outdated(operation, error):
            return None
        raise


def _outdated(operation: Operation, error: ApiError) -> bool:
    if operation["operation"] == operations.CREATE:
        return error.status == 409
    failed_test = "jsonPatch" in operation and "the server rejected our request" in str(error)
    causes = error.details.get("causes", ())
    other_uid = any(cause.get("field") == "metadata.uid" for cause in causes)
    return error.status in (404, 409) or (error.status == 422 and (failed_test or other_uid))
