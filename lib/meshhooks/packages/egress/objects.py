"""The objects of one host, and the policies of a proxy."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from meshhooks import Json, records
from meshhooks.packages.egress import watch
from meshhooks.packages.egress.model import WAYPOINT, Grant, Way
from meshhooks.packages.model import (
    AUTHORIZATION_POLICY,
    EGRESS_PREFIX,
    NETWORK_POLICY,
    SERVICE_ENTRY,
    VIRTUAL_SERVICE,
)
from meshhooks.packages.policies.connections import METADATA, TCP, Connection, Peer, ranges
from meshhooks.packages.policies.surroundings import Surroundings
from meshhooks.packages.settings import Settings

# The clouds' services for a node. All but the last two are link-local.
_OF_CLOUDS = ("169.254.0.0/16", *METADATA, "100.100.100.200/32", "168.63.129.16/32")
NOT_PUBLIC = (
    *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "172.16.0.0/12"),
    *("192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/3"),
)
_USE_WAYPOINT = "istio.io/use-waypoint"

Grants = Sequence[Grant]  # sorted


class Part(NamedTuple):
    kind: str
    name: str
    spec: Callable[[Grants], Json]
    labels: dict[str, str] = {}  # noqa: RUF012
    port: int = 0  # if it is for only one


def alias(host: str, namespace: str, cluster_domain: str) -> str:
    """Give the name that the pods of one namespace look up first, when they look up a host.

    ztunnel ignores `exportTo`. The host's own name would take it from every ambient pod, on every
    port.
    """
    return f"{host}.{namespace}.svc.{cluster_domain}"


def of_proxy(way: Way, around: Surroundings) -> list[Part]:
    """One policy admits nobody, and the other lets the proxy call only what is outside."""
    deny: Json = {"action": "ALLOW", "selector": {"matchLabels": dict(sorted(way.pods))}}
    if way.kind == WAYPOINT:
        deny = around.layers.waypoint.deny([way.name])
    layer = around.layers.network
    istiod = (each for each in around.by_mode["sidecar"] if each.origin == "istiod")
    outside = Connection("Egress", tuple(_outside(around)), (), TCP)
    calls = around.dns, *istiod, *([outside] if outside.peers else ())  # no peer would mean all
    shut = layer.spec(way.pods, [], None) | {"policyTypes": ["Egress"]}
    outwards = layer.with_rules(shut, [layer.rule(each, way.namespace) for each in calls])
    name = EGRESS_PREFIX + way.kind
    return [
        Part(AUTHORIZATION_POLICY, name, lambda _: deny),
        Part(NETWORK_POLICY, name, lambda _: outwards),
    ]


def _outside(around: Surroundings) -> Iterator[Peer]:
    from ipaddress import IPv4Network, IPv6Network, ip_network

    settings, nodes = (
        around.cluster.settings["egress"],
        around.cluster.snapshots.get(watch.NODES.name),
    )
    known = [each for node in nodes for each in node["ranges"]]
    known += [*(around.api_servers or ()), *around.settings["nodeCIDRs"]]
    inside = [*_OF_CLOUDS, *settings["clusterCIDRs"], *known]
    blocks = dict.fromkeys(ranges(settings["extraCIDRs"]), inside)
    for cidr, left_out in {"0.0.0.0/0": [*inside, *NOT_PUBLIC], **blocks}.items():
        block = ip_network(cidr)
        overlapping = filter(block.overlaps, map(ip_network, ranges(left_out)))
        widest: list[IPv4Network | IPv6Network] = []
        for each in sorted(overlapping, key=lambda each: (int(each[0]), each.prefixlen)):
            if not widest or not each.overlaps(widest[-1]):
                widest.append(each)
        if all(each.prefixlen > block.prefixlen for each in widest):
            yield Peer(cidr=cidr, but=tuple(map(str, widest)))


class Objects:
    """Those of one host on one way."""

    def __init__(self, way: Way, host: str, settings: Settings):
        self._way, self._host, self._settings = way, host, settings
        self._digest = records.digest(way.kind, host, length=20)
        self.name = f"{EGRESS_PREFIX}{host.replace('.', '-')[:20]}-{self._digest}"

    def parts(self, ports: Iterable[int]) -> list[Part]:
        """The policy comes first, and last the object that makes callers take this way."""
        policy = Part(AUTHORIZATION_POLICY, self.name, self._policy)
        if self._way.kind == WAYPOINT:
            labels = {_USE_WAYPOINT: self._way.name}
            return [policy, Part(SERVICE_ENTRY, self.name, self._at_waypoint, labels)]
        # With no address of its own, it is nothing to ztunnel.
        labels = {_USE_WAYPOINT: "none", "networking.istio.io/enable-autoallocate-ip": "false"}
        return [
            policy,
            Part(SERVICE_ENTRY, self.name, self._for_sidecars, labels),
            Part(watch.GATEWAY, self.name, self._servers),
            *(
                Part(VIRTUAL_SERVICE, f"{self.name}-{n}", partial(self._onwards, n), port=n)
                for n in sorted(ports)
            ),
            Part(watch.DESTINATION_RULE, self.name, self._subsets),
            Part(VIRTUAL_SERVICE, self.name, self._to_gateway),
        ]

    def _policy(self, grants: Grants) -> Json:
        spec: Json = {"action": "ALLOW"}
        if self._way.kind == WAYPOINT:
            target = {"group": "networking.istio.io", "kind": SERVICE_ENTRY, "name": self.name}
            spec["targetRefs"] = [target]
        else:
            spec["selector"] = {"matchLabels": dict(sorted(self._way.pods))}
        for port in _protocols(grants):
            rule: Json = {"from": self._callers([each for each in grants if each.port == port])}
            if self._way.kind == WAYPOINT:
                rule["to"] = [{"operation": {"ports": [str(port)]}}]
            else:
                rule["when"] = [{"key": "connection.sni", "values": [self._sni(port)]}]
            spec.setdefault("rules", []).append(rule)
        return spec

    def _callers(self, grants: Grants) -> list[Json]:
        domain = self._settings["policies"]["trustDomain"]
        sources = {
            "namespaces": {each.namespace for each in grants if not each.account},
            "principals": {
                f"{domain}/ns/{g.namespace}/sa/{g.account}" for g in grants if g.account
            },
        }
        return [{"source": {key: sorted(names)}} for key, names in sources.items() if names]

    def _at_waypoint(self, grants: Grants) -> Json:
        domain = self._settings["clusterDomain"]
        hosts = [alias(self._host, namespace, domain) for namespace in _namespaces(grants)]
        return _service_entry(hosts, grants, ["."]) | {"endpoints": [{"address": self._host}]}

    def _for_sidecars(self, grants: Grants) -> Json:
        return _service_entry([self._host], grants, [".", *self._audience(grants)])

    def _servers(self, grants: Grants) -> Json:
        servers = [
            {
                "port": {
                    "name": f"tls-{self._key(n)}",
                    "number": self._way.port,
                    "protocol": "TLS",
                },
                "hosts": [f"./{self._sni(n)}"],
                "tls": {"mode": "ISTIO_MUTUAL"},
            }
            for n in _protocols(grants)
        ]
        return {"selector": dict(sorted(self._way.pods)), "servers": servers}

    def _onwards(self, port: int, _: Grants) -> Json:
        route = [{"destination": {"host": self._host, "port": {"number": port}}}]
        place = {"hosts": [self._sni(port)], "gateways": [self.name], "exportTo": ["."]}
        return {**place, "tcp": [{"route": route}]}

    def _subsets(self, grants: Grants) -> Json:
        """Istio merges the rules for one Service only if they are exported alike, so all are."""
        subsets = [
            {
                "name": self._key(port),
                "trafficPolicy": {"tls": {"mode": "ISTIO_MUTUAL", "sni": self._sni(port)}},
            }
            for port in _protocols(grants)
        ]
        return {"host": self._service, "subsets": subsets, "exportTo": ["*"]}

    def _to_gateway(self, grants: Grants) -> Json:
        """The labels only choose a path, so pods that are not selected keep theirs."""
        spec: Json = {"hosts": [self._host], "exportTo": self._audience(grants) or ["."]}
        for port, protocol in _protocols(grants).items():
            sni = {"sniHosts": [self._host]} if protocol == "TLS" else {}
            callers = {(g.namespace, g.selector): g.pods for g in grants if g.port == port}
            matches = [
                {"port": port, "sourceNamespace": namespace, **sni}
                | ({"sourceLabels": dict(sorted(pods))} if pods else {})
                for (namespace, _), pods in callers.items()
            ]
            to = {"host": self._service, "subset": self._key(port)}
            route = [{"destination": {**to, "port": {"number": self._way.port}}}]
            spec.setdefault(protocol.lower(), []).append({"match": matches, "route": route})
        return spec

    def _audience(self, grants: Grants) -> list[str]:
        return [each for each in _namespaces(grants) if each != self._way.namespace]

    def _key(self, port: int) -> str:
        return f"{self._digest}-{port}"

    def _sni(self, port: int) -> str:
        """The gateway sees only the name of the mesh's TLS, so that must tell host and port."""
        return f"{self._key(port)}.egress.invalid"

    @property
    def _service(self) -> str:
        return f"{self._way.name}.{self._way.namespace}.svc.{self._settings['clusterDomain']}"


def _service_entry(hosts: list[str], grants: Grants, audience: list[str]) -> Json:
    ports = [
        {"name": f"{protocol.lower()}-{port}", "number": port, "protocol": protocol}
        for port, protocol in _protocols(grants).items()
    ]
    found = {"location": "MESH_EXTERNAL", "resolution": "DNS"}
    return {"hosts": hosts, **found, "ports": ports, "exportTo": audience}


def _protocols(grants: Collection[Grant]) -> dict[int, str]:
    return dict(sorted((each.port, each.protocol) for each in grants))


def _namespaces(grants: Grants) -> list[str]:
    return sorted({each.namespace for each in grants})
