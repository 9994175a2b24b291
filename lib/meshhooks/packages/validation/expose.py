"""The checks that read a Package's spec and nothing else, so that their verdict can be kept.

Costly to import, so never import it at the top.
"""

from collections.abc import Iterator

from meshhooks import Json
from meshhooks.packages.model import Package
from meshhooks.packages.spec import backends_of, http_of, http_rule, is_udp
from meshhooks.packages.validation import envoy, istiod, schema, slips
from meshhooks.packages.validation.faults import Fault, size_faults
from meshhooks.packages.validation.slips import EXPOSE

_NOT_WITH_UDP = ("host", "domain", "match", "advancedHTTP", "uptime", "podLabels")
_NOT_WITH_DIRECT_RESPONSE = ("service", "selector", "port", "targetPort")


def first_fault(package: Package) -> Fault | None:
    """Find a fault in the spec. Each check may assume that those before it found none."""
    return next(_faults(package), None)


def _faults(package: Package) -> Iterator[Fault]:
    yield from size_faults(package.expose, EXPOSE)
    yield from slips.faults(package)
    yield from (fault.under(*EXPOSE) for fault in schema.faults(package.expose))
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
    for fault in _rule_faults(http_rule(http_of(entry), backends_of(entry), "")):
        is_old_match = fault.path[0] == "match" and "match" in entry
        yield fault if is_old_match else fault.under("advancedHTTP")


def _backend_faults(entry: Json) -> Iterator[Fault]:
    backends = entry["backends"]
    yield from (fault.under("backends") for fault in schema.backend_faults(backends))
    if "port" in entry:
        yield Fault(("port",), "cannot go with backends; give each backend its own")
    if len(backends) > 1 and not all("weight" in backend for backend in backends):
        yield Fault(("backends",), "needs a weight for each")
    if not any(backend.get("weight", 1) for backend in backends):
        yield Fault(("backends",), "needs a weight above 0")


def _rule_faults(rule: Json) -> Iterator[Fault]:
    yield from istiod.faults(rule)  # first, since it bounds the length of each regex
    yield from envoy.faults(rule)
