"""The binding context that starts a run. Only its newest snapshots count, never the event."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from meshhooks.errors import InputError
from meshhooks.protocol.bindings import PACKED, Binding, Watch, skipped_watches
from meshhooks.protocol.objects import Json, Ref


class Snapshots:
    """Filter results by binding name.

    A binding that was skipped, or whose kind is not installed, is absent, and reads as empty.
    """

    def __init__(
        self,
        results: Mapping[str, list[Json]],
        in_scope: Callable[[Ref], bool] = lambda _: True,
        notes: Mapping[str, str] | None = None,
        *,
        preview: bool = True,
        skipped: Sequence[Watch] = (),
    ):
        self.results, self.skipped = results, skipped
        self.notes = notes or {}  # by UID, what the last run gave to `Case.note`
        # The command line narrows what is acted on, never what is seen.
        self.in_scope = in_scope
        self.preview = preview  # whether anyone will read the cases that have nothing to say
        self.keeps_notes = False  # so that work can be left to the next run
        self.sees_pruning = False  # whether a dry run will test `require_stored`
        self._keys = {key.partition("@")[0]: key for key in results}

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> list[Json]:
        return self.get(name)

    def get(self, name: str) -> list[Json]:
        """Read a binding that the settings may leave out. In a test, `[]` would fail on it."""
        return self.results[self._keys[name]] if name in self._keys else []

    def is_forbidden(self, binding: Binding) -> bool:
        """Say whether a binding is absent for lack of a right, and not for lack of its kind."""
        versions = (binding.watch._replace(api_version=each) for each in binding.versions)
        return binding.name not in self and any(each in self.skipped for each in versions)

    def for_a_run(self, *, preview: bool, keeps_notes: bool, sees_pruning: bool) -> "Snapshots":
        """Return the same snapshots, marked with the kind of run that reads them."""
        marked = type(self)(self.results, self.in_scope, self.notes, skipped=self.skipped)
        marked.preview, marked.keeps_notes, marked.sees_pruning = preview, keeps_notes, sees_pruning
        return marked

    def plus(self, name: str, results: list[Json]) -> "Snapshots":
        """Return these snapshots and one more."""
        every = {**self.results, name: results}
        return Snapshots(every, self.in_scope, self.notes, skipped=self.skipped).for_a_run(
            preview=self.preview, keeps_notes=self.keeps_notes, sees_pruning=self.sees_pruning
        )

    def api_version(self, name: str, preferred: str) -> str:
        """The version that the binding watches: see `Binding.at`."""
        return self._keys.get(name, name).partition("@")[2] or preferred

    def as_context(self, group: str) -> list[Json]:
        items = {
            key: [{"filterResult": result} for result in found]
            for key, found in self.results.items()
        }
        return [{"binding": "sweep", "groupName": group, "snapshots": items, "type": "Group"}]


class Context(NamedTuple):
    bindings: list[str]
    results: dict[str, list[Json]] | None  # None when the run came with no snapshots
    skipped: tuple[Watch, ...] = ()  # left out at `--config`, for lack of a right


def read(path: str | None) -> Context:
    if not path:
        raise InputError(
            "BINDING_CONTEXT_PATH is not set: let shell-operator run this hook, or use --config"
        )
    try:
        with open(path, "rb") as file:
            return _unpack(json.loads(file.read()))
    except OSError as error:
        raise InputError(f"cannot read the binding context {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"the binding context {path} is empty, cut short or not JSON: {error}"
        ) from None
    except (AttributeError, LookupError, TypeError):
        raise InputError(
            f"the binding context {path} is not the list that shell-operator writes"
        ) from None


def _unpack(contexts: list[Json]) -> Context:
    if not contexts:
        raise ValueError("it holds no context")
    names = [str(context["binding"]) for context in contexts]
    newest = next((context for context in reversed(contexts) if "snapshots" in context), {})
    if newest.get("snapshots") is None:
        return Context(names, None)
    results = {key: _results(items or []) for key, items in newest["snapshots"].items()}
    return Context(names, results, skipped_watches(newest.get("groupName") or ""))


def _results(items: list[Json]) -> list[Json]:
    results = [result for item in items if isinstance(result := item.get("filterResult"), dict)]
    packed = [result[PACKED] for result in results if PACKED in result]
    if not packed:  # a recording
        return [result for result in results if result]
    # One call of the parser is quicker than one for each, and its results share their keys.
    unpacked: list[Json] = json.loads(f"[{','.join(packed)}]")
    return unpacked
