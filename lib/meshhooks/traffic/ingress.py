"""The objects that bring requests into a cluster, read with no trust in their shape."""

from collections import defaultdict
from collections.abc import Iterable

from meshhooks.protocol.objects import Json, Ref, group_of
from meshhooks.traffic.fields import text

ISTIO, GATEWAY_API = "networking.istio.io", "gateway.networking.k8s.io"
# By group and kind, with the versions to try.
KINDS = {
    (ISTIO, "Gateway"): ("v1", "v1beta1"),
    (ISTIO, "VirtualService"): ("v1", "v1beta1"),
    (ISTIO, "EnvoyFilter"): ("v1alpha3",),
    ("extensions.istio.io", "WasmPlugin"): ("v1alpha1",),
    (GATEWAY_API, "Gateway"): ("v1", "v1beta1"),
    (GATEWAY_API, "ListenerSet"): ("v1",),
    (GATEWAY_API, "HTTPRoute"): ("v1", "v1beta1"),
    (GATEWAY_API, "GRPCRoute"): ("v1",),
    (GATEWAY_API, "TLSRoute"): ("v1",),
    (GATEWAY_API, "ReferenceGrant"): ("v1", "v1beta1"),
    ("apps", "Deployment"): ("v1",),
    ("apps", "DaemonSet"): ("v1",),
    ("", "Service"): ("v1",),
    ("", "Namespace"): ("v1",),
}


class Ingress:
    """`is_cluster` says that an object which is not here does not exist, unless it is `unread`."""

    def __init__(
        self,
        objects: Iterable[Json],
        *,
        is_cluster: bool = False,
        unread: Iterable[tuple[str, str]] = (),
    ):
        self.is_cluster, self.unread = is_cluster, sorted(unread)
        self._kinds: dict[tuple[str, str], dict[tuple[str, str], Json]] = defaultdict(dict)
        for each in sorted(objects, key=age):
            ref = ref_of(each)
            self._kinds[group_of(ref.api_version), ref.kind][ref.namespace, ref.name] = each

    def all(self, group: str, kind: str) -> Iterable[Json]:
        """The oldest comes first."""
        return self._kinds[group, kind].values()

    def get(self, group: str, kind: str, namespace: str, name: str) -> Json | None:
        return self._kinds[group, kind].get((namespace, name))

    def has_all(self, group: str, kind: str) -> bool:
        return self.is_cluster and (group, kind) not in self.unread


def ref_of(manifest: Json) -> Ref:
    place = text(manifest, "metadata", "namespace"), text(manifest, "metadata", "name")
    return Ref(text(manifest, "apiVersion"), text(manifest, "kind"), *place)


def created(manifest: Json) -> str:
    return text(manifest, "metadata", "creationTimestamp")


def age(manifest: Json) -> tuple[str, str, str]:
    """Istio's order. What has not been applied yet is the newest."""
    ref = ref_of(manifest)
    return created(manifest) or "~", ref.name, ref.namespace


def covers(wide: str, host: str) -> bool:
    """Say whether a host, which may be a wildcard, takes in all of another."""
    return wide == host or (wide.startswith("*") and host.endswith(wide[1:]))


def specificity(host: str) -> tuple[bool, int]:
    return not host.startswith("*"), len(host)
