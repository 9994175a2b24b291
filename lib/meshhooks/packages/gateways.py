"""What a gateway's name stands for, and how Istio compares the hosts on it.

Where the settings say nothing of a gateway, UDS Core's conventions hold.
"""

import re
from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

from meshhooks import InputError, Json
from meshhooks.packages.settings import Api, GatewaySettings, Settings

STANDARD = ("tenant", "admin", "passthrough")

_CONVENTIONAL_ADDRESS = re.compile(r"(.+)-ingressgateway\.istio-\1-gateway\.svc\..*")


class Parent(NamedTuple):
    """A Gateway of Gateway API. What the settings do not say is empty."""

    namespace: str
    name: str
    listener: str = ""
    service: str = ""
    pod_labels: dict[str, str] | None = None
    account: str = ""

    def overlaps(self, other: "Parent") -> bool:
        """Say whether routes on the two can share a listener."""
        listeners = {self.listener, other.listener} - {""}
        return (self.namespace, self.name) == (other.namespace, other.name) and len(listeners) < 2


class Gateway(NamedTuple):
    name: str
    namespace: str
    ref: str  # as a VirtualService names it, and as every claim does
    address: str
    domain: str
    passthrough: bool
    namespaces: list[str] | None  # None lets all use it
    service_entry_port: int | None  # None where its hosts get no ServiceEntry
    service_entry_protocol: str
    pod_labels: dict[str, str]
    account: str
    api: Api
    parent: Parent
    is_kubernetes: bool = False  # the address and the pods are those of `parent`
    is_as_stored: bool = False  # it is read from a route, so its pods are a guess


class Gateways:
    def __init__(self, settings: Settings):
        self.settings = settings
        self._admin_domain = settings.get("adminDomain") or f"admin.{settings['domain']}"
        self._known = {name: self._describe(name) for name in settings["gateways"]}

    def of(self, entry: Json) -> Gateway:
        return self.named(entry.get("gateway", "tenant"))

    def named(self, name: str) -> Gateway:
        if name not in self._known:
            self._known[name] = self._describe(name)
        return self._known[name]

    def on_gateway_api(self) -> list[Gateway]:
        """List those that have a Gateway of Gateway API, and refuse two that would share one."""
        listed = self.settings["gateways"]
        found = [self._known[name] for name in listed if _has_parent(listed[name])]
        for one, other in combinations(found, 2):
            if one.parent.overlaps(other.parent) and one.ref != other.ref:
                raise InputError(
                    f"packages.gateways.{one.name} and {other.name} name one kubernetesGateway; "
                    "give each its own `listener`"
                )
        return found

    def host(self, entry: Json) -> str:
        domain = entry.get("domain") or self.of(entry).domain
        return str(domain if entry["host"] == "." else f"{entry['host']}.{domain}").lower()

    def allows_domain(self, entry: Json) -> bool:
        usual = self.settings["domain"], self._admin_domain, self.of(entry).domain
        return entry["domain"].lower() in (*usual, *self.settings["allowedDomains"])

    def is_ingress(self, address: str) -> bool:
        listed = (self._known[name].address for name in self.settings["gateways"])
        return bool(_CONVENTIONAL_ADDRESS.fullmatch(address)) or address in listed

    def _describe(self, name: str) -> Gateway:
        listed = self.settings["gateways"].get(name)
        if listed is None:  # by convention part of a name is enough, so `non-admin` is an admin one
            admin, passthrough = "admin" in name, "passthrough" in name
        else:
            admin, passthrough = name == "admin", name == "passthrough"
        raw: GatewaySettings = listed or {}
        namespace = raw.get("namespace", f"istio-{name}-gateway")
        service = raw.get("service", f"{name}-ingressgateway")
        service_entry = raw.get("serviceEntry", {})
        port = service_entry.get("port", 443)
        istio_name = raw.get("name", f"{name}-gateway")
        parent = raw.get("kubernetesGateway", {})
        return Gateway(
            name=name,
            namespace=namespace,
            ref=f"{namespace}/{istio_name}",
            address=f"{service}.{namespace}.svc.{self.settings['clusterDomain']}",
            domain=raw.get("domain") or (self._admin_domain if admin else self.settings["domain"]),
            passthrough=raw.get("passthrough", passthrough),
            namespaces=raw.get("allowedNamespaces"),
            service_entry_port=port if service_entry.get("enabled", True) else None,
            service_entry_protocol=service_entry.get("protocol", "HTTP" if port == 80 else "HTTPS"),
            # Istio's chart gives its Service, its pods' label and their account one name.
            pod_labels=raw.get("podLabels", {"app": service}),
            account=raw.get("serviceAccount", service),
            api=raw.get("api", "istio"),
            parent=Parent(
                parent.get("namespace", namespace),
                parent.get("name", istio_name),
                parent.get("listener", ""),
                parent.get("service", ""),
                parent.get("podLabels"),
                parent.get("serviceAccount", ""),
            ),
        )


def uses_gateway_api(settings: Settings) -> bool:
    """Say whether any gateway is on Gateway API, or names a Gateway there that it may move to."""
    return any(map(_has_parent, settings["gateways"].values()))


def _has_parent(raw: GatewaySettings) -> bool:
    return raw.get("api", "istio") != "istio" or "kubernetesGateway" in raw


def host_covers(wide: str, narrow: str) -> bool:
    """Say whether `wide` matches every name that `narrow` does. A `*` is any number of labels."""
    return wide == narrow or (wide.startswith("*") and narrow.endswith(wide[1:]))


def hosts_overlap(first: str, second: str) -> bool:
    """Say whether some name matches both."""
    return host_covers(first, second) or host_covers(second, first)


def wildcards_over(host: str) -> list[str]:
    """List the other wildcards that cover a host, the narrowest first."""
    labels = host.split(".")
    every = [".".join(["*", *labels[depth:]]) for depth in range(1, len(labels) + 1)]
    return [wildcard for wildcard in every if wildcard != host]


def first_over(host: str, names: Iterable[str]) -> str:
    """Give the first of these names that covers a host, if any does."""
    return next((name for name in names if host_covers(name, host)), "")
