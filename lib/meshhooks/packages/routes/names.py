"""The names that UDS Core gives its routes. They are how its objects are found and adopted."""

from meshhooks import Json
from meshhooks.packages.model import SERVICE_ENTRY, Package
from meshhooks.packages.ownership import sanitised
from meshhooks.packages.routes.model import DesiredObject


def of(package: Package, wanted: DesiredObject) -> list[str]:
    """Name the objects that UDS Core makes of a route's entries. A new one takes the first."""
    entries = [entry.written for entry in wanted.route.entries]
    if wanted.kind == SERVICE_ENTRY:
        return [sanitised(package.name, _gateway(entries[0]), _host(entries[0]))]
    return [sanitised(package.name, _gateway(entry), *_tail(entry)) for entry in entries]


def _tail(entry: Json) -> list[object]:
    if entry.get("description"):
        return [entry["description"]]
    matches = entry.get("match", entry.get("advancedHTTP", {}).get("match", ()))
    backend = entry if "service" in entry else (entry.get("backends") or [entry])[0]
    port = int(backend["port"]) if "port" in backend else "undefined"
    service = backend.get("service", "undefined")
    return [_host(entry), port, service, *(match.get("name", "") for match in matches)]


def _gateway(entry: Json) -> str:
    return str(entry.get("gateway", "tenant"))


def _host(entry: Json) -> str:
    return "root-domain" if entry["host"] == "." else str(entry["host"])
