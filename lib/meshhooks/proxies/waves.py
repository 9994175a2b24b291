"""The order of an upgrade: a wave starts when those before it are done and have soaked."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from meshhooks import Plan
from meshhooks.provisional import Quota
from meshhooks.proxies.model import Wave
from meshhooks.proxies.record import age
from meshhooks.proxies.rollout import Rollout, Wait
from meshhooks.proxies.settings import Settings


def conduct(
    plan: Plan, rollouts: Sequence[Rollout], settings: Settings, failures: Mapping[str, str]
) -> None:
    """Hold what must wait, and propose the rest.

    `rollouts` are `in_order`, and `failures` has the last run's, by UID.
    """
    ahead: Wait | None = None
    halted: Rollout | None = None
    for wave, group in groupby(rollouts, key=lambda rollout: rollout.wave):
        members = list(group)
        halted = halted or next((each for each in members if each.halted), None)
        unfinished = any(_holds_its_wave(each, failures) for each in members)
        soaking = _follow_soak(members, settings, may_end=not unfinished)
        for rollout in members:
            if rollout.target and not rollout.needs_repair:
                _check_turn(rollout, ahead, None if rollout.halted else halted)
        ahead = ahead or _wait_for(wave, unfinished=unfinished, soaking=soaking)
    _propose(plan, rollouts, settings["maxRollouts"])


def in_order(rollouts: Sequence[Rollout]) -> list[Rollout]:
    """Sort by wave, and then put first what has been stale longest."""
    return sorted(rollouts, key=lambda each: (each.wave, each.record.staleSince, each.workload.ref))


def _holds_its_wave(rollout: Rollout, failures: Mapping[str, str]) -> bool:
    """What cannot be rolled holds up no wave. What may only be slow does so for a while."""
    if rollout.under_way:
        return True
    failure = failures.get(rollout.workload.uid)
    if not rollout.target or failure == "refused":
        return False
    if failure or (rollout.wait and rollout.wait.reason == "WorkloadNotReady"):
        settings = rollout.settings
        patience = settings["minStaleSeconds"] + settings["rolloutTimeoutSeconds"]
        return age(rollout.record.staleSince, rollout.case.now) < patience
    return True


def _follow_soak(members: Sequence[Rollout], settings: Settings, *, may_end: bool) -> bool:
    """Say whether the wave still soaks, and end the watch on its workloads if not."""
    watched = [rollout for rollout in members if rollout.soaking]
    ages = [age(rollout.record.doneAt, rollout.case.now) for rollout in watched]
    if watched and settings["soakSeconds"] and (not may_end or min(ages) < settings["soakSeconds"]):
        for rollout in watched:
            if not rollout.target:
                rollout.case.wait("Soaking", "It is watched until its wave has soaked.")
        return True
    for rollout in watched:
        rollout.record = rollout.record.after_the_soak()
    return False


def _wait_for(wave: Wave, *, unfinished: bool, soaking: bool) -> Wait | None:
    if unfinished:
        return Wait("EarlierWave", f"{wave} to be done")
    return Wait("EarlierWave", f"{wave} to soak") if soaking else None


def _check_turn(rollout: Rollout, ahead: Wait | None, halted: Rollout | None) -> None:
    case = rollout.case
    if halted:
        case.check(
            "the upgrade is free to go on",
            False,
            evidence=f"{halted.workload.ref} failed in its soak",
        )
        rollout.wait = Wait("UpgradeHalted", f"{halted.workload.ref}, which failed in its soak")
        message = f"The roll to {rollout.target} waits for {rollout.wait.what}."
        case.find("info", "UpgradeHalted", message)
        case.verdict, case.pending = "halted", False  # only a person can end this
    elif ahead and not rollout.wait:
        case.check("the waves before it are over", False, evidence=f"it waits for {ahead.what}")
        rollout.hold(ahead)


def _propose(plan: Plan, rollouts: Sequence[Rollout], limit: int) -> None:
    """Propose every roll that is due. The engine allows as many as there is room for."""
    under_way = [rollout.workload.ref for rollout in rollouts if rollout.under_way]
    plan.count("proxy_rollouts", len(under_way))
    ahead = str(under_way[0]) if under_way else "an earlier rollout"
    for rank, rollout in enumerate(rollouts):
        if rollout.target and not rollout.wait:
            rollout.start(Quota("rollouts", room=limit - len(under_way), rank=rank), ahead)
        else:
            rollout.save()
