"""`meshhooks render`: the objects that Packages generate, as YAML."""

from datetime import datetime

from meshhooks import packages
from meshhooks.cli import display, preview
from meshhooks.cli.sources import Files
from meshhooks.cli.terminal import say
from meshhooks.errors import InputError
from meshhooks.packages.model import PAUSED, RELEASE
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json


def run(objects: list[Json], given: Json, now: datetime) -> int:
    """As on an empty cluster: whatever else the files hold plays no part."""
    fresh = [
        _fresh(each)
        for each in objects
        if each["kind"] == "Package" and each["apiVersion"].startswith("uds.dev/")
    ]
    if not fresh:
        raise InputError("the files hold no Package (uds.dev/v1alpha1)")
    [seen] = preview.of([packages.HOOK], Files(fresh), given, now)
    writes = [write for case in seen.cases for write in case.writes if not write.event]
    created = filter(None, (operations.created(write.operation) for write in writes))
    print(display.as_yaml(*map(_for_gitops, created)), end="")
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
