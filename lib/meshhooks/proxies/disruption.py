"""How many of a workload's pods a roll takes down at once, and whether it can spare them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from meshhooks import Snapshots, selectors
from meshhooks.proxies.model import Pod, Workload


class Budget(NamedTuple):
    """A PodDisruptionBudget."""

    name: str
    selector: selectors.Selector
    allowed: int


def budgets(snapshots: Snapshots) -> dict[str, list[Budget]]:
    """List them by namespace, less those that select nothing or that have no status yet."""
    found: dict[str, list[Budget]] = {}
    for each in snapshots["budgets"]:
        if each["selector"] is not None and each["allowed"] is not None:
            budget = Budget(each["name"], selectors.parse(each["selector"]), each["allowed"])
            found.setdefault(each["namespace"], []).append(budget)
    return found


def pods_down(workload: Workload) -> int:
    """Follow each controller's defaults and its rounding."""
    given, replicas = workload.maxUnavailable, workload.replicas
    if workload.strategy == "Recreate":
        return replicas
    if workload.kind in ("StatefulSet", "DaemonSet"):
        return math.ceil(_count(1 if given is None else given, replicas))
    down = math.floor(_count("25%" if given is None else given, replicas))
    # Argo evicts a pod before it replaces it, and so must a Deployment that may not surge.
    surges = workload.kind == "Deployment" and workload.maxSurge not in (0, "0%")
    return down if surges else max(down, 1)


def in_the_way(workload: Workload, pods: Sequence[Pod], among: Sequence[Budget]) -> Budget | None:
    """Return a budget that a roll would break. Argo keeps to it, and needs only one eviction."""
    needed = 1 if workload.kind == "Rollout" else pods_down(workload)
    short = (budget for budget in among if budget.allowed < needed)
    return next(
        (b for b in short if any(selectors.matches(b.selector, p.labels) for p in pods)), None
    )


def _count(amount: int | str, replicas: int) -> float:
    return int(amount[:-1]) * replicas / 100 if isinstance(amount, str) else amount
