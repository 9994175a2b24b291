"""The other end of a connection, as each of the two layers writes it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from meshhooks.provisional import Json

NAMESPACE_LABEL = "kubernetes.io/metadata.name"
ANY = "*"
METADATA = ("169.254.169.254/32", "fd00:ec2::254/128")
TUNNEL = {"protocol": "TCP", "port": 15008}
# Istio's CNI makes the kubelet's probes of an ambient pod come from these.
PROBES = ("169.254.7.127/32", "fd16:9254:7127:1337:ffff:ffff:ffff:ffff/128")


class Remote(NamedTuple):
    peers: list[Json]  # for a NetworkPolicy; never empty, since that would mean everyone
    source: Json  # for an AuthorizationPolicy; empty where it cannot tell callers apart
    may_tunnel: bool  # it may be in the mesh, where ambient carries every port on one


def pods(namespace: str, labels: Mapping[str, str] | None, source: Json) -> Remote:
    """Describe pods of one namespace, of `ANY`, or with "" of the policy's own."""
    peer: Json = {}
    if namespace:
        peer["namespaceSelector"] = selector(
            {} if namespace == ANY else {NAMESPACE_LABEL: namespace}
        )
    if labels or not namespace:
        peer["podSelector"] = selector(labels)
    return Remote([peer], source, may_tunnel=True)


def blocks(cidrs: Iterable[str], *, may_tunnel: bool = False) -> Remote:
    """Describe address ranges, of which there must be at least one."""
    listed = list(cidrs)
    peers = [{"ipBlock": {"cidr": cidr}} for cidr in listed]
    return Remote(peers, {"ipBlocks": listed}, may_tunnel)


def anywhere(source: Json) -> Remote:
    """Describe everything but the cloud's metadata service. Cilium's ranges leave out pods."""
    peers: list[Json] = [
        {"ipBlock": {"cidr": everything, "except": [metadata]}}
        for everything, metadata in zip(("0.0.0.0/0", "::/0"), METADATA, strict=True)
    ]
    return Remote([*peers, {"namespaceSelector": {}}], source, may_tunnel=True)


def selector(labels: Mapping[str, str] | None) -> Json:
    """Write a label selector as the API server stores it."""
    return {"matchLabels": labels} if labels else {}


def account(trust_domain: str, namespace: str, name: str) -> Json:
    """Give the source for one service account. Istio allows a star only at either end."""
    prefix = ANY if namespace == ANY else f"{trust_domain}/ns/{namespace}"
    return {"principals": [f"{prefix}/sa/{name}"]}
