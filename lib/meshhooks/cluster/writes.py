"""Operations sent straight to the API server: as dry runs for the hooks, and really for `apply`."""

from meshhooks.cluster.api import Api, ApiError
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json
from meshhooks.protocol.operations import Delete, Operation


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
