"""What a gateway's name stands for: the settings' word, or else UDS Core's conventions."""

import re
from typing import NamedTuple

from meshhooks.packages.settings import GatewaySettings, Settings
from meshhooks.protocol.objects import Json

STANDARD = ("tenant", "admin", "passthrough")

_CONVENTIONAL_ADDRESS = re.compile(r"(.+)-ingressgateway\.istio-\1-gateway\.svc\..*")


class Gateway(NamedTuple):
    name: str
    namespace: str
    ref: str  # as a VirtualService names it
    address: str
    domain: str
    passthrough: bool
    namespaces: list[str] | None  # None lets all use it
    service_entry_port: int | None  # None where its hosts get no ServiceEntry
    service_entry_protocol: str
    pod_labels: dict[str, str]
    account: str


class Gateways:
    def __init__(self, settings: Settings):
        self.settings = settings
        self._admin_domain = settings.get("adminDomain") or f"admin.{settings['domain']}"
        self._known = {name: self._describe(name) for name in settings["gateways"]}

    def of(self, entry: Json) -> Gateway:
        name = entry.get("gateway", "tenant")
        if name not in self._known:
            self._known[name] = self._describe(name)
        return self._known[name]

    def host(self, entry: Json) -> str:
        domain = entry.get("domain") or self.of(entry).domain
        return str(domain if entry["host"] == "." else f"{entry['host']}.{domain}").lower()

    def allows_domain(self, entry: Json) -> bool:
        own = (self.settings["domain"], self._admin_domain, self.of(entry).domain)
        return entry["domain"].lower() in (*own, *self.settings["allowedDomains"])

    def is_ingress(self, address: str) -> bool:
        listed = (self._known[name].address for name in self.settings["gateways"])
        return bool(_CONVENTIONAL_ADDRESS.fullmatch(address)) or address in listed

    def _describe(self, name: str) -> Gateway:
        listed = self.settings["gateways"].get(name)
        if listed is None:  # by convention part of a name is enough, so `non-admin` is an admin one
            admin, passthrough = "admin" in name, "passthrough" in name
        else:
            admin, passthrough = name == "admin", name == "passthrough"
        given: GatewaySettings = listed or {}
        namespace = given.get("namespace", f"istio-{name}-gateway")
        service = given.get("service", f"{name}-ingressgateway")
        service_entry = given.get("serviceEntry", {})
        port = service_entry.get("port", 443)
        return Gateway(
            name=name,
            namespace=namespace,
            ref=f"{namespace}/{given.get('name', f'{name}-gateway')}",
            address=f"{service}.{namespace}.svc.{self.settings['clusterDomain']}",
            domain=given.get("domain")
            or (self._admin_domain if admin else self.settings["domain"]),
            passthrough=given.get("passthrough", passthrough),
            namespaces=given.get("allowedNamespaces"),
            service_entry_port=port if service_entry.get("enabled", True) else None,
            service_entry_protocol=service_entry.get("protocol", "HTTP" if port == 80 else "HTTPS"),
            # Istio's chart gives its Service, its pods' label and their account one name.
            pod_labels=given.get("podLabels", {"app": service}),
            account=given.get("serviceAccount", service),
        )
