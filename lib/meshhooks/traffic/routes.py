"""Which listeners each route joins, and so which hosts lead to which backends."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from meshhooks.protocol.objects import Ref
from meshhooks.traffic import route_rules
from meshhooks.traffic.fields import labels, mappings, number, text, texts
from meshhooks.traffic.ingress import GATEWAY_API, ISTIO, Ingress, covers, ref_of
from meshhooks.traffic.listeners import GATEWAY_NAME, Listener, Proxy, admits, listeners
from meshhooks.traffic.route_rules import Destination, Route, Rule

PLAIN = ("HTTP", "HTTP2", "GRPC", "GRPC-WEB")


class Attachment(NamedTuple):
    listener: Listener
    route: Route
    written_host: str
    host: str  # what the route's host and the listener's have in common
    refusal: str
    doubt: str


class Backend(NamedTuple):
    namespace: str  # empty if `name` is a host, and no Service
    name: str
    port: int | None  # the Service's
    weight: int
    subset: str
    proxy: Proxy  # the gateway's pods, which make the call
    fault: str = ""  # why the gateway answers with an error in its place
    doubt: str = ""


class Exposure(NamedTuple):
    host: str
    gateway: Ref
    namespace: str
    service: str
    port: int | None
    proxy: Proxy


class _Parent(NamedTuple):
    ref: Ref
    section: str = ""
    port: int = 0


class Routing:
    """Build it once, and ask it about any number of URLs."""

    def __init__(self, ingress: Ingress):
        self.ingress, self.listeners = ingress, list(listeners(ingress))
        routes = [(route, _parents(route)) for route in route_rules.routes(ingress)]
        named = dict.fromkeys(parent for _, parents in routes for parent in parents)
        self.listeners += [_stand_in(each) for each in named if self._may_be_elsewhere(each.ref)]
        # Under their host, all wildcards under `*`, and every one under the empty name.
        self._index: dict[tuple[Ref, str], list[Listener]] = defaultdict(list)
        for each in self.listeners:
            owner = _unversioned(each.owner)
            for key in ("", "*" if each.host.startswith("*") else each.host):
                self._index[owner, key].append(each)
        self._grants = defaultdict(list)
        for grant in ingress.all(GATEWAY_API, "ReferenceGrant"):
            self._grants[ref_of(grant).namespace].append(grant)
        self.attachments = [
            each
            for route, parents in routes
            for parent in parents
            for each in self._attach(route, parent)
        ]

    def exposures(self) -> list[Exposure]:
        """List each host, gateway and backend that a rule joins, even if another rule hides it."""
        found = (
            Exposure(each.host, each.listener.gateway, to.namespace, to.name, to.port, to.proxy)
            for each in self.attachments
            if not each.refusal and not _only_redirects(each.listener)
            for rule in each.route.rules
            if applies(rule, each) is not False
            for to in self.backends(rule, each)
            if not to.fault
        )
        return list(dict.fromkeys(found))

    def backends(self, rule: Rule, attachment: Attachment) -> list[Backend]:
        return [self._backend(each, attachment) for each in rule.destinations]

    def _backend(self, to: Destination, attachment: Attachment) -> Backend:
        route, name = attachment.route.ref, f"Service {to.namespace}/{to.name}"
        service = self.ingress.get("", "Service", to.namespace, to.name)
        ports = [number(each, "port") for each in mappings(service, "spec", "ports")]
        port = to.port
        if ports and not port:
            port = ports[0] if len(ports) == 1 else attachment.listener.port
        found = Backend(
            to.namespace, to.name, port or None, to.weight, to.subset, attachment.listener.proxy
        )
        if route.group == GATEWAY_API and not self._is_granted(route, to):
            if self.ingress.has_all(GATEWAY_API, "ReferenceGrant"):
                return found._replace(fault=f"no ReferenceGrant admits it to {name}")
            return found._replace(doubt=f"it needs a ReferenceGrant for {name}, and none is seen")
        if to.namespace and not service and self.ingress.has_all("", "Service"):
            return found._replace(fault=f"there is no {name}")
        if ports and port and port not in ports:
            return found._replace(fault=f"{name} has no port {port}")
        return found

    def _is_granted(self, route: Ref, to: Destination) -> bool:
        return to.namespace == route.namespace or any(
            (source.get("kind"), source.get("namespace")) == (route.kind, route.namespace)
            and target.get("kind") == "Service"
            and text(target, "name") in ("", to.name)
            for grant in self._grants[to.namespace]
            for source in mappings(grant, "spec", "from")
            for target in mappings(grant, "spec", "to")
        )

    def _may_be_elsewhere(self, parent: Ref) -> bool:
        found = self.ingress.get(parent.group, parent.kind, parent.namespace, parent.name)
        if found and parent.kind == "ListenerSet":
            home = text(found, "spec", "parentRef", "namespace") or parent.namespace
            name = text(found, "spec", "parentRef", "name")
            return self._may_be_elsewhere(Ref(parent.api_version, "Gateway", home, name))
        return not found and not self.ingress.has_all(parent.group, parent.kind)

    def _attach(self, route: Route, parent: _Parent) -> Iterator[Attachment]:
        for host in route.hosts:
            keys = ("",) if host.startswith("*") else (host, "*")
            for each in (one for key in keys for one in self._index[parent.ref, key]):
                common = host if covers(each.host, host) else each.host
                is_named = parent.section in ("", each.name) and parent.port in (0, each.port)
                if is_named and covers(host, common) and _suits(each, route):
                    yield Attachment(each, route, host, common, *self._admission(each, route))

    def _admission(self, listener: Listener, route: Route) -> tuple[str, str]:
        """Give the reason for a refusal, and that for a doubt."""
        home, proxy = route.ref.namespace, listener.proxy
        admitted = admits(listener.namespaces, listener.selector, home, self.ingress)
        if admitted is False:
            return f"the listener {listener.name} admits no route of the namespace {home}", ""
        if listener.kinds and route.ref.kind not in listener.kinds:
            return f"the listener {listener.name} admits no {route.ref.kind}", ""
        if admitted is None:
            return "", f"the listener admits namespaces by label, and those of {home} are not known"
        exported = exported_to(route)
        if "*" in exported:
            return "", ""
        refusal = "" if proxy.namespace in exported else f"its exportTo lacks {proxy.namespace}"
        doubt = "" if proxy.workload else "it has an exportTo, and the gateway's pods are not seen"
        return refusal, doubt


def exported_to(route: Route) -> list[str]:
    written = texts(route.spec, "exportTo") or ["*"]
    return [route.ref.namespace if each == "." else each for each in written]


def applies(rule: Rule, attachment: Attachment) -> bool | None:
    """Say whether a match is meant for this listener. None means that its pods are not known."""
    listener, match = attachment.listener, rule.match
    if listener.port and number(match, "port") not in (0, listener.port):
        return False
    if named := texts(match, "gateways"):
        home = attachment.route.ref.namespace
        return _unversioned(listener.gateway) in [_gateway(each, home) for each in named]
    wanted, source = set(labels(match, "sourceLabels").items()), text(match, "sourceNamespace")
    if wanted <= set(listener.proxy.labels) and source in ("", listener.proxy.namespace):
        return True
    return False if listener.proxy.workload else None


def _only_redirects(listener: Listener) -> bool:
    return listener.https_redirect and listener.protocol in PLAIN


def _suits(listener: Listener, route: Route) -> bool:
    if not listener.protocol:
        return True
    if route.is_tls:
        return listener.passthrough or listener.protocol == "TLS"
    return not listener.passthrough and listener.protocol in (*PLAIN, "HTTPS")


def _unversioned(ref: Ref) -> Ref:
    return ref._replace(api_version=f"{ref.group}/v1")


def _gateway(written: str, home: str) -> Ref:
    namespace, slash, name = written.rpartition("/")
    if not slash and "." in name:  # the older form, NAME.NAMESPACE.svc.cluster.local
        name, namespace, *_ = name.split(".")
    return Ref(f"{ISTIO}/v1", "Gateway", home if namespace in ("", ".") else namespace, name)


def _parents(route: Route) -> list[_Parent]:
    home = route.ref.namespace
    if route.ref.group == ISTIO:
        named = texts(route.spec, "gateways")
        return [_Parent(_gateway(each, home)) for each in dict.fromkeys(named) if each != "mesh"]
    return [
        _Parent(
            Ref(f"{GATEWAY_API}/v1", kind, text(each, "namespace") or home, text(each, "name")),
            text(each, "sectionName"),
            number(each, "port"),
        )
        for each in mappings(route.spec, "parentRefs")
        if (kind := text(each, "kind") or "Gateway") in ("Gateway", "ListenerSet")
    ]


def _stand_in(parent: _Parent) -> Listener:
    ref = parent.ref
    is_deployed = (ref.group, ref.kind) == (GATEWAY_API, "Gateway")
    proxy = Proxy(ref.namespace, ((GATEWAY_NAME, ref.name),) if is_deployed else ())
    doubt = "it is not among the objects read, so the listener is not known"
    return Listener(ref, ref, proxy, parent.section, port=parent.port, doubt=doubt)
