"""stop_sidecars: stops the sidecars that keep finished Job pods alive.

watch (bindings, filters) -> pod, selection, catalogue (what it sees) -> decide, shutdown
-> methods, exit_codes (what is safe) -> progress (what it stores)
"""

from datetime import datetime

from meshhooks import Comparison, Effect, Effects, Hook, Plan, Snapshots, documents
from meshhooks.sidecars.reasons import Reason
from meshhooks.sidecars.settings import Settings
from meshhooks.sidecars.watch import bindings, previewed


def _decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    """Most sweeps find no pod, and skip the imports."""
    if not any(snapshots.results.values()):
        return Plan(now)
    from meshhooks.sidecars.decide import decide

    return decide(snapshots, settings, now)


class _Effects(Effects):
    hangs = "Jobs that would hang", "red"


def _effects(plan: Comparison) -> list[Effect]:
    reasons = Reason.WillNotStop.name, Reason.SidecarUnstoppable.name
    hanging = dict.fromkeys(ref for ref, finding in plan.findings if finding.reason in reasons)
    return [Effect(_Effects.hangs, ref, "a sidecar cannot be stopped") for ref in hanging]


HOOK = Hook(
    "stop_sidecars",
    bindings,
    _decide,
    schema=documents.read_json(__file__, "settings.schema.json"),
    section="sidecars",
    reasons=Reason,
    previewed=previewed,
    effects=_effects,
    effect_kinds=_Effects,
    rivals={"sidecar-cleaner": "AOE's sidecar-cleaner", "kubitzer": "kubitzer"},
)
