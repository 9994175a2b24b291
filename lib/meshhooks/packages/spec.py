"""What a valid Package asks for, as typed records."""

from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple

from meshhooks import Case, Json
from meshhooks.packages.gateways import Gateway, Gateways
from meshhooks.packages.model import Claim, Package

Labels = frozenset[tuple[str, str]]  # of a selector: a subset selects more pods, and none, all
Direction = Literal["Ingress", "Egress"]
Mode = Literal["ambient", "sidecar"]

ANY = "*"  # in place of a namespace
ALL_PODS: Labels = frozenset()

_PASSED_TO_ISTIO = (
    *("match", "corsPolicy", "directResponse", "headers"),
    *("redirect", "retries", "rewrite", "timeout"),
)


class Backend(NamedTuple):
    service: str
    port: int
    weight: int | None
    selector: Mapping[str, str]  # none leaves the pods to the Service
    target_port: int | None


class Expose(NamedTuple):
    """An entry that is routed. Those for UDP are not."""

    path: str  # names it in a message
    position: int
    key: str  # its gateway and host as they are written, which no setting changes
    gateway: Gateway
    host: str  # with its domain
    short_host: str  # as it is written
    backends: list[Backend]
    http: Json  # the fields that go into a VirtualService's HTTP rule as they are
    match_path: str
    written: Json  # for the names that UDS Core would give
    moves_to: Claim | None = None  # once the settings are confirmed; until then it is as its route

    @property
    def claim(self) -> Claim:
        return self.gateway.ref, self.host


class Allow(NamedTuple):
    path: str
    direction: Direction
    pods: Labels
    ports: tuple[int, ...]  # none means all
    protocol: str  # empty means all
    generated: str
    cidr: str
    remote_namespace: str  # empty means its own
    remote_pods: Labels
    remote_account: str
    labels: Mapping[str, str]  # for its NetworkPolicy
    written: Json


class Monitor(NamedTuple):
    path: str
    kind: str
    selector: Mapping[str, str]  # of Services, unless it is a PodMonitor
    pod_selector: Mapping[str, str] | None
    port_name: str
    target_port: int
    description: str
    endpoint: Json  # the fields that go into its endpoint as they are
    fallback_protocol: str
    written: Json


class Spec(NamedTuple):
    """A section that no feature reads, or that has a fault, is empty."""

    expose: Sequence[Expose] = ()
    allow: Sequence[Allow] = ()
    mode: Mode = "ambient"
    monitors: Sequence[Monitor] = ()  # the entries that have no fault
    policies_fault: str = ""
    monitors_fault: str = ""
    awaited: Sequence[Allow] = ()  # the entries for remote hosts that are not yet served


State = Literal[
    "valid", "invalid", "paused", "released", "being deleted", "waiting", "unchecked", "unreadable"
]


class Subject(NamedTuple):
    """A Package in one run. Only a valid one has a `spec`."""

    case: Case
    package: Package
    state: State
    spec: Spec = Spec()
    claims: Sequence[str] | None = None  # the keys of the entries whose hosts it holds, if known
    lost: Collection[Claim] = ()  # if not: those of its `endpoints` that are another's

    @property
    def is_leaving(self) -> bool:
        return self.state in ("released", "being deleted")


def exposed(package: Package, gateways: Gateways) -> list[Expose]:
    """Parse `expose`."""
    return [
        _expose(position, entry, gateways)
        for position, entry in enumerate(package.expose)
        if not is_udp(entry)
    ]


def allowed(package: Package) -> list[Allow]:
    """Parse `allow`, less the entries for a `remoteHost`."""
    return [
        _allow(f"spec.network.allow[{position}]", entry)
        for position, entry in enumerate(package.allow)
        if not entry.get("remoteHost")
    ]


def remote_hosts(package: Package) -> list[Allow]:
    """Parse the entries of `allow` for a `remoteHost`."""
    return [
        _allow(f"spec.network.allow[{position}]", entry)
        for position, entry in enumerate(package.allow)
        if entry.get("remoteHost")
    ]


def monitor(position: int, entry: Json) -> Monitor:
    """Parse one entry of `monitor`."""
    endpoint = {"path": entry.get("path", "/metrics")}
    if "authorization" in entry:
        endpoint["authorization"] = entry["authorization"]
    return Monitor(
        path=f"spec.monitor[{position}]",
        kind=entry.get("kind", "ServiceMonitor"),
        selector=entry["selector"],
        pod_selector=entry.get("podSelector"),
        port_name=entry["portName"],
        target_port=int(entry["targetPort"]),
        description=entry.get("description", ""),
        endpoint=endpoint,
        fallback_protocol=entry.get("fallbackScrapeProtocol", "PrometheusText0.0.4"),
        written=entry,
    )


def is_udp(entry: Json) -> bool:
    """Tell whether an entry is for UDP, which is validated and not routed."""
    return entry.get("protocol") == "UDP"


def backends_of(entry: Json) -> list[Backend]:
    """List where an entry sends requests. Its own `service` comes before any `backends`."""
    http = entry.get("advancedHTTP", ())
    if "redirect" in http or "directResponse" in http:
        return []
    if "service" in entry:
        return [_backend(entry, None)]
    return [_backend(entry | each, each.get("weight")) for each in entry["backends"]]


def http_of(entry: Json) -> Json:
    """Give the fields of an entry that Istio takes as they are."""
    advanced = entry.get("advancedHTTP")
    http = {key: advanced[key] for key in _PASSED_TO_ISTIO if key in advanced} if advanced else {}
    if "match" in entry:
        http["match"] = entry["match"]
    return http


def http_rule(http: Json, backends: Sequence[Backend], service_suffix: str) -> Json:
    """Make an entry's HTTP rule, for a VirtualService."""
    routed = []
    for service, port, weight, *_ in backends:
        destination = {"host": service + service_suffix, "port": {"number": port}}
        routed.append({"destination": destination, **({"weight": weight} if weight else {})})
    return {**http, "route": routed} if routed else http


def labels_of(selector: Mapping[str, str] | None) -> Labels:
    """Turn a selector into a value that compares with others."""
    return frozenset(selector.items()) if selector else ALL_PODS


def may_overlap(one: Labels, other: Labels) -> bool:
    """Say whether a pod can match both selectors. It can, unless they differ on a key."""
    both = one | other
    return len(dict(both)) == len(both)


def _expose(position: int, entry: Json, gateways: Gateways) -> Expose:
    gateway, short_host, domain = gateways.of(entry), entry["host"], entry.get("domain", "")
    return Expose(
        path=f"spec.network.expose[{position}]",
        position=position,
        key=f"{gateway.name}/{short_host}/{domain}".rstrip("/").lower(),
        gateway=gateway,
        host=gateways.host(entry),
        short_host=short_host.lower(),
        backends=backends_of(entry),
        http=http_of(entry),
        match_path="match" if "match" in entry else "advancedHTTP.match",
        written=entry,
    )


def _backend(fields: Json, weight: int | None) -> Backend:
    return Backend(
        service=fields["service"],
        port=int(fields["port"]),
        weight=None if weight is None else int(weight),
        selector=fields.get("podLabels") or fields.get("selector") or {},
        target_port=int(fields["targetPort"]) if fields.get("targetPort") else None,
    )


def _allow(path: str, entry: Json) -> Allow:
    ports = [*entry.get("ports", ()), *([entry["port"]] if "port" in entry else ())]
    generated = entry.get("remoteGenerated", "")
    leaves_its_namespace = generated == "Anywhere" or "remoteNamespace" in entry
    return Allow(
        path=path,
        direction=entry["direction"],
        pods=labels_of(entry.get("podLabels", entry.get("selector"))),
        ports=tuple(dict.fromkeys(map(int, ports))),
        protocol=entry.get("remoteProtocol", "TCP" if ports else ""),
        generated=generated,
        cidr=entry.get("remoteCidr", ""),
        remote_namespace=(entry.get("remoteNamespace") or ANY) if leaves_its_namespace else "",
        remote_pods=labels_of(entry.get("remotePodLabels", entry.get("remoteSelector"))),
        remote_account=entry.get("remoteServiceAccount", ""),
        labels=entry.get("labels", {}),
        written=entry,
    )
