"""Calls to a host outside the cluster: straight, through a waypoint, or through a gateway."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from meshhooks.protocol.objects import Json
from meshhooks.traffic import authorization, fields, network, waypoints
from meshhooks.traffic.fields import Unknown
from meshhooks.traffic.mesh import AUTHORIZATION, Mesh, Selecting, target_ports
from meshhooks.traffic.reach import TUNNEL_PORT
from meshhooks.traffic.verdicts import ALLOWED, BLOCKED, DEPENDS, Call, Layer, Verdict, unread
from meshhooks.traffic.workloads import ADDRESS, AMBIENT, PLAIN, SIDECAR, Workload

ENTRY, ROUTE, RULE, GATEWAY = "ServiceEntry", "VirtualService", "DestinationRule", "Gateway"
KINDS = {("networking.istio.io", kind): ("v1", "v1beta1") for kind in (ENTRY, ROUTE, RULE, GATEWAY)}
_ROUTE = "route"


class Passage(NamedTuple):
    verdict: Verdict
    proxy: Workload | None = None


def named(host: str) -> Workload:
    """An end whose address is not known."""
    return Workload("", host, ADDRESS, modes=(PLAIN,))


class Egress:
    def __init__(self, mesh: Mesh, objects: Iterable[Json], unread_kinds: Iterable[str] = ()):
        self.mesh, self.unread = mesh, list(unread_kinds)
        self._by_host: dict[tuple[str, str], list[Selecting]] = defaultdict(list)
        self._offered: dict[str, set[tuple[str, int]]] = defaultdict(set)  # by namespace, or *
        for each in sorted(objects, key=lambda o: fields.text(o, "metadata", "creationTimestamp")):
            meta, spec = each["metadata"], fields.mapping(each, "spec")
            one = Selecting(each["kind"], meta.get("namespace", ""), meta["name"], meta, spec, ())
            servers = fields.mappings(spec, "servers")
            hosts = [host for part in (spec, *servers) for host in fields.texts(part, "hosts")]
            for host in {*hosts, fields.text(spec, "host")} - {""}:
                name, home = _unqualified(host.rpartition("/")[2].lower())
                self._by_host[one.kind, f"{name}.{home}.svc" if home else name].append(one)
                if one.kind == ENTRY and spec.get("location") != "MESH_INTERNAL":
                    for namespace in [home] if home else _audience(one):
                        self._offered[namespace] |= {(name, port) for port in _ports(one)}

    def through_proxies(self, caller: Workload, host: str = "") -> Iterator[tuple[Call, Passage]]:
        """List a workload's calls to ServiceEntries that pass a proxy, and are not blocked."""
        for name, port in sorted(self._offered[caller.namespace] | self._offered["*"]):
            if host in ("", name) and not caller.is_waypoint and not caller.is_gateway:
                call = Call(caller, named(name), port)
                passage = self.judge(call)
                if passage.proxy and passage.verdict.word != BLOCKED:
                    yield call, passage

    def judge(self, call: Call) -> Passage:
        """Where the caller's mode is not known, the verdict stands only if every mode gives it."""
        first, *others = (self._in_mode(call, mode) for mode in call.caller.modes)
        if all(each.verdict.word == first.verdict.word for each in others):
            return first
        cause = f"the labels of Namespace {call.caller.namespace}, not seen, which set the mode"
        proxy = next((each.proxy for each in (first, *others) if each.proxy), None)
        return Passage(Verdict([Layer("mode", DEPENDS, cause)]), proxy)

    def _in_mode(self, call: Call, mode: str) -> Passage:
        found = None
        if mode != PLAIN and call.protocol == "TCP" and not call.callee.addresses:
            if self.unread:
                return Passage(Verdict([unread(_ROUTE, self.unread[0])]))
            found = self._of_ambient(call) if mode == AMBIENT else self._of_sidecar(call)
        return found or _passage(network.judge(self.mesh, call, network.EGRESS))

    def _of_ambient(self, call: Call) -> Passage | None:
        """ztunnel answers for any ServiceEntry that has an address, whatever its `exportTo`."""
        caller, host = call.caller, call.callee.name
        names = [f"{host}.{caller.namespace}.svc"] * (host.count(".") < caller.ndots) + [host]
        found = (e for name in names for e in self._nearest(ENTRY, name, caller.namespace))
        entry = next(filter(_has_an_address, found), None) if caller.captures_dns else None
        if entry is None:
            return None
        if call.port not in _ports(entry):
            reason = f"the name leads to a ServiceEntry with no port {call.port}"
            return _passage(Layer(_ROUTE, BLOCKED, reason, [entry]))
        waypoint = waypoints.chosen(self.mesh, Workload(entry.namespace, pods=caller.pods), entry)
        if isinstance(waypoint, Unknown):
            return _passage(Layer(_ROUTE, DEPENDS, waypoint.what, [entry]))
        if waypoint is None:
            return _elsewhere(entry, host)
        policies = waypoints.policies(self.mesh, waypoint.gateway, entry)
        judged = authorization.judge_at_waypoint(self.mesh, call, policies)
        hop = Call(caller, waypoint.pods, TUNNEL_PORT)
        return self._through("waypoint", hop, judged, call, _elsewhere(entry, host))

    def _of_sidecar(self, call: Call) -> Passage | None:
        caller, host, home = call.caller, call.callee.name, call.caller.namespace
        routes = (e for e in self._visible(ROUTE, host, home) if "mesh" in _gateways(e))
        route, entry = next(routes, None), next(self._visible(ENTRY, host, home), None)
        if entry is None or call.port not in _ports(entry):
            return None
        to = _destination(route, call) if route else {}
        if route is None or to.get("host", host) == host:
            return _elsewhere(entry, host)
        name, namespace = _unqualified(fields.text(to, "host"))
        service = self.mesh.services.get((namespace or route.namespace, name))
        number, sni = fields.number(to, "port", "number"), self._sni(to, home)
        servers = self._by_host.get((GATEWAY, sni), [])
        onwards = next(self._visible(ROUTE, sni, namespace), None)
        if not servers or onwards is None or not namespace:
            return _passage(Layer(_ROUTE, DEPENDS, f"what {to['host']} does with it", [route]))
        labels = fields.labels(servers[0].spec, "selector")
        pods = next(iter(self.mesh.behind(service)), None) if service else None
        pods = pods or Workload(namespace, name, "Deployment", labels, name, (SIDECAR,))
        port = target_ports(service, pods).get(number, number) if service else number
        hop = Call(caller, pods, port)
        policies = self.mesh.selecting(AUTHORIZATION, pods)
        judged = authorization.judge_at_waypoint(self.mesh, hop, policies, sni)
        is_same = _destination(onwards, hop).get("host") == host
        doubt = None if is_same else _passage(Layer(_ROUTE, DEPENDS, "where it leads", [onwards]))
        return self._through("gateway", hop, judged, call, doubt)

    def _through(
        self, name: str, hop: Call, judged: Layer, call: Call, doubt: Passage | None
    ) -> Passage:
        proxy = hop.callee
        onwards = network.judge(self.mesh, call._replace(caller=proxy), network.EGRESS)
        if onwards.verdict == ALLOWED and onwards.objects:
            onwards = onwards._replace(reason=f"{onwards.reason}, if the host's address is public")
        layers = [
            network.judge(self.mesh, hop, network.EGRESS),
            network.judge(self.mesh, hop, network.INGRESS)._replace(name=f"to {name}"),
            judged._replace(name=name, reason=f"{judged.reason}, at {proxy}"),
            *(doubt.verdict.layers if doubt else [onwards._replace(name=f"from {name}")]),
        ]
        return Passage(Verdict(layers), proxy)

    def _sni(self, to: Json, namespace: str) -> str:
        """Give the name of the mesh's TLS to a destination. Without that TLS nobody is known."""
        name, home = _unqualified(fields.text(to, "host"))
        for rule in self._visible(RULE, f"{name}.{home}.svc", namespace):
            for subset in fields.mappings(rule.spec, "subsets"):
                tls = fields.mapping(subset, "trafficPolicy", "tls")
                if subset.get("name") == to.get("subset") and tls.get("mode") == "ISTIO_MUTUAL":
                    return fields.text(tls, "sni")
        return ""

    def _nearest(self, kind: str, host: str, namespace: str) -> list[Selecting]:
        return sorted(self._by_host.get((kind, host), ()), key=lambda e: e.namespace != namespace)

    def _visible(self, kind: str, host: str, namespace: str) -> Iterator[Selecting]:
        every = self._nearest(kind, host, namespace)
        return (each for each in every if {"*", namespace} & set(_audience(each)))


def _passage(layer: Layer) -> Passage:
    return Passage(Verdict([layer]))


def _elsewhere(entry: Selecting, host: str) -> Passage | None:
    """Say so if a ServiceEntry leads to another place than the host."""
    if all(each.get("address") == host for each in fields.mappings(entry.spec, "endpoints")):
        return None
    return _passage(Layer(_ROUTE, DEPENDS, "where its endpoints lead", [entry]))


def _destination(route: Selecting, call: Call) -> Json:
    def fits(match: Json) -> bool:
        return (
            match.get("port", call.port) == call.port
            and match.get("sourceNamespace", call.caller.namespace) == call.caller.namespace
            and fields.labels(match, "sourceLabels").items() <= call.caller.labels.items()
        )

    for rule in (e for key in ("tls", "http", "tcp") for e in fields.mappings(route.spec, key)):
        if any(map(fits, fields.mappings(rule, "match") or [{}])):
            return fields.mapping(next(iter(fields.items(rule, "route")), None), "destination")
    return {}


def _unqualified(host: str) -> tuple[str, str]:
    """Part NAME.NAMESPACE.svc.DOMAIN. Any other host has no namespace."""
    name, _, namespace = host.rpartition(".svc.")[0].rpartition(".")
    return (name, namespace) if name else (host, "")


def _audience(each: Selecting) -> list[str]:
    listed = fields.texts(each.spec, "exportTo") or ["*"]
    return [each.namespace if name == "." else name for name in listed]


def _gateways(route: Selecting) -> list[str]:
    return fields.texts(route.spec, "gateways") or ["mesh"]


def _ports(entry: Selecting) -> list[int]:
    return [fields.number(each, "number") for each in fields.mappings(entry.spec, "ports")]


def _has_an_address(entry: Selecting) -> bool:
    label = fields.text(entry.metadata, "labels", "networking.istio.io/enable-autoallocate-ip")
    is_given_one = label.lower() != "false" and entry.spec.get("resolution", "NONE") != "NONE"
    return is_given_one or bool(entry.spec.get("addresses"))
