"""Why a Package is refused. docs/validation.md lists the rules.

It may come from a file, or past UDS Core's CRD, so nothing is assumed. This module has the checks
that every run makes; those of the spec alone are in `expose`, and are imported only when needed.
"""

from collections.abc import Iterator

from meshhooks.packages.gateways import STANDARD, Gateways
from meshhooks.packages.model import Package
from meshhooks.packages.spec import is_udp
from meshhooks.packages.validation.crd import crd_text
from meshhooks.provisional import Finding, Json

__all__ = ["RULES_VERSION", "Rules", "crd_text", "envoy_problems"]

RULES_VERSION = 3  # raise it when a spec that passed may now fail

_NAME_LETTERS = "-.abcdefghijklmnopqrstuvwxyz0123456789"
_RESERVED_NAMESPACES = ("", "kube-system", "kube-public", "pepr-system")


class Rules:
    """Give it the Packages oldest first, since a UDP port goes to the first that asks."""

    def __init__(self, gateways: Gateways):
        self.gateways = gateways
        self._udp_holders: dict[tuple[str, int], str] = {}

    def refusal(self, package: Package, *, spec_passed: bool = False) -> Finding | None:
        """Say why a Package is refused, or else reserve its UDP ports.

        `spec_passed` says that this very generation passed before, and skips the costly checks.
        """
        if problem := next(self._problems(package, spec_passed), None):
            sentence = problem if problem.endswith("?") else f"{problem}."
            message = f"{sentence} Its objects stay as they are until it is fixed."
            return Finding("error", "InvalidPackage", message)
        if refusal := next(self._not_allowed(package), None):
            return refusal
        for entry in filter(is_udp, package.expose):
            self._udp_holders[_udp_port(entry)] = package.namespace
        return None

    def _problems(self, package: Package, spec_passed: bool) -> Iterator[str]:
        """Only the first counts: each check may assume that those before it passed."""
        if package.namespace in _RESERVED_NAMESPACES:
            yield f"A Package cannot be in the namespace {package.namespace!r}; move it"
        if len(package.name) > 63:
            yield "The name must have at most 63 characters, since it becomes a label value"
        if package.name.strip(_NAME_LETTERS):  # only a file can have such a name
            yield "The name may have only a to z, digits, `-` and `.`"
        if not spec_passed:
            from meshhooks.packages.validation import expose

            if fault := expose.first_fault(package):
                yield str(fault)
        yield from self._entry_problems(package)

    def _entry_problems(self, package: Package) -> Iterator[str]:
        monitored, ports = set(), set()
        for index, entry in enumerate(package.expose):
            if is_udp(entry):
                port = _udp_port(entry)
                holder = self._udp_holders.get(port, package.namespace)
                if port in ports or holder != package.namespace:
                    yield (
                        f"{_at(index)} repeats a UDP gateway and port "
                        f"that the namespace {holder} has"
                    )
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
                yield Finding("error", "GatewayNotAllowed", message)
            if gateway.namespaces is not None and package.namespace not in gateway.namespaces:
                message = (
                    f"{_at(index)} may not use this gateway. Use another, or have the namespace "
                    f"added to packages.gateways.{gateway.name}.allowedNamespaces."
                )
                yield Finding("error", "GatewayNotAllowed", message)
            if "domain" in entry and not self.gateways.allows_domain(entry):
                message = (
                    f"{_at(index)} names the domain {entry['domain']}. "
                    "Remove it, or have it added to packages.allowedDomains."
                )
                yield Finding("error", "DomainNotAllowed", message)


def envoy_problems(rule: Json) -> list[str]:
    """List why Envoy would reject one `http` rule of a VirtualService, whatever its shape."""
    from meshhooks.packages.validation import envoy

    return [str(fault) for fault in envoy.faults(rule)]


def _at(index: int) -> str:
    return f"spec.network.expose[{index}]"


def _udp_port(entry: Json) -> tuple[str, int]:
    return entry.get("gateway", ""), entry["port"]
