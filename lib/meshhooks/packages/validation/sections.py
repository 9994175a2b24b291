"""The checks that read a section of a Package's spec and nothing else, so their verdict is kept.

A fault in `expose` refuses the Package. With one in `allow`, `serviceMesh` or `monitor` it keeps
its routes. There a key that is unknown or has no value is a fault, since leaving it out would open
more than was meant.

Each check may assume that those before it passed. Costly to import, so never import it at the top.
"""

from collections.abc import Iterator
from ipaddress import ip_interface
from itertools import chain
from typing import Any

from meshhooks import Json
from meshhooks.packages.model import Package
from meshhooks.packages.spec import backends_of, http_of, http_rule, is_udp
from meshhooks.packages.validation import envoy, istiod, schema, typos
from meshhooks.packages.validation.faults import NO_REMOTE, Fault, Path, quoted, size_faults
from meshhooks.packages.validation.schema import EXPOSE

ALLOW, MESH = ("spec", "network", "allow"), ("spec", "network", "serviceMesh")
MONITOR = ("spec", "monitor")

_MAX_MONITORS = 200  # as in sections.json
_PLACES = {"allow": ALLOW, "serviceMesh": MESH, "monitor": MONITOR}
_NOT_WITH_UDP = ("host", "domain", "match", "advancedHTTP", "uptime", "podLabels")
_NOT_WITH_DIRECT_RESPONSE = ("service", "selector", "port", "targetPort")
_BY_LABELS = ("remoteNamespace", "remoteSelector", "remotePodLabels")
_BY_ADDRESS = ("KubeAPI", "KubeNodes", "CloudMetadata")
_OUR_LABELS = ("uds/", "meshhooks.dev/")


def of_expose(package: Package) -> Fault | None:
    """Find a fault in what routes are made of."""
    return next(_expose_faults(package), None)


def of_policies(package: Package) -> Fault | None:
    """Find a fault in what policies are made of."""
    return next(_policy_faults(package), None)


def of_monitors(entries: Any) -> Fault | None:
    """Find a fault in the `monitor` section."""
    return next(_shape_faults("monitor", entries, MONITOR), None)


def sound_monitors(entries: Any) -> list[int]:
    """Give the positions of the entries that have no fault, unless the section is past a limit."""
    is_list = isinstance(entries, list) and len(entries) <= _MAX_MONITORS
    if not is_list or any(size_faults(entries, MONITOR)):
        return []
    return [position for position, entry in enumerate(entries) if not of_monitors([entry])]


def _expose_faults(package: Package) -> Iterator[Fault]:
    yield from size_faults(package.expose, EXPOSE)
    yield from typos.faults(package)
    yield from schema.faults("expose", package.expose, EXPOSE)
    for index, entry in enumerate(package.expose):
        check = _udp_faults if is_udp(entry) else _http_faults
        yield from (fault.under(*EXPOSE, index) for fault in check(entry))


def _udp_faults(entry: Json) -> Iterator[Fault]:
    if extra := [key for key in _NOT_WITH_UDP if key in entry]:
        yield Fault((), f"is UDP, so it cannot have {', '.join(extra)}")
    if "service" not in entry or "port" not in entry:
        yield Fault((), "needs service and port")


def _http_faults(entry: Json) -> Iterator[Fault]:
    http = entry.get("advancedHTTP", {})
    if "host" not in entry:
        yield Fault((), "needs a host")
    answers_itself = "redirect" in http or "directResponse" in http
    if "backends" in entry and "service" not in entry:
        yield from _backend_faults(entry)
    elif not answers_itself and not ("service" in entry and "port" in entry):
        cause = "needs service and port, unless it has backends, a redirect or a directResponse"
        yield Fault((), cause)
    extra = [key for key in _NOT_WITH_DIRECT_RESPONSE if key in entry]
    if "directResponse" in http and extra:
        yield Fault((), f"has a directResponse, so it cannot have {', '.join(extra)}")
    if "redirect" in http and ("rewrite" in http or "directResponse" in http):
        yield Fault((), "has a redirect, so it cannot have rewrite or directResponse")
    if "directResponse" in http and "rewrite" in http:
        yield Fault((), "has a directResponse, so it cannot have rewrite")
    rule = http_rule(http_of(entry), backends_of(entry), "")
    # istiod's come first, since they bound the length of each regex.
    for fault in chain(istiod.faults(rule), envoy.faults(rule)):
        is_old_match = fault.path[0] == "match" and "match" in entry
        yield fault if is_old_match else fault.under("advancedHTTP")


def _backend_faults(entry: Json) -> Iterator[Fault]:
    backends = entry["backends"]
    yield from schema.faults("backends", backends, ("backends",))
    if "port" in entry:
        yield Fault(("port",), "cannot go with backends; give each backend its own")
    if len(backends) > 1 and not all("weight" in backend for backend in backends):
        yield Fault(("backends",), "needs a weight for each")
    if not any(backend.get("weight", 1) for backend in backends):
        yield Fault(("backends",), "needs a weight above 0")


def _policy_faults(package: Package) -> Iterator[Fault]:
    yield from _misplaced(package)
    yield from _shape_faults("serviceMesh", package.serviceMesh, MESH)
    yield from _shape_faults("allow", package.allow, ALLOW)
    for index, entry in enumerate(package.expose):
        for key in ("selector", "podLabels"):
            yield from _shape_faults("labels", entry.get(key, {}), (*EXPOSE, index, key))
        has_backends = not is_udp(entry) and "service" not in entry and backends_of(entry)
        for position, backend in enumerate(entry["backends"] if has_backends else ()):
            path = (*EXPOSE, index, "backends", position, "selector")
            yield from _shape_faults("labels", backend.get("selector", {}), path)
    protocols: dict[tuple[str, int], str] = {}
    is_ambient = package.serviceMesh.get("mode") != "sidecar"
    for index, entry in enumerate(package.allow):
        faults = (
            *_remote_faults(entry),
            *_account_faults(entry, is_ambient=is_ambient),
            *_host_faults(entry, protocols),
        )
        yield from (fault.under(*ALLOW, index) for fault in faults)


def _misplaced(package: Package) -> Iterator[Fault]:
    """A section that is not found would leave the deny alone in force."""
    paths = [tuple(path) for path in package.slips.get("keys", ())]
    for index, entry in enumerate(package.expose):
        paths += [(*EXPOSE, index, key) for key in entry if key in _PLACES]
    for path in paths:
        if meant := typos.nearest(str(path[-1]), tuple(_PLACES), at_home=True):
            yield Fault(path, f"is not a known key: did you mean {'.'.join(_PLACES[meant])}?")


def _remote_faults(entry: Json) -> Iterator[Fault]:
    remotes = [key for key in ("remoteGenerated", "remoteCidr", "remoteHost") if entry.get(key)]
    remotes += [key for key in _BY_LABELS if key in entry][:1]
    if not remotes:
        yield Fault((), NO_REMOTE)
    if len(remotes) > 1:
        yield Fault((), f"has both {remotes[0]} and {remotes[1]}; make it two rules")
    if (cidr := entry.get("remoteCidr")) and not _is_range(cidr):
        yield Fault(("remoteCidr",), f"must be a range such as 10.0.0.0/8, not {quoted(cidr)}")
    protocol = entry.get("remoteProtocol")
    if protocol and (protocol in ("TLS", "HTTP")) != bool(entry.get("remoteHost")):
        choice = "TLS or HTTP with" if entry.get("remoteHost") else "TCP or UDP without"
        yield Fault(("remoteProtocol",), f"must be {choice} a remoteHost")
    if protocol == "UDP" and entry.get("remoteGenerated") in _BY_ADDRESS:
        yield Fault(
            ("remoteProtocol",), f"cannot be UDP with {entry['remoteGenerated']}; remove it"
        )
    for key in entry.get("labels", ()):
        if key.startswith(_OUR_LABELS):
            yield Fault(("labels", key), "is reserved; use another label")


def _account_faults(entry: Json, *, is_ambient: bool) -> Iterator[Fault]:
    is_egress, generated = entry["direction"] == "Egress", entry.get("remoteGenerated")
    takes_one = entry.get("remoteHost") or (is_ambient and generated == "Anywhere")
    if "serviceAccount" in entry and not (is_egress and takes_one):
        cause = "is only for Egress to a remoteHost, or in ambient mode to Anywhere; remove it"
        yield Fault(("serviceAccount",), f"{cause}, or name a caller's as remoteServiceAccount")
    if "remoteServiceAccount" in entry and not is_egress:
        if entry.get("remoteProtocol") == "UDP":
            yield Fault(("remoteServiceAccount",), "cannot be checked on UDP; remove it")
        if entry.get("remoteCidr") or generated in _BY_ADDRESS:
            yield Fault(("remoteServiceAccount",), "needs a remoteNamespace in place of addresses")


def _host_faults(entry: Json, protocols: dict[tuple[str, int], str]) -> Iterator[Fault]:
    if not (host := entry.get("remoteHost")):
        return
    if entry["direction"] == "Ingress":
        yield Fault(("remoteHost",), "is only for Egress; use remoteCidr")
    protocol = entry.get("remoteProtocol", "TLS")
    ports = [*entry.get("ports", ()), *([entry["port"]] if "port" in entry else ())]
    for port in ports or [80 if protocol == "HTTP" else 443]:
        if protocols.setdefault((host.lower(), port), protocol) != protocol:
            yield Fault((), f"gives port {port} of its host a second protocol; keep one")


def _is_range(text: str) -> bool:
    """As Kubernetes reads one, which is stricter than Python."""
    try:
        address = ip_interface(text).ip
    except ValueError:
        return False
    length = text.partition("/")[2]
    is_plain = "%" not in text and not getattr(address, "ipv4_mapped", None)
    return is_plain and length.isdecimal() and length == str(int(length))


def _shape_faults(name: str, value: Any, path: Path) -> Iterator[Fault]:
    yield from size_faults(value, path)
    yield from schema.faults(name, value, path)
