"""stop_sidecars: stops the sidecars that keep finished Job pods alive.

watch (bindings, filters) -> pod, chosen, catalogue (what it sees) -> decide, forecast, shutdown
-> methods, failure_policy, lessons (what is safe) -> progress (what it stores)
"""

from datetime import datetime

from meshhooks import Hook, Plan, Snapshots
from meshhooks.sidecars.settings import Settings
from meshhooks.sidecars.watch import bindings, previewed


def _decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    """Most sweeps find no pod, and skip the imports."""
    if not any(snapshots.results.values()):
        return Plan(now)
    from meshhooks.sidecars.decide import decide

    return decide(snapshots, settings, now)


HOOK = Hook("stop_sidecars", bindings, _decide, section="sidecars", previewed=previewed)
