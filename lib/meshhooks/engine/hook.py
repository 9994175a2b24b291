"""A hook: what it watches, what it may write, its settings, and how it decides."""

import gc
import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple, NoReturn

from meshhooks.engine import settings
from meshhooks.engine.plan import Plan
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json


class Hook(NamedTuple):
    """Its functions are given the hook's section of the settings, which each hook types itself."""

    name: str
    bindings: Callable[[Any], list[Binding]]
    decide: Callable[[Snapshots, Any, datetime], Plan]
    section: str = ""  # of a built-in hook. Any other has `hooks.NAME`.
    # What `plan` and `explain` read too, to forecast. The runtime does not watch it.
    previewed: Callable[[Any], list[Binding]] = lambda _: []
    schema: Json | None = None  # a JSON Schema of the keys that it has beside the shared ones

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def is_built_in(self) -> bool:
        return self.section in settings.SECTIONS

    @property
    def path(self) -> tuple[str, ...]:
        """The keys under which its settings stand."""
        return (self.section,) if self.is_built_in else ("hooks", self.name)

    def settings(self, given: Json) -> Any:
        """Pick its own out of the whole settings, and fill in every default."""
        return settings.at(given, self.path, self.schema)

    def main(self, *, module: str = "") -> NoReturn:
        """Be the executable. `module` is the key of the values of its addon-operator module."""
        from meshhooks.engine import runner

        status = runner.main(self, sys.argv[1:], module)
        gc.freeze()  # or Python would search all that is left for garbage on its way out
        sys.exit(status)
