"""Which containers are sidecars: the built-in entries, as the settings change them."""

import json
import os
from typing import Literal

from meshhooks.engine import expressions, settings
from meshhooks.engine.plan import Case
from meshhooks.errors import InputError
from meshhooks.sidecars.pod import ASSIGN_ANNOTATION, Container, Pod
from meshhooks.sidecars.settings import Entry

_METHOD_NEEDS = {"exec": ("command",), "http": ("port", "path"), "signal": ()}


class Catalogue:
    def __init__(self, changes: dict[str, Entry]):
        with open(
            os.path.join(os.path.dirname(__file__), "catalogue.json"), encoding="utf-8"
        ) as file:
            built_in = json.load(file)
        self.entries: dict[str, Entry] = settings.entries(
            built_in, changes, "sidecars.catalogue", ("methods",)
        )
        for name, entry in self.entries.items():
            for index, method in enumerate(entry["methods"]):
                if missing := [key for key in _METHOD_NEEDS[method["type"]] if key not in method]:
                    raise InputError(
                        f"sidecars.catalogue.{name}.methods[{index}] needs `{missing[0]}`"
                    )
        self._by_container: dict[str, list[Entry]] = {}

    def sidecars(self, case: Case, pod: Pod) -> dict[str, Entry]:
        """The entry for each sidecar, by container name. Every other container is work."""
        found = self._assigned(case, pod) if ASSIGN_ANNOTATION in pod.annotations else {}
        for container in pod.containers:
            for entry in self._candidates(container.name):
                if container.name not in found and _recognises(entry, container):
                    found[container.name] = entry
        return found

    def reads(self, source: Literal["flag", "env", "annotation"]) -> list[str]:
        """Every `flag`, `env` or `annotation` that a method looks at."""
        methods = [method for entry in self.entries.values() for method in entry["methods"]]
        lookups = [
            lookup
            for method in methods
            for lookup in (method.get("portFrom"), method.get("needs"), method.get("exitsZeroWith"))
        ]
        return sorted({lookup[source] for lookup in lookups if lookup and source in lookup})

    def _candidates(self, name: str) -> list[Entry]:
        if name not in self._by_container:
            entries = self.entries.values()
            self._by_container[name] = [
                e for e in entries if name in e.get("containers", ()) or takes_any_name(e)
            ]
        return self._by_container[name]

    def _assigned(self, case: Case, pod: Pod) -> dict[str, Entry]:
        found, names = {}, [container.name for container in pod.containers]
        for pair in filter(
            str.strip, pod.annotations[ASSIGN_ANNOTATION].replace("\n", ",").split(",")
        ):
            container, _, entry = (part.strip() for part in pair.partition("="))
            if container in names and entry in self.entries:
                found[container] = self.entries[entry]
            else:
                message = (
                    f"{ASSIGN_ANNOTATION} has {pair.strip()[:80]!r}, which is ignored. "
                    "Write CONTAINER=ENTRY, "
                    f"with a container of this pod and one of {', '.join(self.entries)}."
                )
                case.find("warning", "BadAssignment", message)
        return found


def takes_any_name(entry: Entry) -> bool:
    return not entry.get("containers") and "when" in entry


def _recognises(entry: Entry, container: Container) -> bool:
    if signs := entry.get("signs"):
        image = container.image.partition("@")[0].rpartition("/")[2].partition(":")[0]
        if image not in signs.get("images", ()) and container.flags.keys().isdisjoint(
            signs.get("flags", ())
        ):
            return False
    return "when" not in entry or expressions.holds(entry["when"], container.parts)
