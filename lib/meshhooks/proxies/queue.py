"""The workloads of an upgrade in order, each with what it waits for."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from meshhooks import Ref
from meshhooks.proxies.model import Wave
from meshhooks.proxies.rollout import Rollout

State = Literal["halted", "timedOut", "rolling", "soaking", "next", "waiting", "skipped"]


class Place(NamedTuple):
    workload: Ref
    wave: Wave
    target: str
    state: State
    detail: str = ""  # what it waits for, or why it is skipped


def places(rollouts: Sequence[Rollout], limit: int) -> list[Place]:
    """List each workload that is being rolled, is to be, or should be and will not."""
    room = limit - sum(1 for rollout in rollouts if rollout.under_way)
    found = []
    for rollout in rollouts:
        if place := _place(rollout, room):
            found.append(place)
            if place.state == "next" and not rollout.under_way:
                room -= 1
    return found


def _place(rollout: Rollout, room: int) -> Place | None:
    record = rollout.record

    def place(state: State, detail: str = "") -> Place:
        target = rollout.target or ("" if state == "skipped" else record.rolledTo)
        return Place(rollout.workload.ref, rollout.wave, target, state, detail)

    if rollout.wait:
        return place("waiting", rollout.wait.what)
    if rollout.target:
        has_room = room > 0 or rollout.under_way
        return place("next") if has_room else place("waiting", "a place under maxRollouts")
    if rollout.halted:
        return place("halted", "a person, since it failed in its soak")
    if rollout.under_way:
        state: State = "timedOut" if record.outcome else "rolling"
        return place(state, "all its pods to be ready")
    if rollout.soaking:
        return place("soaking", "the end of its wave's soak")
    return place("skipped", rollout.why_not) if rollout.why_not else None
