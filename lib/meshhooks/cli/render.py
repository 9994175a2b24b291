"""`meshhooks render`: the objects that Packages generate, as YAML."""

from datetime import datetime

from meshhooks import packages
from meshhooks.cli.terminal import say
from meshhooks.cli.yaml_text import as_yaml
from meshhooks.engine import settings
from meshhooks.errors import InputError
from meshhooks.packages.model import PAUSED, RELEASE
from meshhooks.previews import preview
from meshhooks.previews.sources import Files
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref

# Policies take selectors, modes and addresses from these.
_SURROUNDINGS = ("Service", "Namespace", "Node", "EndpointSlice")


def run(objects: list[Json], given: Json, now: datetime) -> int:
    """As on a cluster with no route and no policy, once nothing more would be written."""
    fresh = [
        _fresh(each)
        for each in objects
        if each["kind"] == "Package" and each["apiVersion"].startswith("uds.dev/")
    ]
    if not fresh:
        raise InputError("the files hold no Package (uds.dev/v1alpha1)")
    in_stages = settings.section(given, "packages")["policies"]["enabled"]
    if in_stages:
        fresh += [each for each in objects if each["kind"] in _SURROUNDINGS]

    made: dict[Ref, Json] = {}
    while True:
        [seen] = preview.of([packages.HOOK], Files([*fresh, *made.values()]), given, now)
        before = list(made)
        for write in (write for case in seen.cases for write in case.writes if not write.event):
            if manifest := operations.created(write.operation):
                made[write.target] = manifest
            elif doomed := operations.deleted(write.operation):
                del made[doomed]
        if not in_stages or list(made) == before:
            break
    print(as_yaml(*map(_for_gitops, made.values())), end="")
    for case in seen.cases:
        for finding in case.findings:
            say(
                f"{case.subject}: {finding.severity} {finding.reason}: {finding.message}",
                error=True,
            )
    return int(preview.has_error([seen]))


def _fresh(package: Json) -> Json:
    meta = dict(package["metadata"])
    if isinstance(meta.get("annotations"), dict):
        meta["annotations"] = {
            key: value for key, value in meta["annotations"].items() if key not in (PAUSED, RELEASE)
        }
    return {**package, "metadata": meta, "status": {}}


def _for_gitops(manifest: Json) -> Json:
    """Without the marks by which the hook knows its own."""
    meta = {key: value for key, value in manifest["metadata"].items() if key != "annotations"}
    meta["labels"] = {
        key: value for key, value in meta["labels"].items() if not key.startswith("meshhooks.dev/")
    }
    return {**manifest, "metadata": meta}
