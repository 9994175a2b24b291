"""expose_packages: keeps mesh resources in step with Package objects.

watch -> model, gateways, parents, ownership, cluster (what it sees)
      -> reading, validation -> spec (a Package as typed records)
      -> confirmation (what the settings may not yet change)
      -> egress, routes, login, policies, monitors (what it should have)
      -> converge (the steps) -> status

`decide` takes every Package along that path. `doctor`, `effects` and `render` serve the command,
as does `mistakes`, with the `workloads` that only previews read.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime

from meshhooks import (
    Advice,
    Binding,
    Comparison,
    Effect,
    Hook,
    Inspection,
    Plan,
    Snapshots,
    documents,
)
from meshhooks.packages import render
from meshhooks.packages.model import EGRESS_PREFIX
from meshhooks.packages.reasons import EffectKind, Reason
from meshhooks.packages.settings import Settings

_MAY_BE_SHARED = "serviceentries", "virtualservices", "egress-destinationrules", "egress-gateways"


def _bindings(settings: Settings) -> list[Binding]:
    from meshhooks.packages.watch import bindings

    return bindings(settings)


def _previewed(settings: Settings) -> list[Binding]:
    from meshhooks.packages.workloads import previewed

    return previewed(settings)


def _decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    """Every Service and route wakes the hook, so a cluster with nothing to do skips the imports."""
    policies = (*snapshots["networkpolicies"], *snapshots["authorizationpolicies"])
    policies += tuple(snapshots["login-policies"])
    shared = (each["name"] for name in _MAY_BE_SHARED for each in snapshots.get(name))
    if not (
        snapshots["packages"]
        or any(each["labels"] for each in policies)
        or any(name.startswith(EGRESS_PREFIX) for name in shared)
    ):
        return Plan(now)
    from meshhooks.packages.decide import decide

    return decide(snapshots, settings, now)


def _effects(plan: Comparison) -> Iterable[Effect]:
    from meshhooks.packages.effects import effects

    return effects(plan)


def _checks(seen: Inspection) -> Mapping[str, Iterable[Advice]]:
    from meshhooks.packages.doctor import checks

    return checks(seen)


HOOK = Hook(
    "expose_packages",
    _bindings,
    _decide,
    schema=documents.read_json(__file__, "settings.schema.json"),
    section="packages",
    needs_setting="domain",
    reasons=Reason,
    previewed=_previewed,
    settles=True,
    effects=_effects,
    effect_kinds=EffectKind,
    checks=_checks,
    rivals={"pepr-uds-core": "UDS Core"},
    commands=[render.COMMAND],
)
