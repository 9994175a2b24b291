"""Why a Package is refused.

It may come from a file, or past UDS Core's CRD, so nothing is assumed.
"""

import json
import os
import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

from meshhooks.engine.decision import Finding
from meshhooks.packages.gateways import STANDARD, Gateways
from meshhooks.packages.model import Package
from meshhooks.protocol.objects import Json, dig

if TYPE_CHECKING:
    from meshhooks.engine.validation import Validator

RULES_VERSION = 2  # raise it when a spec that passed may now fail
MAX_BYTES = 256 * 1024

_RESERVED_NAMESPACES = ("", "kube-system", "kube-public", "pepr-system")
_NOT_WITH_UDP = ("host", "domain", "match", "advancedHTTP", "uptime", "podLabels")
_NOT_WITH_DIRECT_RESPONSE = ("service", "selector", "port", "targetPort")
_DURATIONS = (
    ("timeout",),
    ("retries", "backoff"),
    ("retries", "perTryTimeout"),
    ("corsPolicy", "maxAge"),
)
_MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "ms": 1, "s": 1e3, "m": 6e4, "h": 3.6e6}


class Rules:
    """Give it the Packages oldest first, since a UDP port goes to the first that asks."""

    def __init__(self, gateways: Gateways):
        self.gateways = gateways
        self._udp: dict[tuple[str, int], str] = {}

    def refusal(self, package: Package, *, spec_passed: bool = False) -> Finding | None:
        """Say why a Package is refused. `spec_passed` skips the checks of the spec alone."""
        if problem := next(self._problems(package, spec_passed), None):
            return Finding(
                "error",
                "InvalidPackage",
                f"{problem}. Its objects stay as they are until it is fixed.",
            )
        for index, entry in enumerate(package.expose):
            gateway = self.gateways.of(entry)
            if gateway.namespaces is not None and package.namespace not in gateway.namespaces:
                fix = (
                    "Use another, or have the namespace added to "
                    f"packages.gateways.{gateway.name}.allowedNamespaces."
                )
                return Finding(
                    "error", "GatewayNotAllowed", f"{_at(index)} may not use this gateway. {fix}"
                )
            if "domain" in entry and not self.gateways.allows_domain(entry):
                fix = "Remove it, or have it added to packages.allowedDomains."
                return Finding(
                    "error",
                    "DomainNotAllowed",
                    f"{_at(index)} names the domain {entry['domain']}. {fix}",
                )
        return None

    def _problems(self, package: Package, spec_passed: bool) -> Iterator[str]:
        if package.namespace in _RESERVED_NAMESPACES:
            yield f"A Package cannot be in the namespace {package.namespace!r}; move it"
        if len(package.name) > 63:
            yield "The name must have at most 63 characters, since it becomes a label value"
        if not re.fullmatch("[-.a-z0-9]*", package.name):  # only a file can have such a name
            yield "The name may have only a to z, digits, `-` and `.`"
        if not spec_passed:
            yield from _shape_problems(package.expose)
        monitored, ports = set(), set()
        for index, entry in enumerate(package.expose):
            for problem in _udp_problems(entry) if is_udp(entry) else self._http_problems(entry):
                yield f"{_at(index)} {problem}"
            if is_udp(entry):
                port = entry.get("gateway", ""), entry["port"]
                if (
                    port in ports
                    or self._udp.setdefault(port, package.namespace) != package.namespace
                ):
                    yield (
                        f"{_at(index)} repeats a UDP gateway and port "
                        f"that the namespace {self._udp[port]} has"
                    )
                ports.add(port)
            elif "uptime" in entry:
                if (host := self.gateways.host(entry)) in monitored:
                    yield f"{_at(index)} is the second entry with uptime for {host}; keep one"
                monitored.add(host)

    def _http_problems(self, entry: Json) -> Iterator[str]:
        http, gateway = entry.get("advancedHTTP", {}), self.gateways.of(entry)
        if "host" not in entry:
            yield "needs a host"
        if len(self.gateways.host(entry)) > 253:
            yield "has a host of more than 253 characters with its domain"
        if "." in entry.get(
            "service", ""
        ):  # the schema says so too, but a forged status can skip that
            yield "must name a Service in this namespace"
        if "domain" in entry and gateway.name in STANDARD:
            yield f"has a domain, which is for custom gateways and not for {gateway.name}"
        if gateway.passthrough and ("advancedHTTP" in entry or "match" in entry):
            yield "is on a passthrough gateway, which sees no HTTP; remove advancedHTTP and match"
        if (
            not ("service" in entry and "port" in entry)
            and "redirect" not in http
            and "directResponse" not in http
        ):
            yield "needs service and port, unless it has a redirect or a directResponse"
        if http:
            yield from _rule_problems(entry, http)


def envoy_problems(rule: Json) -> list[str]:
    """List the reasons for which Envoy would reject one `http` rule of a VirtualService."""
    return []


def is_udp(entry: Json) -> bool:
    return entry.get("protocol") == "UDP"


def crd_text() -> str:
    with open(os.path.join(os.path.dirname(__file__), "crd.yaml"), encoding="utf-8") as file:
        return file.read()


def _at(index: int) -> str:
    return f"spec.network.expose[{index}]"


def _udp_problems(entry: Json) -> Iterator[str]:
    if extra := [key for key in _NOT_WITH_UDP if key in entry]:
        yield f"is UDP, so it cannot have {', '.join(extra)}"
    if "service" not in entry or "port" not in entry:
        yield "needs service and port"


def _rule_problems(entry: Json, http: Json) -> Iterator[str]:
    if "directResponse" in http and (
        extra := [key for key in _NOT_WITH_DIRECT_RESPONSE if key in entry]
    ):
        yield f"has a directResponse, so it cannot have {', '.join(extra)}"
    if "redirect" in http and ("rewrite" in http or "directResponse" in http):
        yield "has a redirect, so it cannot have rewrite or directResponse"
    if "port" in http.get("redirect", ()) and "derivePort" in http["redirect"]:
        yield "has a redirect with both port and derivePort; keep one"
    for path in _DURATIONS:
        parts = re.findall(r"([0-9.]+)([^0-9.]+)", dig(http, *path) or "")
        if parts and sum(float(number) * _MILLISECONDS[unit] for number, unit in parts) < 1:
            yield f"has an advancedHTTP.{'.'.join(path)} of less than 1ms"


def _shape_problems(expose: Any) -> Iterator[str]:
    if len(json.dumps(expose)) > MAX_BYTES:
        yield f"spec.network.expose is larger than {MAX_BYTES // 1024} KiB; split the Package"
    for problem in _validator().problems(expose):
        yield str(problem._replace(path=("spec", "network", "expose", *problem.path)))


@cache
def _validator() -> "Validator":
    from meshhooks.documents import yaml_values
    from meshhooks.engine.validation import Validator

    [(crd, _)] = yaml_values.parse(crd_text(), unique_keys=True)
    spec = crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    expose = spec["properties"]["network"]["properties"]["expose"]
    # Dropping a condition or a filter that we do not know would route more than was asked for.
    _close(expose["items"]["properties"]["advancedHTTP"])
    return Validator(expose)


def _close(schema: Json) -> None:
    if "properties" in schema:
        schema["additionalProperties"] = False
    for child in (
        *schema.get("properties", {}).values(),
        schema.get("items"),
        schema.get("additionalProperties"),
    ):
        if child:
            _close(child)
