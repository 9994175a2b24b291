"""A namespace's connections as a table, and entries of `allow` to paste."""

import json
from collections.abc import Iterator

from meshhooks.cli.output.terminal import say
from meshhooks.protocol.objects import Json
from meshhooks.traffic import connections
from meshhooks.traffic.mesh import Mesh


def table(mesh: Mesh, namespace: str) -> Iterator[str]:
    if namespace not in mesh.workloads:
        yield f"No workload of {namespace} was seen, so no connection can be listed."
        return
    rows = []
    for each in connections.among(mesh, namespace):
        caller = str(each.caller) + (", if no rule names it" if each.but else "")
        for causes in dict.fromkeys(ports.depends_on for ports in each.ports):
            listed = ", ".join(str(ports) for ports in each.ports if ports.depends_on == causes)
            unsure = f"; depends on {'; '.join(causes)}" if causes else ""
            rows.append((caller, str(each.callee), listed + unsure))
    rows = [("From", "To", "Ports"), *sorted(set(rows))]
    left, middle = (max(len(row[column]) for row in rows) for column in (0, 1))
    yield from (f"{one:{left}}  {other:{middle}}  {ports}" for one, other, ports in rows)
    yield "Where an end is not one workload, its own policies count too. Addresses are not listed."


def show_entries(namespace: str, package: str, entries: list[Json]) -> None:
    say(f"Add to spec.network.allow of Package {namespace}/{package}:")
    for entry in entries:
        for index, (key, value) in enumerate(entry.items()):
            say("    " if index else "  - ", f"{key}: {json.dumps(value)}")  # JSON is YAML too
