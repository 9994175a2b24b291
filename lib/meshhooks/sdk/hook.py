"""A hook: what it watches and may write, its settings, how it decides, and what it can tell."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from meshhooks import documents
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, dig
from meshhooks.sdk.case import Plan
from meshhooks.sdk.commands import Advice, Command, Comparison, Effect, Effects, Inspection
from meshhooks.sdk.findings import CommonReason, Mark, Reasons
from meshhooks.sdk.settings import defaults_of, merged


class Hook(NamedTuple):
    """Its functions are given its own section of the settings, which each hook types itself."""

    name: str
    bindings: Callable[[Any], list[Binding]]
    decide: Callable[[Snapshots, Any, datetime], Plan]
    schema: Json | None = None  # a JSON Schema of the keys that it has beside the shared ones
    section: str = ""  # a top-level key of the settings, in place of `hooks.NAME`
    needs_setting: str = ""  # a key whose default is unsafe, so `apply` and the chart ask for it
    reasons: type[Reasons] = Reasons

    # The runtime uses none of the rest. They are for the `meshhooks` command.
    previewed: Callable[[Any], list[Binding]] = lambda _: []  # what `plan` reads too, to forecast
    settles: bool = False  # it waits only for its own writes, so `plan` follows it to the end
    effects: Callable[[Comparison], Iterable[Effect]] = lambda _: ()
    effect_kinds: type[Effects] = Effects  # which `--fail-on` may name
    checks: Callable[[Inspection], Mapping[str, Iterable[Advice]]] = lambda _: {}  # by subject
    rivals: Mapping[str, str] = {}  # controllers with its job, by a part of their name or image
    commands: Sequence[Command] = ()

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def path(self) -> tuple[str, ...]:
        """The keys under which its settings stand."""
        return (self.section,) if self.section else ("hooks", self.name)

    @property
    def whole_schema(self) -> Json:
        """That of all its keys. Its own defaults win over the shared ones."""
        return merged(json.loads(_shared_schema()), self.schema or {})

    def settings(self, raw_settings: Json) -> Any:
        """Pick its own out of the whole settings, and fill in every default."""
        settings = merged(defaults_of(self.whole_schema), dig(raw_settings, *self.path) or {})
        return {"dryRun": raw_settings.get("dryRun", False), **settings}

    def marked(self, mark: Mark) -> set[str]:
        """Name those of its reasons that have this mark."""
        return {reason.name for reason in (*CommonReason, *self.reasons) if reason.mark == mark}


@cache
def _shared_schema() -> str:
    """As text, so that no caller can change another's copy."""
    return json.dumps(documents.read_json(__file__, "settings.schema.json"))
