"""What one layer, and all of them, say of a call."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from meshhooks.traffic.fields import Truth, Unknown
from meshhooks.traffic.mesh import Selecting
from meshhooks.traffic.workloads import Workload

ALLOWED, BLOCKED, DEPENDS = "allowed", "blocked", "depends on"


class Way(NamedTuple):
    """What the caller connects to."""

    service: Selecting | None  # none for the pod's address
    port: int = 0  # the Service's

    def __str__(self) -> str:
        return f"{self.service}, port {self.port}" if self.service else "the pod's address"


BY_ADDRESS = Way(None)


class Call(NamedTuple):
    caller: Workload
    callee: Workload
    port: int  # the pod's
    protocol: str = "TCP"
    way: Way | None = None  # none for any


class Layer(NamedTuple):
    name: str
    verdict: str
    reason: str
    objects: Sequence[Selecting] = ()  # those that decide
    rule: str = ""  # such as `ingress[0]`, where one rule of one object decides

    @property
    def because(self) -> str:
        where = " ".join(filter(None, [", ".join(map(str, self.objects)), self.rule]))
        return f"{self.reason}: {where}" if where else self.reason


class Verdict(NamedTuple):
    layers: Sequence[Layer]

    @property
    def word(self) -> str:
        words = [each.verdict for each in self.layers]
        return next((each for each in (BLOCKED, DEPENDS) if each in words), ALLOWED)

    @property
    def depends_on(self) -> tuple[str, ...]:
        unsure = (each.because for each in self.layers if each.verdict == DEPENDS)
        return tuple(dict.fromkeys(unsure)) if self.word == DEPENDS else ()


def unread(name: str, kind: str) -> Layer:
    return Layer(name, DEPENDS, f"the {kind} objects, which could not be read")


def by_rules(
    name: str, rules: Iterable[tuple[Selecting, str, Truth]], verdict: str, reason: str
) -> Layer | None:
    """Give the verdict of the first rule that matches, or else name the first that may."""
    unsure = None
    for policy, rule, matches in rules:
        if matches is True:
            return Layer(name, verdict, reason, [policy], rule)
        if isinstance(matches, Unknown) and unsure is None:
            unsure = Layer(name, DEPENDS, matches.what, [policy], rule)
    return unsure
