"""Which containers are sidecars: the built-in entries, as the settings change them."""

import json
import os

from meshhooks.engine import expressions, settings
from meshhooks.engine.plan import Case
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json
from meshhooks.sidecars.pod import ASSIGN_ANNOTATION, Container, Pod

_METHOD_NEEDS = {"exec": ("command",), "http": ("port", "path"), "signal": ()}


class Catalogue:
    def __init__(self, changes: Json):
        with open(os.path.join(os.path.dirname(__file__), "catalogue.json"), encoding="utf-8") as file:
            self.entries = settings.entries(json.load(file), changes, "sidecars.catalogue", ("methods",))
        for name, entry in self.entries.items():
            for index, method in enumerate(entry["methods"]):
                if missing := [key for key in _METHOD_NEEDS[method["type"]] if key not in method]:
                    raise InputError(f"sidecars.catalogue.{name}.methods[{index}] needs `{missing[0]}`")
        self._by_container: dict[str, list[Json]] = {}

    def sidecars(self, case: Case, pod: Pod) -> dict[str, Json]:
        """The entry for each sidecar, by container name. Every other container is work."""
        found = self._assigned(case, pod) if ASSIGN_ANNOTATION in pod.annotations else {}
        for container in pod.containers:
            for entry in self._candidates(container.name):
                if container.name not in found and _recognises(entry, container):
                    found[container.name] = entry
        return found

    def reads(self, source: str) -> list[str]:
        """Every `flag`, `env` or `annotation` that a method looks at."""
        methods = [method for entry in self.entries.values() for method in entry["methods"]]
        lookups = [method.get(key, {}) for method in methods for key in ("portFrom", "needs", "exitsZeroWith")]
        return sorted({lookup[source] for lookup in lookups if source in lookup})

    def _candidates(self, name: str) -> list[Json]:
        if name not in self._by_container:
            entries = self.entries.values()
            self._by_container[name] = [e for e in entries if name in e.get("containers", ()) or takes_any_name(e)]
        return self._by_container[name]

    def _assigned(self, case: Case, pod: Pod) -> dict[str, Json]:
        found, names = {}, [container.name for container in pod.containers]
        for pair in filter(str.strip, pod.annotations[ASSIGN_ANNOTATION].replace("\n", ",").split(",")):
            container, _, entry = (part.strip() for part in pair.partition("="))
            if container in names and entry in self.entries:
                found[container] = self.entries[entry]
            else:
                message = (
                    f"{ASSIGN_ANNOTATION} has {pair.strip()[:80]!r}, which is ignored. Write CONTAINER=ENTRY, "
                    f"with a container of this pod and one of {', '.join(self.entries)}."
                )
                case.find("warning", "BadAssignment", message)
        return found


def takes_any_name(entry: Json) -> bool:
    return not entry.get("containers") and "when" in entry


def _recognises(entry: Json, container: Container) -> bool:
    if signs := entry.get("signs"):
        image = container.image.partition("@")[0].rpartition("/")[2].partition(":")[0]
        if image not in signs.get("images", ()) and container.flags.keys().isdisjoint(signs.get("flags", ())):
            return False
    return "when" not in entry or expressions.holds(entry["when"], container.parts)
