"""Operations sent straight to the API server: as dry runs for the hooks, and in earnest for `apply`."""

from meshhooks.cluster.api import Api, ApiError
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json


def send(api: Api, operation: Json, *, dry_run: bool = False) -> Json | None:
    """Returns what the server stored, or None if the operation rests on a view that is out of date."""
    ref = operations.target(operation)
    query = {"dryRun": "All"} if dry_run else {}
    try:
        if operation["operation"] == operations.CREATE:
            return api.request("POST", api.path(ref._replace(name="")), operation["object"], **query)
        path = api.path(ref, operation.get("subresource", ""))
        if operation["operation"] == operations.DELETE:
            # Once a delete has a body, the server ignores the options in its URL.
            options = {"propagationPolicy": "Background", "dryRun": list(query.values())}
            return api.request("DELETE", path, options)
        if "mergePatch" in operation:
            return api.request("PATCH", path, operation["mergePatch"], "merge-patch+json", **query)
        return api.request("PATCH", path, operation["jsonPatch"], "json-patch+json", **query)
    except ApiError as error:
        if _outdated(operation, error):
            return None
        raise


def _outdated(operation: Json, error: ApiError) -> bool:
    if operation["operation"] == operations.CREATE:
        return error.status == 409
    failed_test = "jsonPatch" in operation and "the server rejected our request" in str(error)
    other_uid = any(cause.get("field") == "metadata.uid" for cause in error.details.get("causes", ()))
    return error.status in (404, 409) or (error.status == 422 and (failed_test or other_uid))
