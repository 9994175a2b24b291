"""Which containers are sidecars: the built-in entries, as the settings change them."""

from typing import Literal

from meshhooks import Case, InputError, documents, entries, expressions
from meshhooks.sidecars.pod import ASSIGN_ANNOTATION, Container, Pod
from meshhooks.sidecars.reasons import Reason
from meshhooks.sidecars.settings import Entry, Source

WORK = "work"  # what a pod's owner assigns to a container that is no sidecar

_METHOD_NEEDS = {"exec": ("command",), "http": ("port", "path"), "signal": ()}


class Catalogue:
    def __init__(self, changes: dict[str, Entry]):
        built_in = documents.read_json(__file__, "catalogue.json")
        self.entries: dict[str, Entry] = entries(
            built_in, changes, "sidecars.catalogue", ("methods",)
        )
        for name, entry in self.entries.items():
            for index, method in enumerate(entry["methods"]):
                if missing := [key for key in _METHOD_NEEDS[method["type"]] if key not in method]:
                    raise InputError(
                        f"sidecars.catalogue.{name}.methods[{index}] needs `{missing[0]}`"
                    )
        self._candidates: dict[tuple[str, str, str, str], list[Entry]] = {}

    def sidecars(self, case: Case, pod: Pod) -> dict[str, Entry]:
        """The entry for each sidecar, by container name. Every other container is work."""
        assigned = self._assigned(case, pod) if ASSIGN_ANNOTATION in pod.annotations else {}
        found = {name: entry for name, entry in assigned.items() if entry}
        for container in pod.containers:
            if container.name in assigned:
                continue
            for entry in self._candidates_for(container):
                if _meets_conditions(entry, container):
                    found[container.name] = entry
                    break
        return found

    def reads(self, source: Literal["flag", "env", "annotation"]) -> list[str]:
        """Every `flag`, `env` or `annotation` that an entry looks at."""
        lookups: list[Source | None] = []
        for entry in self.entries.values():
            lookups += [entry.get("configFrom"), entry.get("graceFrom")]
            for method in entry["methods"]:
                lookups += [method.get("portFrom"), method.get("needs")]
                lookups.append(method.get("exitsZeroWith"))
        return sorted({lookup[source] for lookup in lookups if lookup and source in lookup})

    def _candidates_for(self, container: Container) -> list[Entry]:
        """List the entries that know its name, then those that know what it runs."""
        key = container.name, container.image, container.program, container.subcommand
        if key not in self._candidates:
            entries = self.entries.values()
            by_name = [
                entry
                for entry in entries
                if container.name in entry.get("containers", ()) or takes_any_name(entry)
            ]
            by_command = [entry for entry in entries if _runs(entry, container)]
            self._candidates[key] = by_name + by_command
        return self._candidates[key]

    def _assigned(self, case: Case, pod: Pod) -> dict[str, Entry | None]:
        """Return the entry of each container that the annotation names, or None for work."""
        found, names = {}, [container.name for container in pod.containers]
        for container, entry in pod.assignments().items():
            if container in names and (entry in self.entries or entry == WORK):
                found[container] = self.entries.get(entry)
                continue
            pair = f"{container}={entry}" if entry else container
            message = (
                f"{ASSIGN_ANNOTATION} has {pair[:80]!r}, which is ignored. Write CONTAINER=ENTRY, "
                f"with a container of this pod and one of {', '.join([*self.entries, WORK])}."
            )
            case.add(Reason.BadAssignment(message))
        return found


def takes_any_name(entry: Entry) -> bool:
    """Say whether the entry's condition alone recognises a container."""
    return "when" in entry and not entry.get("containers") and not entry.get("images")


def _runs(entry: Entry, container: Container) -> bool:
    """Say whether the container runs the entry's own command, in its image or under its prefix."""
    path = f"/{_repository(container.image)}"
    has_image = any(path.endswith(f"/{image}") for image in entry.get("images", ()))
    prefixes = tuple(name[:-1] for name in entry.get("containers", ()) if name.endswith("*"))
    return (
        (has_image or container.name.startswith(prefixes))
        and container.program in ("", *entry.get("programs", ()))
        and container.subcommand in entry.get("subcommands", [""])
    )


def _meets_conditions(entry: Entry, container: Container) -> bool:
    if signs := entry.get("signs"):
        has_image = _repository(container.image).rpartition("/")[2] in signs.get("images", ())
        if not has_image and container.flags.keys().isdisjoint(signs.get("flags", ())):
            return False
    return "when" not in entry or expressions.holds(entry["when"], container.parts)


def _repository(image: str) -> str:
    """Drop the digest and the tag, but not a registry's port."""
    path, slash, name = image.partition("@")[0].rpartition("/")
    return path + slash + name.partition(":")[0]
