"""expose_packages: keeps mesh resources in step with Package objects.

watch -> model, inventory, run (what it sees) -> admission, validation -> features (what it wants)
      -> hosts (who gets what) -> reconcile (the steps) -> resolution, status

`decide` takes every Package along that path. `extras` and `policies/` serve the features that
can be switched off.
"""

from datetime import datetime

from meshhooks import Binding, Hook, Plan, Snapshots
from meshhooks.packages.settings import Settings


def _bindings(settings: Settings) -> list[Binding]:
    from meshhooks.packages.watch import bindings

    return bindings(settings)


def _decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    """Every Service and route wakes the hook, so a cluster with no Package skips the imports."""
    if not snapshots["packages"]:
        return Plan(now)
    from meshhooks.packages.decide import decide

    return decide(snapshots, settings, now)


HOOK = Hook("expose_packages", _bindings, _decide, section="packages")
