"""The pods that a verdict is about, and the kinds of verdict."""

from collections.abc import Mapping
from typing import NamedTuple

from meshhooks import Cause, Effects, Json, Ref, records
from meshhooks.proxies.model import MANAGED_LABEL, Pod

TUNNEL_LABEL = "networking.istio.io/tunnel"  # the injector sets it on a sidecar that has HBONE
ISTIO_PORTS = {15008, 15010, 15012, 15014, 15017, 15020, 15021, 15090}
NAME_LABEL = "kubernetes.io/metadata.name"
_VERSIONS = {
    "ConfigMap": "v1",
    "NetworkPolicy": "networking.k8s.io/v1",
    "HTTPRoute": "gateway.networking.k8s.io/v1",
    **dict.fromkeys(("WasmPlugin", "TrafficExtension"), "extensions.istio.io/v1alpha1"),
    **dict.fromkeys(
        ("AuthorizationPolicy", "RequestAuthentication", "PeerAuthentication"),
        "security.istio.io/v1",
    ),
}


class Move(Effects):
    """The gravest comes first. `--fail-on` takes in each that is, or may be, as grave."""

    opens = "opens", "red", "closes", "changes"
    unknown = "unknown", "red", "opens", "closes", "changes"
    closes = "closes", "red", "changes"
    changes = "changes", "yellow"
    nothing = "nothing found", "green"


HOLDING = (Move.opens, Move.unknown, Move.closes)


def cause(
    kind: Move, source: Ref, field: str, message: str, fix: str, content: object = ""
) -> Cause:
    """Its key follows `content`, so that accepting a rule does not accept its next version."""
    key = records.digest(kind.name, str(source), field, content)
    return Cause(kind, source, field, message, fix, key)


def ref_of(kind: str, record: Json) -> Ref:
    return Ref.of(_VERSIONS.get(kind, "networking.istio.io/v1"), kind, record)


class Member(NamedTuple):
    """The pods of one workload that are alike."""

    owner: Ref
    pod: Pod
    labels: Mapping[str, str]  # its own and its namespace's, as `of_namespace` writes those

    @property
    def namespace(self) -> str:
        return self.pod.namespace

    @property
    def has_a_sidecar(self) -> bool:
        return self.pod.injected and self.pod.image is not None and not self.pod.is_gateway

    @property
    def lacks_hbone(self) -> bool:
        """Such a sidecar opens tunnels, but takes none: ztunnel calls it with no mTLS."""
        return self.has_a_sidecar and TUNNEL_LABEL not in self.labels

    @property
    def takes_tunnels(self) -> bool:
        is_waypoint = self.labels.get(MANAGED_LABEL) == "istio.io-mesh-controller"
        return self.pod.enrolled or is_waypoint or (self.has_a_sidecar and not self.lacks_hbone)

    @property
    def opens_tunnels(self) -> bool:
        return self.pod.enrolled or self.has_a_sidecar or self.pod.is_gateway


def of_namespace(key: str) -> str:
    """Write a namespace's label so that it can stand among a pod's, which have no colon."""
    return f"namespace:{key}"


def with_namespace(labels: Mapping[str, str], name: str, its: Mapping[str, str]) -> dict[str, str]:
    return {**labels, **{of_namespace(k): v for k, v in {**its, NAME_LABEL: name}.items()}}
