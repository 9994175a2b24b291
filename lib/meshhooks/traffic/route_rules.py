"""The routes of both APIs in one form: a VirtualService's, into which istiod turns the others."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from meshhooks.protocol.objects import Json, Ref
from meshhooks.traffic.fields import mapping, mappings, number, text, texts
from meshhooks.traffic.ingress import GATEWAY_API, ISTIO, Ingress, created, ref_of

_PATH_TYPES = {"Exact": ("exact", 3), "PathPrefix": ("prefix", 2)}
_KNOWN_FILTERS = ("RequestRedirect", "URLRewrite", "RequestMirror", "CORS")


class Destination(NamedTuple):
    namespace: str  # empty if `name` is a host, and no Service
    name: str
    port: int  # 0 if it is not given
    weight: int
    subset: str = ""


class Rule(NamedTuple):
    """One match of a rule. `action` has its `redirect`, `rewrite` or `directResponse`."""

    field: str
    match: Json
    action: Json
    destinations: list[Destination]
    precedence: tuple[int, ...] = ()  # on Gateway API; the greatest wins
    doubt: str = ""  # why what it does with a request is not known


class Route(NamedTuple):
    ref: Ref
    created: str
    spec: Json
    hosts: list[str]
    rules: list[Rule]
    is_tls: bool = False
    doubt: str = ""  # why any request for its hosts may fare otherwise


def routes(ingress: Ingress) -> Iterator[Route]:
    for each in ingress.all(ISTIO, "VirtualService"):
        yield from _of_virtual_service(each)
    for kind in ("HTTPRoute", "TLSRoute", "GRPCRoute"):
        yield from map(_of_gateway_api, ingress.all(GATEWAY_API, kind))


def _of_virtual_service(manifest: Json) -> Iterator[Route]:
    ref, spec = ref_of(manifest), mapping(manifest, "spec")
    rules = []
    for index, rule in enumerate(mappings(spec, "http")):
        doubt = "injects faults" if mapping(rule, "fault", "abort") else ""
        if delegate := mapping(rule, "delegate"):
            home = text(delegate, "namespace") or ref.namespace
            doubt = f"delegates to VirtualService {home}/{text(delegate, 'name')}"
        destinations = _destinations(rule, ref.namespace)
        for match in mappings(rule, "match") or [{}]:
            rules.append(Rule(f"http[{index}]", match, rule, destinations, doubt=doubt))
    route = Route(ref, created(manifest), spec, _hosts(spec, "hosts"), rules)
    if rules:
        yield route
    for index, rule in enumerate(mappings(spec, "tls")):
        for match in mappings(rule, "match"):
            only = Rule(f"tls[{index}]", match, {}, _destinations(rule, ref.namespace))
            yield route._replace(hosts=_hosts(match, "sniHosts"), rules=[only], is_tls=True)


def _hosts(value: Json, key: str) -> list[str]:
    return list(dict.fromkeys(host.lower() for host in texts(value, key)))


def _destinations(rule: Json, home: str) -> list[Destination]:
    found, written = [], mappings(rule, "route")
    for each in written:
        to = mapping(each, "destination")
        host = text(to, "host")
        place = ("", host) if "." in host else (home, host)
        if service := re.fullmatch(r"([^.]+)\.([^.]+)\.svc\..+", host):
            place = service[2], service[1]
        weight = number(each, "weight") if len(written) > 1 else 100
        if weight > 0:
            port = number(to, "port", "number")
            found.append(Destination(*place, port, weight, text(to, "subset")))
    return found


def _of_gateway_api(manifest: Json) -> Route:
    ref, spec = ref_of(manifest), mapping(manifest, "spec")
    rules: list[Rule] = []
    doubt = "gRPC routes are not judged" if ref.kind == "GRPCRoute" else ""
    for index, rule in enumerate(mappings(spec, "rules") or [{}]):
        backends = mappings(rule, "backendRefs")
        destinations = [
            Destination(text(to, "namespace") or ref.namespace, text(to, "name"), port, weight)
            for to in backends
            for port, weight in [(number(to, "port"), number(to, "weight", default=1))]
            if weight > 0 and _is_service(to)
        ]
        action, filters = {}, mappings(rule, "filters")
        for each in filters:
            action.update(_action(each))
            if (kind := text(each, "type")) not in _KNOWN_FILTERS and "HeaderMod" not in kind:
                doubt = f"rules[{index}] has a filter of the type {kind}"
        if not destinations and "redirect" not in action:
            action["directResponse"] = {"status": 500 if backends else 404}
        foreign = "" if all(map(_is_service, backends)) else "has a backend that is no Service"
        for written in mappings(rule, "matches") or [{}]:
            match, precedence = _match(written)
            if rule.get("matches") == []:  # the API server fills in only what is absent
                precedence = (0,)
            rules.append(Rule(f"rules[{index}]", match, action, destinations, precedence, foreign))
    hosts = _hosts(spec, "hostnames") or ["*"]
    return Route(ref, created(manifest), spec, hosts, rules, ref.kind == "TLSRoute", doubt)


def _is_service(backend: Json) -> bool:
    return not backend.get("group") and text(backend, "kind") in ("", "Service")


def _match(written: Json) -> tuple[Json, tuple[int, ...]]:
    how, rank = _PATH_TYPES.get(text(written, "path", "type") or "PathPrefix", ("regex", 1))
    path = text(written, "path", "value") or "/"
    if how == "prefix":
        path = path.removesuffix("/") or "/"
    match: Json = {"uri": {how: path}}
    for key in ("headers", "queryParams"):
        match[key] = {}
        for each in mappings(written, key):
            kind = "regex" if each.get("type") == "RegularExpression" else "exact"
            match[key][text(each, "name")] = {kind: text(each, "value")}
    if method := text(written, "method"):
        match["method"] = {"exact": method}
    return match, (rank, len(path), bool(method), len(match["headers"]), len(match["queryParams"]))


def _action(written: Json) -> Json:
    if written.get("type") == "RequestRedirect":
        to = mapping(written, "requestRedirect")
        redirect = {
            "redirectCode": number(to, "statusCode", default=302),
            "scheme": text(to, "scheme"),
            "authority": text(to, "hostname"),
            "port": number(to, "port"),
            "derivePort": "" if to.get("scheme") else "FROM_REQUEST_PORT",
            "uri": text(to, "path", "replaceFullPath"),
            "prefixRewrite": text(to, "path", "replacePrefixMatch"),
        }
        return {"redirect": redirect}
    if written.get("type") != "URLRewrite":
        return {}
    to = mapping(written, "urlRewrite")
    rewrite: Json = {"authority": text(to, "hostname")}
    if text(to, "path", "type") == "ReplacePrefixMatch":
        rewrite["uri"] = text(to, "path", "replacePrefixMatch").removesuffix("/") or "/"
    elif whole := text(to, "path", "replaceFullPath"):
        rewrite["uriRegexRewrite"] = {"match": "/.*", "rewrite": whole}
    return {"rewrite": rewrite}
