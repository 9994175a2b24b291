"""What egress needs to see, beside the kinds that routes and policies watch."""

from collections.abc import Iterator

from meshhooks import Binding, filters, selectors
from meshhooks.packages import ownership
from meshhooks.packages.model import EGRESS_LABEL, VIRTUAL_SERVICE
from meshhooks.packages.settings import EgressSettings

DESTINATION_RULE, GATEWAY = "DestinationRule", "Gateway"
SNAPSHOTS = {DESTINATION_RULE: "egress-destinationrules", GATEWAY: "egress-gateways"}
NODES = Binding(
    "egress-nodes",
    "v1",
    "Node",
    filters.read(__file__, "node.jq"),
    skippable=True,
    unknown_in_files=True,
)


def bindings(settings: EgressSettings) -> Iterator[Binding]:
    like = ownership.binding(VIRTUAL_SERVICE, is_on=bool(settings.get("gateway")))
    ours = (selectors.Requirement(EGRESS_LABEL, "Exists"),)
    for kind, name in SNAPSHOTS.items():
        yield like._replace(name=name, kind=kind, labels=ours, skippable=True, bookkeeping=True)
    if settings.get("gateway") or settings.get("waypoint"):
        yield NODES
