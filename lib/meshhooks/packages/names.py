"""The names that UDS Core gives its objects, and a suffix for those that collide."""

import re

from meshhooks.engine import records
from meshhooks.packages.model import Claim
from meshhooks.protocol.objects import Json


def of_virtual_service(package: str, entry: Json) -> str:
    matches = entry.get("match", entry.get("advancedHTTP", {}).get("match", ()))
    backend = (
        int(entry["port"]) if "port" in entry else "undefined",
        entry.get("service", "undefined"),
    )
    tail = [_host(entry), *backend, *(match.get("name", "") for match in matches)]
    return _sanitised(
        package,
        entry.get("gateway", "tenant"),
        *([entry["description"]] if entry.get("description") else tail),
    )


def of_service_entry(package: str, entry: Json) -> str:
    return _sanitised(package, entry.get("gateway", "tenant"), _host(entry))


def free(name: str, package: str, claim: Claim, taken: set[str]) -> str:
    """Choose a name that is not taken.

    The suffix depends only on the identity, so that a run on a stale snapshot picks the same one.
    """
    candidate, tries = name, 0
    while not candidate or candidate in taken:
        candidate = (
            f"{name[:240].rstrip('-') or 'package'}"
            f"-{records.digest(package, claim, tries, length=8)}"
        )
        tries += 1
    return candidate


def _host(entry: Json) -> str:
    return "root-domain" if entry["host"] == "." else str(entry["host"])


def _sanitised(*parts: object) -> str:
    return re.sub("[^a-z0-9]+", "-", "-".join(map(str, parts)).lower())[:250].strip("-0123456789")
