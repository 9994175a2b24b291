"""What a Namespace remembers of the proxies that its workloads have soaked.

It is kept there, since a team deletes, scales and replaces its workloads as a matter of course.
"""

from typing import Literal, NamedTuple

from meshhooks import Case, Finding, Json, Ref, merge_patch, records
from meshhooks.proxies.model import GATEWAYS, SOAKS_ANNOTATION, WAVE_LABEL, Wave

_OF_GATEWAYS = "gateways "  # they are in another wave than their namespace
_STATES = ("soaking", "soaked", "halted", "withdrawn")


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
    def __init__(self, record: Json):
        self.ref = Ref.of("v1", "Namespace", record)
        self.wave = Wave.of(record["labels"].get(WAVE_LABEL, ""))
        self._text = record.get("soaks", "")
        self.stored = {self._place(k): _read(v) for k, v in records.loads(self._text).items()}
        self.entries = dict(self.stored)  # by wave and proxy, as they should now be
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
