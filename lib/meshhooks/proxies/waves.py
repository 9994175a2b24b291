"""The order of an upgrade: a wave gets a proxy when those before it are done and have soaked it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from meshhooks import Case, Plan, Quota
from meshhooks.proxies import next_roll, soak
from meshhooks.proxies.injection import Mesh
from meshhooks.proxies.model import (
    AMBIENT,
    AMBIENT_LABEL,
    OPT_LABEL,
    REVISION_LABEL,
    Wave,
    proxy_of,
)
from meshhooks.proxies.reasons import Reason
from meshhooks.proxies.rollout import Rollout, Wait, age
from meshhooks.proxies.settings import Settings
from meshhooks.proxies.soak import Entry, Ledger, Soak

# They hold a wave for a while.
_PASSING_WAITS = (Reason.WorkloadNotReady, Reason.DisruptionBudget, Reason.AmbientNotReady)


class Offers:
    """Which proxies new pods would get, and where."""

    def __init__(
        self,
        mesh: Mesh,
        rollouts: Sequence[Rollout],
        ledgers: Mapping[str, Ledger],
        settings: Settings,
    ):
        self._mesh, self._rollouts, self._ledgers = mesh, rollouts, ledgers
        self._moves = settings["rollIntoAmbient"]

    def to(self, namespace: str) -> set[str]:
        """List those of a namespace. It has none while its webhook or its injector is unseen."""
        return self._by_namespace.get(namespace, set())

    def of(self, rollout: Rollout) -> set[str]:
        """List those of a workload, even if it has no pod to go by."""
        workload = rollout.workload
        if rollout.pods:
            return rollout.offered
        if workload.kind == "DaemonSet" or workload.kubeInjected:
            return set()
        labels = {REVISION_LABEL: workload.wants} if workload.wants else {}
        return self._to(workload.namespace, labels)

    def reaches(self, proxy: str, wave: Wave) -> bool:
        """Say whether this wave or a later one would get a proxy."""
        return proxy in self._last_waves and self._last_waves[proxy] >= wave

    def may_return(self, proxy: str, namespace: str) -> bool:
        """Say whether a proxy's revision is still installed, or a pod there still has it."""
        return self._mesh.injector(proxy.partition("/")[0]) is not None or any(
            proxy in each.stale_proxies
            for each in self._rollouts
            if each.workload.namespace == namespace
        )

    @cached_property
    def _by_namespace(self) -> dict[str, set[str]]:
        found = {name: self._to(name, {}) for name in self._ledgers}
        for rollout in self._rollouts:
            if rollout.opted_in and rollout.workload.namespace in found:
                found[rollout.workload.namespace] |= self.of(rollout)
        return found

    @cached_property
    def _last_waves(self) -> dict[str, Wave]:
        places = [
            (ledger.wave, self.to(name))
            for name, ledger in self._ledgers.items()
            if self._mesh.namespaces[name].get(OPT_LABEL) == "true" or ledger.stored
        ]
        places += [(each.wave, self.of(each)) for each in self._rollouts if each.opted_in]
        found: dict[str, Wave] = {}
        for wave, proxies in places:
            for proxy in proxies:
                found[proxy] = max(wave, found.get(proxy, wave))
        return found

    def _to(self, namespace: str, labels: dict[str, str]) -> set[str]:
        webhooks = self._mesh.called_for(namespace, labels)
        is_ambient = self._mesh.namespaces[namespace].get(AMBIENT_LABEL) == "ambient"
        if self._moves and is_ambient and not webhooks:
            return {AMBIENT}
        injectors = (self._mesh.injector(each.revision, each.istio_namespace) for each in webhooks)
        return {proxy_of(f"{each.revision}/{each.image.version}") for each in injectors if each}


class Halt(NamedTuple):
    namespace: str
    wave: Wave
    proxy: str
    entry: Entry

    @property
    def workload(self) -> str:
        return self.entry.workload.replace("/", f" {self.namespace}/", 1)


class Waves:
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

    def follow(self, rollouts: Sequence[Rollout], failures: Mapping[str, str]) -> None:
        """`rollouts` are sorted by wave, and `failures` has the last run's, by UID."""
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
            case.add(Reason.UpgradeHalted(f"{message} {soak.way_out(halt.namespace, halt.proxy)}."))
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


def _revision(target: str) -> str:
    return target.partition("/")[0]


def _holds_its_wave(rollout: Rollout, failures: Mapping[str, str]) -> bool:
    """What cannot be rolled holds up no wave. What may only be slow does so for a while."""
    if rollout.under_way and not rollout.is_blocked:
        return True
    failure = failures.get(rollout.workload.uid)
    if not rollout.target or failure == "refused":
        return False
    if failure or (rollout.wait and rollout.wait.reason in _PASSING_WAITS):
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
            next_roll.propose(
                rollout, Quota("rollouts", room=limit - len(placed), rank=rank), ahead
            )
        else:
            rollout.save(rollout.case)
