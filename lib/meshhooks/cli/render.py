"""`meshhooks render`: the objects that Packages generate, as YAML."""

from datetime import datetime

from meshhooks import packages
from meshhooks.cli.terminal import say
from meshhooks.cli.yaml_text import as_yaml
from meshhooks.engine import clock, settings
from meshhooks.errors import InputError
from meshhooks.packages.model import PAUSED, RELEASE
from meshhooks.previews import preview
from meshhooks.previews.simulation import MAX_RUNS, Simulation, holding, writes_of
from meshhooks.protocol.objects import Json

# Policies take selectors, modes and addresses from these.
_SURROUNDINGS = ("Service", "Namespace", "Node", "EndpointSlice", "Pod")


def run(objects: list[Json], given: Json, now: datetime) -> int:
    """As on a cluster with no route and no policy, once nothing more would be written."""
    fresh = [
        _fresh(each)
        for each in objects
        if each["kind"] == "Package" and each["apiVersion"].startswith("uds.dev/")
    ]
    if not fresh:
        raise InputError("the files hold no Package (uds.dev/v1alpha1)")
    if settings.section(given, "packages")["policies"]["enabled"]:
        fresh += [each for each in objects if each["kind"] in _SURROUNDINGS]

    cluster = Simulation(clock.stamp(now), holding(fresh))
    runs = cluster.until_quiet(lambda: preview.of([packages.HOOK], cluster.world, given, now)[0])
    if writes_of(runs[-1]):
        raise InputError(
            f"the objects are not all there after {MAX_RUNS} runs, so none is printed: "
            "nest fewer selectors within each other"
        )
    made = [each for each in cluster.objects() if each["kind"] not in ("Package", *_SURROUNDINGS)]
    print(as_yaml(*map(_for_gitops, made)), end="")
    seen = runs[-1]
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
    kept = ("name", "namespace", "labels", "ownerReferences")
    meta = {key: value for key, value in manifest["metadata"].items() if key in kept}
    meta["labels"] = {
        key: value for key, value in meta["labels"].items() if not key.startswith("meshhooks.dev/")
    }
    return {**manifest, "metadata": meta}
