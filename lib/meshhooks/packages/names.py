"""The names that UDS Core gives its objects, and a suffix for those that collide."""

import re

from meshhooks.packages.model import Claim
from meshhooks.provisional import Json, records


def of_virtual_services(package: str, entries: list[Json]) -> list[str]:
    """Name the VirtualService that UDS Core makes of each entry."""
    return [sanitised(package, _gateway(entry), *_tail(entry)) for entry in entries]


def of_service_entries(package: str, entries: list[Json]) -> list[str]:
    """Name the ServiceEntry that UDS Core makes of each entry."""
    return [sanitised(package, _gateway(entry), _host(entry)) for entry in entries]


def free(name: str, package: str, identity: Claim | str, taken: set[str]) -> str:
    """Choose a name that is not taken.

    The suffix depends only on the identity, so that a run on a stale snapshot picks the same one.
    """
    candidate, tries = name, 0
    while not candidate or candidate in taken:
        stem = name[:240].rstrip("-") or "package"
        candidate = f"{stem}-{records.digest(package, identity, tries, length=8)}"
        tries += 1
    return candidate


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


def sanitised(*parts: object) -> str:
    """Join parts into a name, as UDS Core does."""
    return re.sub("[^a-z0-9]+", "-", "-".join(map(str, parts)).lower())[:250].strip("-0123456789")
