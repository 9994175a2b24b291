"""refresh_proxies: reports and rolls workloads whose proxy is stale or missing.

watch, model -> injection, injector (what a pod would get) -> diagnosis (what it has) -> decide
-> rollout, next_roll (one workload) -> soak (what a wave has shown) -> waves (their order)
-> progress, revisions (how far). ambient/ judges a roll that takes a sidecar away, and moves
prints that.
"""

from collections.abc import Iterator

from meshhooks import Advice, Comparison, Effect, Effects, Hook, Inspection, documents
from meshhooks.proxies import moves, revisions
from meshhooks.proxies.decide import decide, survey
from meshhooks.proxies.reasons import Reason
from meshhooks.proxies.watch import bindings, previewed


class _Effects(Effects):
    rolled = "Workloads rolled", "yellow"


def _effects(plan: Comparison) -> Iterator[Effect]:
    """List the workloads that are rolled, now or in their turn."""
    for item in survey(plan.after, plan.settings, plan.now).queue if plan.busy else ():
        if item.workload in plan.busy and item.state in ("next", "waiting"):
            note = f"it waits for {item.detail}" if item.detail else ""
            yield Effect(_Effects.rolled, item.workload, f"to {item.target}", note)


def _halts(seen: Inspection) -> Iterator[Advice]:
    findings, reasons = seen.findings(), (Reason.SoakFailed.name, Reason.NotSoaked.name)
    halts = [f"{ref}: {each.message}" for ref, each in findings or () if each.reason in reasons]
    yield from (("problem", halt) for halt in halts)
    if findings is not None and not halts:
        yield "ok", "No upgrade of the proxies is halted."


HOOK = Hook(
    "refresh_proxies",
    bindings,
    decide,
    schema=documents.read_json(__file__, "settings.schema.json"),
    section="proxies",
    reasons=Reason,
    previewed=previewed,
    effects=_effects,
    effect_kinds=_Effects,
    checks=lambda seen: {"for a halted upgrade": _halts(seen)},
    rivals={"d8-system/deckhouse": "Deckhouse"},
    commands=[revisions.COMMAND, moves.COMMAND],
)
