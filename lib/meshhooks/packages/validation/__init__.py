"""Why a Package is refused. docs/reference/validation.md lists the rules.

It may come from a file, or past UDS Core's CRD, so nothing is assumed. This module has the checks
that every run makes. Those of the spec alone are imported only when needed:

sections -> typos, schema (its shape) -> istiod, envoy (its values) -> header_values, regexes
"""

from collections.abc import Iterator

from meshhooks import Finding, Json
from meshhooks.packages.gateways import STANDARD, Gateways
from meshhooks.packages.model import Package
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import is_udp
from meshhooks.packages.validation.faults import MAX_BYTES

__all__ = ["MAX_BYTES", "RULES_VERSION", "Rules", "envoy_problems", "spec_fault"]

RULES_VERSION = 5  # raise it when a spec that passed may now fail

_NAME_LETTERS = "-.abcdefghijklmnopqrstuvwxyz0123456789"
_RESERVED_NAMESPACES = ("", "kube-system", "kube-public", "pepr-system")


class Rules:
    def __init__(self, gateways: Gateways):
        self.gateways = gateways

    def refusal(self, package: Package, fault: str) -> Finding | None:
        """Say why a Package is refused. `fault` is what `spec_fault` gives for it."""
        if problem := next(self._problems(package, fault), None):
            sentence = problem if problem.endswith("?") else f"{problem}."
            message = f"{sentence} Its objects stay as they are until it is fixed."
            return Reason.InvalidPackage(message)
        return next(self._not_allowed(package), None)

    def _problems(self, package: Package, fault: str) -> Iterator[str]:
        """Only the first counts: each check may assume that those before it passed."""
        if package.namespace in _RESERVED_NAMESPACES:
            yield f"A Package cannot be in the namespace {package.namespace!r}; move it"
        if len(package.name) > 63:
            yield "The name must have at most 63 characters, since it becomes a label value"
        if package.name.strip(_NAME_LETTERS):  # only a file can have such a name
            yield "The name may have only a to z, digits, `-` and `.`"
        if fault:
            yield fault
        yield from self._entry_problems(package)

    def _entry_problems(self, package: Package) -> Iterator[str]:
        monitored, ports = set(), set()
        for index, entry in enumerate(package.expose):
            if is_udp(entry):
                port = entry.get("gateway", ""), entry["port"]
                if port in ports:
                    yield f"{_at(index)} repeats a UDP gateway and port; keep one"
                ports.add(port)
                continue
            for problem in self._gateway_problems(entry):
                yield f"{_at(index)} {problem}"
            if "uptime" in entry:
                if (host := self.gateways.host(entry)) in monitored:
                    yield f"{_at(index)} is the second entry with uptime for {host}; keep one"
                monitored.add(host)

    def _gateway_problems(self, entry: Json) -> Iterator[str]:
        gateway = self.gateways.of(entry)
        if len(self.gateways.host(entry)) > 253:
            yield "has a host of more than 253 characters with its domain"
        if "domain" in entry:
            labels = entry["domain"].split(".")
            if gateway.name in STANDARD:
                yield f"has a domain, which is for custom gateways and not for {gateway.name}"
            if labels[-1].isdigit() or max(map(len, labels)) > 63:
                yield "needs a domain with no part of over 63 characters, and no number at its end"
        if gateway.passthrough and ("advancedHTTP" in entry or "match" in entry):
            yield "is on a passthrough gateway, which sees no HTTP; remove advancedHTTP and match"

    def _not_allowed(self, package: Package) -> Iterator[Finding]:
        settings = self.gateways.settings
        for index, entry in enumerate(package.expose):
            gateway = self.gateways.of(entry)
            if settings["listedGatewaysOnly"] and gateway.name not in settings["gateways"]:
                message = (
                    f"{_at(index)} uses the gateway {gateway.name}, which is not listed. "
                    "Use another, or have it added to packages.gateways."
                )
                yield Reason.GatewayNotAllowed(message)
            if gateway.namespaces is not None and package.namespace not in gateway.namespaces:
                message = (
                    f"{_at(index)} may not use this gateway. Use another, or have the namespace "
                    f"added to packages.gateways.{gateway.name}.allowedNamespaces."
                )
                yield Reason.GatewayNotAllowed(message)
            if "domain" in entry and not self.gateways.allows_domain(entry):
                message = (
                    f"{_at(index)} names the domain {entry['domain']}. "
                    "Remove it, or have it added to packages.allowedDomains."
                )
                yield Reason.DomainNotAllowed(message)


def spec_fault(package: Package) -> str:
    """Make the costly checks, which read the spec and nothing else."""
    from meshhooks.packages.validation import sections

    return str(sections.of_expose(package) or "")


def envoy_problems(rule: Json) -> list[str]:
    """List why Envoy would reject one `http` rule of a VirtualService, whatever its shape."""
    from meshhooks.packages.validation import envoy

    return [str(fault) for fault in envoy.faults(rule)]


def _at(index: int) -> str:
    return f"spec.network.expose[{index}]"
