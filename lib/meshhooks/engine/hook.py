"""A hook: what it watches and how it decides. Everything that runs one starts here."""

import sys
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple, NoReturn

from meshhooks.engine import pause
from meshhooks.engine.plan import Plan
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json


class Hook(NamedTuple):
    name: str
    bindings: Callable[[Json], list[Binding]]  # given the hook's section of the settings
    decide: Callable[[Snapshots, Json, datetime], Plan]
    section: str = ""

    def plan(self, snapshots: Snapshots, settings: Json, now: datetime) -> Plan:
        """The decision, less what is out of scope or paused. The runtime and the command line both call this."""
        plan = self.decide(snapshots, settings, now)
        plan.cases = [case for case in plan.cases if snapshots.in_scope(case.subject)]
        pause.honour(self.name, snapshots, plan)
        return plan

    def main(self, *, module: str = "") -> NoReturn:
        """Be the executable. `module` is the key of the values of the addon-operator module that holds it."""
        from meshhooks.engine import runner

        sys.exit(runner.main(self, sys.argv[1:], module))
