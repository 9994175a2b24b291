"""Which parts of a Package's match the API server would drop, under an installed CRD."""

from collections.abc import Iterator

from meshhooks import Advice, Inspection, Json, Ref, dig
from meshhooks.packages.model import PACKAGE_API

CRD = Ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "packages.uds.dev")

_ITEM = "[]"
_ENTRY = ("spec", "network", "expose", _ITEM)
_MATCHES = ((*_ENTRY, "match", _ITEM), (*_ENTRY, "advancedHTTP", "match", _ITEM))
_FIELDS = ("headers", "withoutHeaders")
_PRUNED = (
    "The Package CRD drops {fields} from a match, so such a rule takes more requests than it "
    "should. Upgrade the chart with crds.install=true, or run `kubectl apply --server-side "
    "--force-conflicts -f deploy/chart/files/crd.json`; never delete the CRD. "
    "Then apply those Packages again."
)


def check(cluster: Inspection) -> Iterator[Advice]:
    if crd := cluster.get(CRD):
        if fields := " and ".join(f"`{field}`" for field in pruned_from_match(crd)):
            yield "note", _PRUNED.format(fields=fields)
        else:
            yield "ok", "The Package CRD keeps the header conditions of a match."


def pruned_from_match(crd: Json) -> list[str]:
    """List the header conditions that this CRD drops from a match, in either of its places."""
    schemas = [
        dig(version, "schema", "openAPIV3Schema") or {}
        for version in crd["spec"]["versions"]
        if f"{crd['spec']['group']}/{version['name']}" == PACKAGE_API
    ]
    return [
        field
        for field in _FIELDS
        if not all(_keeps(schema, (*match, field)) for schema in schemas for match in _MATCHES)
    ]


def _keeps(schema: Json, path: tuple[str, ...]) -> bool:
    keeps_unknown = False
    for key in path:
        keeps_unknown |= bool(schema.get("x-kubernetes-preserve-unknown-fields"))
        if key == _ITEM:
            child = schema.get("items")  # the items of a list inherit its word on unknown fields
        else:
            child = dig(schema, "properties", key) or schema.get("additionalProperties")
        if not isinstance(child, dict):
            return keeps_unknown
        if key != _ITEM:
            keeps_unknown = False
        schema = child
    return True
