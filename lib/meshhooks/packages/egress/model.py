"""The ways out, and the shared objects, each of which notes whom it serves."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from meshhooks import children, records
from meshhooks.packages.cluster import Cluster
from meshhooks.packages.egress.watch import SNAPSHOTS
from meshhooks.packages.model import ASKED_BY, EGRESS_LABEL, ISTIO_API, Child, Package
from meshhooks.packages.policies.connections import TUNNEL_PORT
from meshhooks.packages.policies.waypoints import Waypoint
from meshhooks.packages.settings import Settings
from meshhooks.packages.spec import Labels, labels_of

WAYPOINT, GATEWAY = "waypoint", "gateway"
WAY_OF = {"ambient": WAYPOINT, "sidecar": GATEWAY}


class Way(NamedTuple):
    """A proxy that the administrator runs."""

    kind: str  # its key in the settings
    namespace: str
    name: str
    pods: Labels
    port: int = TUNNEL_PORT
    target_port: int = TUNNEL_PORT

    def __str__(self) -> str:
        return f"the egress {self.kind} {self.namespace}/{self.name}"


class Grant(NamedTuple):
    """Some pods of a Package may call one port of a host."""

    namespace: str = ""
    package: str = ""
    port: int = 0
    protocol: str = ""
    account: str = ""  # empty for any
    selector: str = ""  # such as `app=web,tier=front`

    @property
    def owner(self) -> str:
        return f"{self.namespace}/{self.package}"

    @property
    def pods(self) -> Labels:
        pairs = (each.partition("=") for each in self.selector.split(",") if each)
        return frozenset((key, value) for key, _, value in pairs)


Stored = dict[Way, dict[str, list[Child]]]  # by host; the proxy's own policies have none


def owner_of(package: Package) -> str:
    """Go by the name, so that a Package that is restored keeps its hosts."""
    return f"{package.namespace}/{package.name}"


def ways(settings: Settings) -> list[Way]:
    found = []
    if waypoint := settings["egress"].get("waypoint"):
        place = waypoint["namespace"], waypoint["name"]
        found.append(Way(WAYPOINT, *place, Waypoint(*place).peer.labels))
    if gateway := settings["egress"].get("gateway"):
        place, port = (gateway["namespace"], gateway["name"]), gateway.get("port", 443)
        pods = labels_of(gateway.get("podLabels", {"app": gateway["name"]}))
        found.append(Way(GATEWAY, *place, pods, port, gateway.get("targetPort", port)))
    return found


def stored(cluster: Cluster, in_use: Sequence[Way]) -> tuple[Stored, list[Child]]:
    """Sort the objects that have our mark. Also give those that are beside no way out."""
    marked = list(cluster.of_egress)
    for kind, name in SNAPSHOTS.items():
        version = cluster.snapshots.api_version(name, ISTIO_API)
        every = (Child(version, kind, **record) for record in cluster.snapshots.get(name))
        marked += (each for each in every if each.is_of_egress)
    by_place = {(way.kind, way.namespace): way for way in in_use}
    found: Stored = {way: {} for way in in_use}
    strays = []
    for child in marked:
        if way := by_place.get((child.label(EGRESS_LABEL), child.namespace)):
            found[way].setdefault(child.annotation(children.KEY), []).append(child)
        else:
            strays.append(child)
    return found, strays


def grants_in(child: Child | None) -> frozenset[Grant]:
    return _parsed(child.annotation(ASKED_BY)) if child else frozenset()


def as_text(grants: Iterable[Grant]) -> str:
    listed = sorted(grants)
    return json.dumps({"grants": listed}, separators=(",", ":")) if listed else ""


@lru_cache(maxsize=4096)
def _parsed(text: str) -> frozenset[Grant]:
    listed = records.loads(text).get("grants")
    shape = list(map(type, Grant()))
    return frozenset(
        Grant(*each)
        for each in (listed if isinstance(listed, list) else ())
        if isinstance(each, list) and list(map(type, each)) == shape
    )
