"""The order of an upgrade: a wave gets a proxy when those before it are done and have soaked it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from meshhooks import Case, Plan, Quota
from meshhooks.proxies import soak
from meshhooks.proxies.images import proxy_of
from meshhooks.proxies.ledger import Entry, Ledger
from meshhooks.proxies.model import OPT_LABEL, Wave
from meshhooks.proxies.offers import Offers
from meshhooks.proxies.reasons import Reason
from meshhooks.proxies.record import age
from meshhooks.proxies.rollout import PASSING_WAITS, Rollout, Wait
from meshhooks.proxies.settings import Settings
from meshhooks.proxies.soak import Soak


class Halt(NamedTuple):
    namespace: str
    wave: Wave
    proxy: str
    entry: Entry

    @property
    def workload(self) -> str:
        return self.entry.workload.replace("/", f" {self.namespace}/", 1)


class Conductor:
    """Takes the waves in order, and holds what must wait."""

    def __init__(
        self,
        plan: Plan,
        ledgers: Mapping[str, Ledger],
        cases: Mapping[str, Case],
        offers: Offers,
        settings: Settings,
    ):
        """`cases` are those that some of the Namespaces have already."""
        self._plan, self._ledgers, self._offers, self._settings = plan, ledgers, offers, settings
        self.halts: list[Halt] = []
        self._ahead: Wait | None = None  # an earlier wave that is not done
        self._unsoaked: dict[str, Wait] = {}  # by revision
        self._cases = dict(cases)

    def conduct(self, rollouts: Sequence[Rollout], failures: Mapping[str, str]) -> None:
        """`rollouts` are `in_order`, and `failures` has the last run's, by UID."""
        by_wave: dict[Wave, list[Rollout]] = {
            wave: [] for ledger in self._ledgers.values() for wave, _ in ledger.stored
        }
        for rollout in rollouts:
            if rollout.opted_in:
                by_wave.setdefault(rollout.wave, []).append(rollout)
        last_to_get = {proxy_of(each.target): each.wave for each in rollouts if each.target}
        self._forget()
        for wave, members in sorted(by_wave.items()):
            unfinished = any(_holds_its_wave(each, failures) for each in members)
            awaited = {proxy for proxy, last in last_to_get.items() if last > wave}
            waits = self._follow_soaks(wave, members, awaited, may_end=not unfinished)
            for rollout in members:
                if rollout.target and not rollout.goes_back:
                    self._check_turn(rollout)
            self._unsoaked = waits | self._unsoaked
            if unfinished:
                self._ahead = self._ahead or Wait(Reason.EarlierWave, f"{wave} to be done")
        self._save(rollouts)
        _propose(self._plan, rollouts, self._settings["maxRollouts"])

    def _forget(self) -> None:
        """A new target ends a soak and a halt. A team that retreats by itself does not."""
        for namespace, ledger in self._ledgers.items():
            for (wave, proxy), entry in ledger.stored.items():
                here = self._offers.to(namespace)
                if entry.state == "withdrawn" and proxy in here:
                    del ledger.entries[wave, proxy]
                elif self._offers.reaches(proxy, wave):
                    if entry.state == "withdrawn":
                        ledger.entries[wave, proxy] = entry._replace(state="halted")
                elif here and entry.has_failed and self._offers.may_return(proxy, namespace):
                    ledger.entries[wave, proxy] = entry._replace(state="withdrawn")
                elif here:
                    del ledger.entries[wave, proxy]

    def _follow_soaks(
        self, wave: Wave, members: Sequence[Rollout], awaited: set[str], *, may_end: bool
    ) -> dict[str, Wait]:
        """Return what later waves must wait for, by revision."""
        seconds, homes = self._settings["soakSeconds"], {e.workload.namespace for e in members}
        ledgers = {
            name: ledger
            for name, ledger in self._ledgers.items()
            if name in homes or any(each == wave for each, _ in ledger.stored)
        }
        proxies = awaited | {p for each in ledgers.values() for w, p in each.entries if w == wave}
        proxies |= {proxy_of(e.record.rolledTo) for e in members if e.is_followed}
        waits = {}
        for proxy in sorted(proxies):
            each = Soak(wave, proxy, members, ledgers, is_awaited=proxy in awaited)
            each.follow(seconds, self._plan.now, may_end=may_end)
            for namespace, entry in each.entries("halted").items():
                self._halt(Halt(namespace, wave, proxy, entry))
            if seconds and proxy in awaited and may_end and self._lacks_a_witness(each, members):
                waits[_revision(proxy)] = Wait(
                    Reason.EarlierWave, f"a workload of {wave} to run it"
                )
            elif seconds and each.is_open:
                waits[_revision(proxy)] = Wait(Reason.EarlierWave, f"{wave} to soak")
        return waits

    def _lacks_a_witness(self, each: Soak, members: Sequence[Rollout]) -> bool:
        """Say whether a wave should soak a proxy and has no workload for it, and tell of that."""
        soaking = each.entries("soaking")
        is_settled = each.entries("soaked") or each.entries("halted")
        if is_settled or any(entry.watched for entry in soaking.values()):
            return False
        homes = [m.workload.namespace for m in members if each.proxy in self._offers.of(m)]
        for namespace in dict.fromkeys((*soaking, *homes)):
            message = (
                f"Later waves wait for {each.wave} to soak {each.proxy}, and no ready workload "
                f"there runs it. Make one do so. Or label those that cannot {OPT_LABEL}=false, "
                f"and run `{soak.lifting(namespace)}`."
            )
            self._case(namespace).add(Reason.NotSoaked(message))
        return bool(soaking or homes)

    def _halt(self, halt: Halt) -> None:
        case, (kind, _, name) = self._case(halt.namespace), halt.entry.workload.partition("/")
        case.add(soak.failure(halt.namespace, halt.proxy, halt.entry))
        case.check("it has stayed well in the soak", False, "it has halted the upgrade")
        case.count("proxy_halted", namespace=halt.namespace, kind=kind, workload=name)
        self.halts.append(halt)

    def _check_turn(self, rollout: Rollout) -> None:
        case, revision = rollout.case, _revision(rollout.target)
        halt = next((each for each in self.halts if _revision(each.proxy) == revision), None)
        if halt:
            failed = f"{halt.workload}, which failed in its soak"
            case.check("the upgrade is free to go on", False, evidence=f"it waits for {failed}")
            rollout.wait = Wait(Reason.UpgradeHalted, failed)
            message = f"The roll to {rollout.target} waits for {failed}."
            case.add(Reason.UpgradeHalted(f"{message} {soak.way_out(halt.namespace)}."))
            case.verdict, case.pending = "halted", False  # only a person can end this
        elif (ahead := self._ahead or self._unsoaked.get(revision)) and not rollout.wait:
            case.check("the waves before it are over", False, evidence=f"it waits for {ahead.what}")
            rollout.hold(ahead)

    def _save(self, rollouts: Sequence[Rollout]) -> None:
        if not self._settings["maxRollouts"]:  # it has no right to write
            return
        for rollout in rollouts if self._settings["soakSeconds"] else ():
            # `apply` acts only on what it has shown as due, and a soak follows each roll.
            is_due = rollout.case.pending or (rollout.target and not rollout.wait)
            if is_due and rollout.workload.namespace in self._ledgers:
                self._case(rollout.workload.namespace).pending = True
        for namespace, ledger in self._ledgers.items():
            if ledger.entries != ledger.stored:
                ledger.save(self._case(namespace))

    def _case(self, namespace: str) -> Case:
        if namespace not in self._cases:
            self._cases[namespace] = self._plan.about(self._ledgers[namespace].ref)
            self._cases[namespace].verdict = "it keeps the record of its soaks"
        return self._cases[namespace]


def in_order(rollouts: Sequence[Rollout]) -> list[Rollout]:
    """Sort by wave, and then put first what has been stale longest."""
    return sorted(rollouts, key=lambda each: (each.wave, each.record.staleSince, each.workload.ref))


def _revision(target: str) -> str:
    return target.partition("/")[0]


def _holds_its_wave(rollout: Rollout, failures: Mapping[str, str]) -> bool:
    """What cannot be rolled holds up no wave. What may only be slow does so for a while."""
    if rollout.under_way and not rollout.is_blocked:
        return True
    failure = failures.get(rollout.workload.uid)
    if not rollout.target or failure == "refused":
        return False
    if failure or (rollout.wait and rollout.wait.reason in PASSING_WAITS):
        settings = rollout.settings
        patience = settings["minStaleSeconds"] + settings["rolloutTimeoutSeconds"]
        return age(rollout.record.staleSince, rollout.case.now) < patience
    return True


def _propose(plan: Plan, rollouts: Sequence[Rollout], limit: int) -> None:
    """Propose every roll that is due. The engine allows as many as there is room for."""
    plan.count("proxy_rollouts", sum(1 for rollout in rollouts if rollout.under_way))
    placed = [rollout.workload.ref for rollout in rollouts if rollout.has_a_place]
    ahead = str(placed[0]) if placed else "an earlier rollout"
    for rank, rollout in enumerate(rollouts):
        if rollout.target and not rollout.wait:
            rollout.start(Quota("rollouts", room=limit - len(placed), rank=rank), ahead)
        else:
            rollout.save()
