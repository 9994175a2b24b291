"""`meshhooks render`: the objects that Packages generate, as YAML."""

from typing import TYPE_CHECKING

from meshhooks import Command, InputError, Inspection, Json, documents
from meshhooks.packages.model import GATEWAY_API, PACKAGE_API, PAUSED, RELEASE

if TYPE_CHECKING:
    from argparse import Namespace

# Policies take selectors, modes, addresses and waypoints from these.
_SURROUNDINGS = {
    **dict.fromkeys(("Service", "Namespace", "Node", "Pod"), "v1"),
    **dict.fromkeys(("Gateway", "GatewayClass"), GATEWAY_API),
    "EndpointSlice": "discovery.k8s.io/v1",
}


def _run(files: Inspection, _: "Namespace") -> int:
    """As on a cluster with no route and no policy, once nothing more would be written."""
    fresh = list(map(_fresh, files.objects(PACKAGE_API, "Package")))
    if not fresh:
        raise InputError(f"the files hold no Package ({PACKAGE_API})")
    for kind, version in _SURROUNDINGS.items() if files.settings["policies"]["enabled"] else ():
        fresh += files.objects(version, kind)
    objects, findings = files.settle(fresh)
    made = [each for each in objects if each["kind"] not in ("Package", *_SURROUNDINGS)]
    print(documents.as_yaml(*map(_for_gitops, made)), end="")
    for ref, (severity, reason, message) in findings:
        files.say(f"{ref}: {severity} {reason}: {message}", error=True)
    return int(any(finding.severity == "error" for _, finding in findings))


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


COMMAND = Command(
    "print the objects that Packages generate",
    ["render package.yaml --config settings.yaml"],
    _run,
    lambda parser: parser.add_argument("-n", "--namespace", help="of manifests which name none"),
    needs_files=True,
)
