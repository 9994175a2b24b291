"""Where gateways listen: Istio's servers and Gateway API's listeners, in one form."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from meshhooks.protocol import selectors
from meshhooks.protocol.objects import Json, Ref
from meshhooks.traffic import fields
from meshhooks.traffic.fields import labels, mapping, mappings, number, text, texts
from meshhooks.traffic.ingress import GATEWAY_API, ISTIO, Ingress, ref_of
from meshhooks.traffic.mesh import NAME_LABEL

GATEWAY_NAME = "gateway.networking.k8s.io/gateway-name"


class Proxy(NamedTuple):
    """A gateway's pods. With no `workload`, this is only what its Gateway says of them."""

    namespace: str
    labels: tuple[tuple[str, str], ...]
    workload: Ref | None = None


class Listener(NamedTuple):
    """One host of a listener. With no `protocol` it stands in for one that is not known."""

    gateway: Ref
    owner: Ref  # the Gateway or the ListenerSet that routes name
    proxy: Proxy
    name: str = ""
    protocol: str = ""
    port: int = 0
    host: str = "*"
    namespaces: str = "*"  # whose routes it admits; empty where `selector` decides
    selector: selectors.Selector = ()
    kinds: tuple[str, ...] = ()  # none means all that suit the protocol
    passthrough: bool = False
    https_redirect: bool = False
    doubt: str = ""


def listeners(ingress: Ingress) -> Iterator[Listener]:
    workloads = _Workloads(ingress)
    for gateway in ingress.all(ISTIO, "Gateway"):
        selector = labels(gateway, "spec", "selector")
        for proxy in workloads.selected(selector, ref_of(gateway).namespace, anywhere=True):
            yield from _servers(gateway, proxy)
    for gateway in ingress.all(GATEWAY_API, "Gateway"):
        yield from _listeners(gateway, gateway, workloads)
    for each in ingress.all(GATEWAY_API, "ListenerSet"):
        own, named = ref_of(each).namespace, mapping(each, "spec", "parentRef")
        home = text(named, "namespace") or own
        if parent := ingress.get(GATEWAY_API, "Gateway", home, text(named, "name")):
            allowed = _allowed(mapping(parent, "spec", "allowedListeners"), home, "None")
            admitted = admits(*allowed, own, ingress)
            doubt = "" if admitted else f"the labels of the namespace {own} are not known"
            if admitted is not False:
                found = _listeners(parent, each, workloads)
                yield from (one._replace(doubt=one.doubt or doubt) for one in found)


def admits(
    namespaces: str, selector: selectors.Selector, namespace: str, ingress: Ingress
) -> bool | None:
    """None means that it rests on labels which are not known."""
    if namespaces:
        return namespaces in ("*", namespace)
    found = ingress.get("", "Namespace", "", namespace)
    if not found and any(each.key != NAME_LABEL for each in selector):
        return None
    known = {**labels(found, "metadata", "labels"), NAME_LABEL: namespace}
    return selectors.matches(selector, known)


class _Workloads:
    def __init__(self, ingress: Ingress):
        self.ingress = ingress
        self._by_label: dict[tuple[str, str], list[Proxy]] = defaultdict(list)
        for each in (*ingress.all("apps", "Deployment"), *ingress.all("apps", "DaemonSet")):
            pairs = tuple(sorted(labels(each, "spec", "template", "metadata", "labels").items()))
            for pair in pairs:
                self._by_label[pair].append(Proxy(ref_of(each).namespace, pairs, ref_of(each)))

    def selected(self, selector: dict[str, str], home: str, *, anywhere: bool) -> list[Proxy]:
        pairs = tuple(sorted(selector.items()))
        fewest = min((self._by_label[pair] for pair in pairs), key=len, default=[])
        found = [
            each
            for each in fewest
            if set(pairs) <= set(each.labels) and (anywhere or each.namespace == home)
        ]
        return found or [Proxy(home, pairs)]

    def of_gateway(self, gateway: Json) -> list[Proxy]:
        """istiod deploys the pods, unless an address names a Service that has some."""
        ref = ref_of(gateway)
        for address in mappings(gateway, "spec", "addresses"):
            if address.get("type") == "Hostname":
                name, home, *_ = *text(address, "value").split("."), ref.namespace
                service = self.ingress.get("", "Service", home, name)
                return self.selected(labels(service, "spec", "selector"), home, anywhere=False)
        return self.selected({GATEWAY_NAME: ref.name}, ref.namespace, anywhere=False)


def _servers(gateway: Json, proxy: Proxy) -> Iterator[Listener]:
    ref = ref_of(gateway)
    for server in mappings(gateway, "spec", "servers"):
        protocol, mode = text(server, "port", "protocol").upper(), text(server, "tls", "mode")
        is_secure = protocol in ("HTTPS", "TLS")
        doubt = f"its TLS mode is {mode}" if mode.endswith(("MUTUAL", "AUTO_PASSTHROUGH")) else ""
        for written in texts(server, "hosts"):
            namespace, _, host = written.rpartition("/")
            yield Listener(
                *(ref, ref, proxy),
                name=text(server, "name") or text(server, "port", "name"),
                protocol=protocol or "TCP",
                port=number(server, "port", "number"),
                host=host.lower(),
                namespaces=ref.namespace if namespace == "." else namespace or "*",
                passthrough=is_secure and mode in ("", "PASSTHROUGH"),
                https_redirect=mapping(server, "tls").get("httpsRedirect") is True,
                doubt=doubt,
            )


def _listeners(gateway: Json, owner: Json, workloads: _Workloads) -> Iterator[Listener]:
    ref, of_class = ref_of(owner), text(gateway, "spec", "gatewayClassName")
    doubt = "" if of_class == "istio" else f"its class is {of_class!r}, and is judged as Istio's"
    faults = {
        text(status, "name"): f"its listener is not programmed: {text(condition, 'message')}"
        for status in mappings(owner, "status", "listeners")
        for condition in mappings(status, "conditions")
        if (condition.get("type"), condition.get("status")) == ("Programmed", "False")
    }
    for proxy in workloads.of_gateway(gateway):
        for each in mappings(owner, "spec", "listeners"):
            allowed = mapping(each, "allowedRoutes")
            namespaces, selector = _allowed(allowed, ref.namespace, "Same")
            yield Listener(
                *(ref_of(gateway), ref, proxy),
                name=text(each, "name"),
                protocol=text(each, "protocol") or "TCP",
                port=number(each, "port"),
                host=text(each, "hostname").lower() or "*",
                namespaces=namespaces,
                selector=selector,
                kinds=tuple(text(kind, "kind") for kind in mappings(allowed, "kinds")),
                passthrough=text(each, "tls", "mode") == "Passthrough",
                doubt=faults.get(text(each, "name"), doubt),
            )


def _allowed(allowed: Json, home: str, default: str) -> tuple[str, selectors.Selector]:
    source = text(allowed, "namespaces", "from") or default
    if source != "Selector":
        return {"All": "*", "Same": home}.get(source, "~"), ()
    return "", fields.selector(mapping(allowed, "namespaces", "selector"))
