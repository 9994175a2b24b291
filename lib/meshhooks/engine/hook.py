"""A hook: what it watches and how it decides."""

import sys
from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple, NoReturn

from meshhooks.engine.plan import Plan
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots


class Hook(NamedTuple):
    """Its functions are given the hook's section of the settings, which each hook types itself."""

    name: str
    bindings: Callable[[Any], list[Binding]]
    decide: Callable[[Snapshots, Any, datetime], Plan]
    section: str = ""
    # What `plan` and `explain` read too, to forecast. The runtime does not watch it.
    previewed: Callable[[Any], list[Binding]] = lambda _: []

    def main(self, *, module: str = "") -> NoReturn:
        """Be the executable. `module` is the key of the values of its addon-operator module."""
        from meshhooks.engine import runner

        sys.exit(runner.main(self, sys.argv[1:], module))
