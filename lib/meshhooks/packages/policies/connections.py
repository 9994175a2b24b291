"""A connection that pods may have: what a Package asks for, and what a stored rule allows."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from meshhooks import Json
from meshhooks.packages.model import OF_A_WAYPOINT
from meshhooks.packages.spec import ALL_PODS, ANY, Direction, Labels, may_overlap

# The second is where GKE's metadata server is by the time that a policy sees the packet.
METADATA = ("169.254.169.254/32", "169.254.169.252/32", "fd00:ec2::254/128")
# Istio's CNI makes the kubelet's probes of an ambient pod come from these.
PROBES = ("169.254.7.127/32", "fd16:9254:7127:1337:ffff:ffff:ffff:ffff/128")
TUNNEL_PORT = 15008
TCP = ("TCP",)

Origin = Literal[
    "allow", "expose", "monitor", "dns", "istiod", "probes", "proxy-metrics", "waypoint", "stored"
]


class Peer(NamedTuple):
    """The other end: pods of a namespace or of `ANY`, or else an address range."""

    namespace: str = ""
    labels: Labels = ALL_PODS
    account: str = ""
    cidr: str = ""
    but: tuple[str, ...] = ()  # the ranges that `cidr` leaves out

    def overlaps(self, other: "Peer") -> bool:
        """Say whether one caller could be both."""
        if self.cidr and other.cidr:
            return _contains(self.cidr, other.cidr) or _contains(other.cidr, self.cidr)
        if self.cidr or other.cidr:
            return False
        return (
            (self.namespace == other.namespace or ANY in (self.namespace, other.namespace))
            and (self.account == other.account or "" in (self.account, other.account))
            and may_overlap(self.labels, other.labels)
        )

    def includes(self, other: "Peer") -> bool:
        """Say whether every caller that is `other` is this one too."""
        if self.cidr or other.cidr:
            return bool(self.cidr and other.cidr) and _contains(self.cidr, other.cidr)
        return (
            self.namespace in (ANY, other.namespace)
            and self.account in ("", other.account)
            and self.labels <= other.labels
        )


class Connection(NamedTuple):
    direction: Direction
    peers: tuple[Peer, ...]
    ports: tuple[int, ...] = ()  # none means all
    protocols: tuple[str, ...] = ()  # none means all
    may_tunnel: bool = True  # a peer may be in the mesh, where ambient carries every port on one
    without_identity: bool = False  # a peer may be outside the mesh, though its namespace is named
    excluded: tuple[Peer, ...] = ()  # see `tunnel`
    pods: Labels = ALL_PODS  # the Package's own
    origin: Origin = "stored"
    path: str = ""  # of the entry that it comes from
    written: Json = {}  # noqa: RUF012  # that entry, for the names that UDS Core would give

    @property
    def key(self) -> tuple[object, ...]:
        """Connections with one key make the same rule, whichever pods they are for."""
        return self[:7]

    @property
    def identity(self) -> tuple[object, ...]:
        return self.pods, self.key

    @property
    def is_incoming_tcp(self) -> bool:
        return self.direction == "Ingress" and self.protocols != ("UDP",)

    @property
    def is_of_a_waypoint(self) -> bool:
        """Whether its pods are a waypoint's, which obey no AuthorizationPolicy with a selector."""
        return OF_A_WAYPOINT in self.pods

    def overlaps(self, other: "Connection") -> bool:
        """Say whether some traffic could be both."""
        return (
            self.direction == other.direction
            and may_overlap(self.pods, other.pods)
            and _intersect(self.ports, other.ports)
            and _intersect(self.protocols, other.protocols)
            and any(one.overlaps(another) for one in self.peers for another in other.peers)
        )

    def accounts_in(self, authorized: Iterable["Connection"]) -> list[str]:
        """List the accounts that the mesh's rules ask of a NetworkPolicy's callers, "" for any."""
        return [
            rule.peers[0].account
            for rule in (authorized if self.is_incoming_tcp else ())
            if rule.pods <= self.pods and rule.ports == self.ports
            if rule.peers[0].namespace == self.peers[-1].namespace
        ]

    def has_the_ports_of(self, other: "Connection") -> bool:
        return not self.ports or (bool(other.ports) and set(other.ports) <= set(self.ports))


EVERYONE = (Peer(ANY), Peer(cidr="0.0.0.0/0"), Peer(cidr="::/0"))


def ranges(texts: Iterable[str]) -> list[str]:
    """Turn addresses and ranges into CIDRs as the API server wants them, and drop all else."""
    from ipaddress import ip_network

    found = set()
    for text in texts:
        try:
            found.add(str(ip_network(text, strict=False)))
        except ValueError:  # such as `None`, or an endpoint's DNS name
            continue
    return sorted(found)


def blocks(cidrs: Iterable[str]) -> tuple[Peer, ...]:
    return tuple(Peer(cidr=cidr) for cidr in cidrs)


def anywhere(account: str) -> tuple[Peer, ...]:
    """Describe everything but the cloud's metadata service. Cilium's ranges leave out pods."""
    return (
        Peer(cidr="0.0.0.0/0", but=tuple(each for each in METADATA if "." in each)),
        Peer(cidr="::/0", but=tuple(each for each in METADATA if ":" in each)),
        Peer(ANY, account=account),
    )


def _contains(wide: str, narrow: str) -> bool:
    from ipaddress import ip_network

    outer, inner = ip_network(wide, strict=False), ip_network(narrow, strict=False)
    return inner.network_address in outer and inner.broadcast_address in outer


def _intersect(one: tuple[object, ...], other: tuple[object, ...]) -> bool:
    return not one or not other or not set(one).isdisjoint(other)
