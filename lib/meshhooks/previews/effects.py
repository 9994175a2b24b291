"""What a plan means to the people who use the cluster."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from meshhooks import proxies
from meshhooks.engine import settings
from meshhooks.packages import effects
from meshhooks.packages.effects import ALL_ELSE, Served
from meshhooks.packages.settings import Settings
from meshhooks.previews.preview import Preview
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref
from meshhooks.proxies.decide import survey

Kind = Literal["lost", "gained", "moved", "closed", "opened", "rolled", "hangs"]

_HANGS = ("WillNotStop", "SidecarUnstoppable")


class Effect(NamedTuple):
    kind: Kind
    subject: Ref
    what: str  # a host, a connection or a target
    note: str = ""


def of_packages(before: Snapshots, after: Snapshots, own: Settings) -> Iterator[Effect]:
    """Compare the hosts and the connections of two states of the cluster."""
    yield from _of_hosts(_by_host(effects.hosts(before, own)), _by_host(effects.hosts(after, own)))
    old, new = effects.connections(before, own), effects.connections(after, own)
    guarded, was_guarded = (
        {each.package.namespace for each in state if each.words == ALL_ELSE} for state in (new, old)
    )
    for package, words in sorted(new - old):
        if words != ALL_ELSE:
            yield Effect("opened", package, words)
        elif package.namespace not in was_guarded:
            yield Effect("closed", package, words)
    for package, words in sorted(old - new):
        if words == ALL_ELSE and package.namespace not in guarded:
            yield Effect("opened", package, words, "its default deny goes")
        elif words != ALL_ELSE and package.namespace in guarded:
            yield Effect("closed", package, words)


def of_pods(previews: Sequence[Preview], given: Json, now: datetime) -> Iterator[Effect]:
    """List the workloads that are rolled, now or in their turn, and the Jobs that hang."""
    for each in previews:
        for case in each.cases:
            if any(finding.reason in _HANGS for finding in case.findings):
                yield Effect("hangs", case.subject, "a sidecar cannot be stopped")
        if each.hook is proxies.HOOK and any(case.busy for case in each.cases):
            busy = {case.subject for case in each.cases if case.busy}
            own = settings.section(given, "proxies")
            for place in survey(Snapshots(each.view.results or {}), own, now).queue:
                if place.workload in busy and place.state in ("next", "waiting"):
                    note = f"it waits for {place.detail}" if place.detail else ""
                    yield Effect("rolled", place.workload, f"to {place.target}", note)


def _of_hosts(old: dict[str, list[Served]], new: dict[str, list[Served]]) -> Iterator[Effect]:
    for host in sorted(old.keys() | new.keys()):
        if host not in new:
            yield Effect("lost", old[host][0].owner, host)
        elif host not in old:
            yield Effect("gained", new[host][0].owner, host)
        elif old[host] != new[host]:
            note = f"from {_where(old[host])} to {_where(new[host])}"
            yield Effect("moved", new[host][0].owner, host, note)


def _by_host(served: set[Served]) -> dict[str, list[Served]]:
    found: dict[str, list[Served]] = {}
    for each in sorted(served):
        found.setdefault(each.host, []).append(each)
    return found


def _where(served: Sequence[Served]) -> str:
    return " and ".join(f"{each.owner} on {each.gateway}" for each in served)
