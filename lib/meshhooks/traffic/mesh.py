"""A cluster's objects, indexed so that no question reads another namespace's."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from meshhooks.protocol import selectors
from meshhooks.protocol.objects import Json, dig, group_of
from meshhooks.protocol.selectors import Selector
from meshhooks.traffic import fields, workloads
from meshhooks.traffic.workloads import Workload

NETWORK, AUTHORIZATION, PEER = "NetworkPolicy", "AuthorizationPolicy", "PeerAuthentication"
GATEWAY = "Gateway"
KINDS = {
    "Namespace": "v1",
    "Pod": "v1",
    "Service": "v1",
    NETWORK: "networking.k8s.io/v1",
    AUTHORIZATION: "security.istio.io/v1",
    PEER: "security.istio.io/v1",
    GATEWAY: "gateway.networking.k8s.io/v1",
    "GatewayClass": "gateway.networking.k8s.io/v1",
    **workloads.KINDS,
}
NAME_LABEL = "kubernetes.io/metadata.name"


class Config(NamedTuple):
    """What matters here of Istio's MeshConfig."""

    root_namespace: str = "istio-system"
    trust_domain: str = "cluster.local"
    aliases: tuple[str, ...] = ()


class Selecting(NamedTuple):
    """A policy, a Service or a Gateway."""

    kind: str
    namespace: str
    name: str
    metadata: Json
    spec: Json
    selector: Selector

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}"


class Mesh:
    """`unread` names the kinds that could not be read, with `ConfigMap` for the MeshConfig."""

    def __init__(
        self,
        objects: Iterable[Json],
        config: Config | None = None,
        unread: Iterable[str] = (),
        replaced: Collection[tuple[str, str, str]] = (),
    ):
        self.config, self.unread = config or Config(), frozenset(unread)
        kinds: dict[str, list[Json]] = defaultdict(list)
        for each in objects:
            if group_of(each["apiVersion"]) == group_of(KINDS.get(each["kind"], "?/")):
                kinds[each["kind"]].append(each)
        self.namespaces: dict[str, dict[str, str]] = {}
        for meta in (each["metadata"] for each in kinds["Namespace"]):
            name = meta.get("name", "")
            self.namespaces[name] = fields.labels(meta, "labels") | {NAME_LABEL: name}
        self.workloads: dict[str, list[Workload]] = {}  # by namespace
        for one in workloads.read(kinds, self.namespaces, replaced):
            self.workloads.setdefault(one.namespace, []).append(one)
        self.specs: dict[str, dict[tuple[str, str], object]] = defaultdict(dict)  # by namespace
        self.services: dict[tuple[str, str], Selecting] = {}
        # By kind, namespace, and one label that the selector demands.
        self._index: dict[tuple[str, str, object], list[Selecting]] = defaultdict(list)
        self._selecting: dict[tuple[str, Workload], list[Selecting]] = {}
        # The AuthorizationPolicies that name a target, by its namespace, kind and name.
        self.targeting: dict[tuple[str, str, str], list[Selecting]] = {}
        self.gateways: dict[tuple[str, str], Selecting] = {}
        self.classes = {  # the labels of each GatewayClass
            fields.text(each, "metadata", "name"): fields.labels(each, "metadata", "labels")
            for each in kinds["GatewayClass"]
        }
        self.not_ready = {  # the stored Gateways that have no address
            (fields.text(each, "metadata", "namespace"), fields.text(each, "metadata", "name"))
            for each in kinds[GATEWAY]
            if "status" in each and not dig(each, "status", "addresses")
        }
        self.waypoint_pods = {
            (each.namespace, each.labels.get(workloads.GATEWAY_NAME, "")): each
            for here in self.workloads.values()
            for each in here
            if each.is_waypoint
        }
        for kind in ("Service", NETWORK, AUTHORIZATION, PEER, GATEWAY):
            for each in kinds[kind]:
                self._add(kind, each["metadata"], fields.mapping(each, "spec"))

    def selecting(self, kind: str, pods: Workload) -> list[Selecting]:
        """List the objects of a kind that select some pods, Istio's root namespace included."""
        if (kind, pods) not in self._selecting:
            root = [self.config.root_namespace] if kind in (AUTHORIZATION, PEER) else []
            self._selecting[kind, pods] = [
                each
                for namespace in dict.fromkeys([pods.namespace, *root])
                for label in (*pods.labels.items(), None)
                for each in self._index.get((kind, namespace, label), ())
                if selectors.matches(each.selector, pods.labels)
            ]
        return self._selecting[kind, pods]

    def behind(self, service: Selecting) -> list[Workload]:
        here = self.workloads.get(service.namespace, ())
        return [each for each in here if service in self.selecting("Service", each)]

    def labels_of(self, namespace: str) -> Mapping[str, str]:
        """Of a namespace that was not seen, only the name is known."""
        return self.namespaces.get(namespace) or ({NAME_LABEL: namespace} if namespace else {})

    def _add(self, kind: str, meta: Json, spec: Json) -> None:
        written = dig(spec, "podSelector" if kind == NETWORK else "selector")
        selector = fields.selector({"matchLabels": written} if kind == "Service" else written)
        one = Selecting(kind, meta.get("namespace", ""), meta.get("name", ""), meta, spec, selector)
        marks = fields.labels(meta, "labels") | fields.labels(meta, "annotations")
        istios = {key: value for key, value in marks.items() if key.startswith("istio.io/")}
        self.specs[one.namespace][kind, one.name] = spec, istios
        for target in targets(one) if kind == AUTHORIZATION else ():
            self.targeting.setdefault((one.namespace, *target), []).append(one)
        if kind == GATEWAY:
            self.gateways[one.namespace, one.name] = one
        if kind == "Service":
            self.services[one.namespace, one.name] = one
        if selector or kind != "Service":
            exact = (r for r in selector if r.operator == "In" and len(r.values) == 1)
            label = next(((each.key, each.values[0]) for each in exact), None)
            self._index[kind, one.namespace, label].append(one)


def targets(policy: Selecting) -> list[tuple[str, str]]:
    """List the kinds and names that a policy binds in place of pods."""
    listed = *fields.items(policy.spec, "targetRefs"), policy.spec.get("targetRef")
    return [(fields.text(each, "kind"), fields.text(each, "name")) for each in listed if each]


def target_ports(service: Selecting, pods: Workload) -> dict[int, int]:
    """Map a Service's TCP ports to those of some pods."""
    found = {}
    for each in fields.items(service.spec, "ports"):
        port, target = dig(each, "port"), dig(each, "targetPort") or dig(each, "port")
        number = pods.named_ports.get((target, "TCP")) if isinstance(target, str) else target
        is_tcp = dig(each, "protocol") in (None, "TCP")
        if is_tcp and isinstance(port, int) and isinstance(number, int):
            found[port] = number
    return found
