"""What one wave has shown of one proxy: it is watched, and then has soaked it or is halted.

Each Namespace keeps that in its ledger, since a team deletes, scales and replaces its workloads as
a matter of course.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from meshhooks import Case, Finding, Json, Ref, clock, merge_patch, records
from meshhooks.proxies.model import AMBIENT, GATEWAYS, SOAKS_ANNOTATION, WAVE_LABEL, Wave
from meshhooks.proxies.reasons import Reason
from meshhooks.proxies.rollout import Rollout, age, repaired

_OF_GATEWAYS = "gateways "  # they are in another wave than their namespace
_STATES = ("soaking", "soaked", "halted", "withdrawn")
_CAUSES = {
    "unready": "turned unready",
    "restart": "had a proxy that restarted",
    "unenrolled": "had a pod that was not enrolled",
}


class Watch(NamedTuple):
    """One workload that is soaking."""

    since: str = ""
    available: int = 0  # so many of its pods must stay so
    revision: str = ""  # of its template, when they were


class Entry(NamedTuple):
    """About one proxy. A halt is `withdrawn` while no wave from this one on is to get that."""

    state: Literal["soaking", "soaked", "halted", "withdrawn"] = "soaking"
    watched: dict[str, Watch] = {}  # noqa: RUF012  # by UID
    restarts: dict[str, int] = {}  # noqa: RUF012  # by a pod's UID, those from before the soak
    workload: str = ""  # KIND/NAME of the one that failed
    cause: str = ""

    @property
    def has_failed(self) -> bool:
        return self.state in ("halted", "withdrawn")


class Ledger:
    """What a Namespace remembers of the proxies that its workloads have soaked."""

    def __init__(self, record: Json):
        self.ref = Ref.of("v1", "Namespace", record)
        self.wave = Wave.of(record["labels"].get(WAVE_LABEL, ""))
        self._text = record.get("soaks", "")
        self.stored = {self._place(k): _read(v) for k, v in records.loads(self._text).items()}
        self.entries = dict(self.stored)  # by wave and proxy, as they should now be
        self.failed = {proxy for (_, proxy), entry in self.stored.items() if entry.has_failed}
        self.events: list[tuple[Finding, Ref, str]] = []  # each with its workload and dedupe key

    def save(self, case: Case) -> None:
        """Write its entries. From a stale snapshot that could end a halt, or renew one."""
        step = case.step(needs_dry_run=True)  # each Namespace may have its own webhooks
        step.require(self.ref, {("metadata", "annotations", SOAKS_ANNOTATION): self._text})
        for finding, workload, dedupe_key in self.events:
            step.record_event(finding, dedupe_key, about=workload)
        text = records.dumps(
            {
                _OF_GATEWAYS * (wave == GATEWAYS) + proxy: _written(entry)
                for (wave, proxy), entry in self.entries.items()
            }
        )
        step.write(merge_patch(self.ref, {"metadata": {"annotations": {SOAKS_ANNOTATION: text}}}))

    def _place(self, key: str) -> tuple[Wave, str]:
        proxy = key.removeprefix(_OF_GATEWAYS)
        return self.wave if proxy == key else GATEWAYS, proxy


def _read(stored: object) -> Entry:
    entry = records.read(Entry, stored)
    return entry._replace(
        state=entry.state if entry.state in _STATES else "soaking",
        watched={uid: records.read(Watch, each) for uid, each in entry.watched.items()},
        restarts={uid: count for uid, count in entry.restarts.items() if isinstance(count, int)},
    )


def _written(entry: Entry) -> Json:
    watched = {uid: records.stored(each) for uid, each in entry.watched.items()}
    return {
        "state": entry.state,
        **records.stored(entry),
        **({"watched": watched} if watched else {}),
    }


class Soak:
    def __init__(
        self,
        wave: Wave,
        proxy: str,
        members: Sequence[Rollout],
        ledgers: Mapping[str, Ledger],
        *,
        is_awaited: bool,
    ):
        """`ledgers` are those of the wave. It `is_awaited` if a later wave is to get the proxy."""
        self.wave, self.proxy, self._ledgers, self._is_awaited = wave, proxy, ledgers, is_awaited
        self._key = wave, proxy
        self._members: dict[str, list[Rollout]] = {}
        for each in members:
            if each.has_to_do_with(proxy):
                self._members.setdefault(each.workload.namespace, []).append(each)
        stored = [each.stored[self._key] for each in ledgers.values() if self._key in each.stored]
        self.is_proved = any(entry.state == "soaked" for entry in stored)
        self._has_just_ended = False

    def entries(self, state: str) -> dict[str, Entry]:
        """List the namespaces' entries that are in this state."""
        found = ((name, each.entries.get(self._key)) for name, each in self._ledgers.items())
        return {name: entry for name, entry in found if entry and entry.state == state}

    @property
    def is_open(self) -> bool:
        """Its end counts once that is seen stored, since a snapshot may lack a halt."""
        return self._has_just_ended or bool(self.entries("soaking"))

    def follow(self, seconds: int, now: datetime, *, may_end: bool) -> None:
        """Bring the ledgers up to date."""
        for namespace, ledger in self._ledgers.items():
            members = self._members.get(namespace, [])
            entry = ledger.entries.get(self._key) or self._begun(members, seconds)
            if entry and entry.state == "soaking":
                ledger.entries[self._key] = self._observed(entry, members, ledger, now)
            if self._key in ledger.stored or not entry:
                for member in members:
                    member.hand_over(self.proxy)

        soaking = self.entries("soaking")
        has_ended = may_end and self._has_soaked(soaking, seconds, now)
        for namespace, entry in soaking.items():
            if not seconds:
                del self._ledgers[namespace].entries[self._key]
            elif has_ended:
                self._ledgers[namespace].entries[self._key] = Entry("soaked")
                self._has_just_ended = True
            else:
                for member in self._members.get(namespace, ()):
                    if member.workload.uid in entry.watched:
                        member.is_soaking = True
                        member.case.wait(Reason.Soaking("It is watched until its wave has soaked."))

    def _begun(self, members: Sequence[Rollout], seconds: int) -> Entry | None:
        """Begin with a roll of ours, or where pods got the proxy by themselves and must show it."""
        rolled = [each for each in members if each.was_rolled_to(self.proxy)]
        if any(each.record.outcome == "halted" for each in rolled):
            return Entry()
        is_due = any(each.under_way or each.record.doneAt for each in rolled)
        if self._is_awaited and not self.is_proved:
            is_due = bool(rolled) or any(each.pods_on(self.proxy) for each in members)
        if not (is_due and seconds):
            return None
        earlier = (pod for e in members if not self._is_new(e) for pod in e.pods_on(self.proxy))
        return Entry(restarts={pod.uid: pod.restarts for pod in earlier if pod.restarts})

    def _is_new(self, member: Rollout) -> bool:
        """Say whether its pods came with a roll of ours, and so each of their restarts counts."""
        restarts = sum(pod.restarts for pod in member.pods_on(self.proxy))
        has_more = bool(member.record.doneAt) and restarts > member.record.restarts
        return member.was_rolled_to(self.proxy) and (member.under_way or has_more)

    def _observed(
        self, entry: Entry, members: Sequence[Rollout], ledger: Ledger, now: datetime
    ) -> Entry:
        watched = {}
        for member in members:
            if not (self._is_awaited or member.was_rolled_to(self.proxy)):
                continue
            workload = member.workload
            watch = entry.watched.get(workload.uid) or self._first_watch(member, now)
            if cause := self._fault(member, watch, entry):
                halt = Entry("halted", workload=f"{workload.kind}/{workload.name}", cause=cause)
                finding = failure(workload.namespace, self.proxy, halt)
                if member.record.outcome != "halted":  # which has had its Event
                    ledger.events.append((finding, workload.ref, member.record.rolledAt))
                return halt
            if watch and workload.available and member.pods_on(self.proxy):
                watched[workload.uid] = _renewed(watch, member, now)
        return entry._replace(watched=watched)

    def _first_watch(self, member: Rollout, now: datetime) -> Watch | None:
        record, workload = member.record, member.workload
        if record.doneAt and member.was_rolled_to(self.proxy):
            return Watch(record.doneAt, record.available, record.revision or workload.revision)
        if member.is_ready and len(member.pods_on(self.proxy)) == len(member.pods):
            return Watch(clock.stamp(now), workload.replicas, workload.revision)
        return None

    def _fault(self, member: Rollout, watch: Watch | None, entry: Entry) -> str:
        workload = member.workload
        if member.record.outcome == "halted" and member.was_rolled_to(self.proxy):
            return member.record.cause or "failed"
        if any(pod.restarts > entry.restarts.get(pod.uid, 0) for pod in member.pods_on(self.proxy)):
            return "restart"
        if self.proxy == AMBIENT and member.has_left_the_mesh:
            return "unenrolled"
        is_worse = watch and workload.available < min(watch.available, workload.replicas)
        return "unready" if watch and is_worse and not _is_deploying(watch, member) else ""

    def _has_soaked(self, soaking: Mapping[str, Entry], seconds: int, now: datetime) -> bool:
        """Some workload has had the proxy for long enough, and so has each that we rolled."""
        has_witness = self.is_proved
        for namespace, entry in soaking.items():
            for member in self._members.get(namespace, ()):
                if watch := entry.watched.get(member.workload.uid):
                    if age(watch.since, now) >= seconds:
                        has_witness = True
                    elif member.was_rolled_to(self.proxy):
                        return False
        return has_witness


def failure(namespace: str, proxy: str, halt: Entry) -> Finding:
    """Word the finding for a halt."""
    message = (
        f"{halt.workload} {_CAUSES.get(halt.cause, 'failed')} on {proxy}, which halts its wave "
        f"and all later ones. {way_out(namespace, proxy)}."
    )
    return Reason.SoakFailed(message)


def way_out(namespace: str, proxy: str) -> str:
    """Say how a person ends a halt."""
    back = "Go back to sidecars" if proxy == AMBIENT else "Move the tag back"
    return f"{back}; or, to soak it again, run `{lifting(namespace)}`"


def lifting(namespace: str) -> str:
    """Give the command that makes a namespace forget its soaks."""
    return f"kubectl annotate namespace {namespace} {SOAKS_ANNOTATION}-"


def _is_deploying(watch: Watch, member: Rollout) -> bool:
    return member.workload.updating or member.workload.revision != watch.revision


def _renewed(watch: Watch, member: Rollout, now: datetime) -> Watch:
    """Neither scaling nor its owner's own deploy says anything about the proxy."""
    workload, since = member.workload, repaired(watch.since or "lost", now)
    if member.is_ready:
        return Watch(since, workload.replicas, workload.revision)
    available = 0 if _is_deploying(watch, member) else min(watch.available, workload.replicas)
    return Watch(since, available, watch.revision)
