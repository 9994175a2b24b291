"""Why a Package's `allow`, `serviceMesh` or `monitor` is refused. It keeps its routes all the same.

A key that is unknown or has no value is refused, since leaving it out would open more than was
meant. Costly to import, so never import it at the top.
"""

from collections.abc import Iterator
from functools import cache
from ipaddress import ip_network
from typing import Any

from meshhooks import Json, documents
from meshhooks.packages.model import Package
from meshhooks.packages.spec import backends_of, is_udp
from meshhooks.packages.validation import slips
from meshhooks.packages.validation.faults import Fault, Path, quoted, size_faults

ALLOW, MESH = ("spec", "network", "allow"), ("spec", "network", "serviceMesh")
MONITOR = ("spec", "monitor")

_MAX_MONITORS = 200  # as in sections.json
_PLACES = {"allow": ALLOW, "serviceMesh": MESH, "monitor": MONITOR}
_BY_LABELS = ("remoteNamespace", "remoteSelector", "remotePodLabels")
_BY_ADDRESS = ("KubeAPI", "KubeNodes", "CloudMetadata")
_OUR_LABELS = ("uds/", "meshhooks.dev/")


def of_policies(package: Package) -> Fault | None:
    """Find a fault in what policies are made of. Each check assumes that those before it passed."""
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


def _policy_faults(package: Package) -> Iterator[Fault]:
    yield from _misplaced(package)
    yield from _shape_faults("serviceMesh", package.serviceMesh, MESH)
    yield from _shape_faults("allow", package.allow, ALLOW)
    for index, entry in enumerate(package.expose):
        for key in ("selector", "podLabels"):
            yield from _shape_faults("labels", entry.get(key, {}), (*slips.EXPOSE, index, key))
        has_backends = not is_udp(entry) and "service" not in entry and backends_of(entry)
        for position, backend in enumerate(entry["backends"] if has_backends else ()):
            path = (*slips.EXPOSE, index, "backends", position, "selector")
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
        paths += [(*slips.EXPOSE, index, key) for key in entry if key in _PLACES]
    for path in paths:
        if meant := slips.nearest(str(path[-1]), tuple(_PLACES), at_home=True):
            yield Fault(path, f"is not a known key: did you mean {'.'.join(_PLACES[meant])}?")


def _remote_faults(entry: Json) -> Iterator[Fault]:
    remotes = [key for key in ("remoteGenerated", "remoteCidr", "remoteHost") if entry.get(key)]
    remotes += [key for key in _BY_LABELS if key in entry][:1]
    if not remotes:
        cause = "needs remoteNamespace, remoteSelector, remoteGenerated or remoteCidr"
        yield Fault((), f"{cause}; for everyone, write remoteGenerated: Anywhere")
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
    leaves_the_mesh = is_egress and (entry.get("remoteHost") or generated == "Anywhere")
    if "serviceAccount" in entry and not (is_ambient and leaves_the_mesh):
        cause = "is only for ambient Egress to a host or Anywhere; remove it"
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
    try:
        ip_network(text, strict=False)
    except ValueError:
        return False
    return text.partition("/")[2].isdecimal() and "%" not in text


def _shape_faults(name: str, value: Any, path: Path) -> Iterator[Fault]:
    yield from size_faults(value, path)
    for problem in _problems(name)(value):
        yield Fault((*path, *problem.path), problem.cause)


@cache
def _problems(name: str) -> documents.Problems:
    definitions = documents.read_json(__file__, "sections.json")["definitions"]
    return documents.validator({**definitions[name], "definitions": definitions})
