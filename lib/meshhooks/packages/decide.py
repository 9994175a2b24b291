"""Decide for all Packages together, since hosts are cluster-wide.

Routes come first, then their ServiceEntries, then the writes.
"""

from datetime import datetime

from meshhooks.engine.plan import Case, Plan
from meshhooks.packages import claims, desired, matching
from meshhooks.packages.gateways import Gateways
from meshhooks.packages.model import (
    ISTIO_API,
    MARK_LABEL,
    PACKAGE_API,
    PAUSED,
    RELEASE,
    SERVICE_ENTRY,
    TAKE_OVER,
    VIRTUAL_SERVICE,
    Live,
    Package,
)
from meshhooks.packages.reconcile import Reconciliation
from meshhooks.packages.settings import Settings
from meshhooks.packages.validation import Rules, is_udp
from meshhooks.packages.watch import SNAPSHOTS
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref

_FLOOD = 100
_ENTRY_KEYS = {
    *(
        "host",
        "gateway",
        "domain",
        "service",
        "port",
        "description",
        "protocol",
        "match",
        "advancedHTTP",
    ),
    *("targetPort", "selector", "podLabels", "annotations"),
}


def decide(snapshots: Snapshots, settings: Settings, now: datetime) -> Plan:
    plan, index = Plan(now), _Index(snapshots, settings)
    active: list[Reconciliation] = []
    for record in sorted(snapshots["packages"], key=_age):
        with plan.about(Ref.of(PACKAGE_API, "Package", record)) as case:
            package = index.packages[record["uid"] or case.subject.path] = Package(**record)
            work = Reconciliation(
                case, package, index.naming.get((package.namespace, package.name), [])
            )
            if index.admits(work):
                index.add_routes(work)
                active.append(work)
    index.settle_claims(VIRTUAL_SERVICE, active)

    ready = []
    for work in active:
        with work.case:
            index.add(work, SERVICE_ENTRY, desired.service_entries(work.slots))
            ready.append(work)
    index.settle_claims(SERVICE_ENTRY, ready)

    # The runtime writes one object at a time, so in a flood the routes must not queue behind a
    # passing "Pending".
    newcomers = [work for work in ready if not work.package.status["phase"]]
    for work in newcomers if len(newcomers) > _FLOOD else ():
        work.tells_progress = False
    for work in ready:
        with work.case:
            work.converge(index.api_versions, index.taken)
    return plan


class _Index:
    """The snapshots, indexed."""

    def __init__(self, snapshots: Snapshots, settings: Settings):
        self.settings, self.gateways = settings, Gateways(settings)
        self.rules = Rules(self.gateways)
        self.absent = [kind for kind, name in SNAPSHOTS.items() if name not in snapshots]
        self.api_versions = {
            kind: snapshots.api_version(name, ISTIO_API) for kind, name in SNAPSHOTS.items()
        }
        self.objects = {
            kind: [Live(self.api_versions[kind], kind, **record) for record in snapshots[name]]
            for kind, name in SNAPSHOTS.items()
        }
        self.packages: dict[str, Package] = {}
        self.taken: dict[tuple[str, str], set[str]] = {}
        self.naming: dict[tuple[str, str], list[Live]] = {}
        names = {record["uid"]: record["name"] for record in snapshots["packages"] if record["uid"]}
        for live in (*self.objects[VIRTUAL_SERVICE], *self.objects[SERVICE_ENTRY]):
            self.taken.setdefault((live.kind, live.namespace), set()).add(live.name)
            if (
                name := live.packageName
                or live.annotation(TAKE_OVER)
                or names.get(live.label(MARK_LABEL))
            ):
                self.naming.setdefault((live.namespace, name), []).append(live)

    def admits(self, work: Reconciliation) -> bool:
        case, package = work.case, work.package
        case.related = tuple(live.ref for live in work.candidates)
        if not case.check(
            "Is it staying?", not package.deleting, otherwise="left alone: it is being deleted"
        ):
            return False
        if not case.check(
            "Is it unpaused?", not _is_set(package, PAUSED), otherwise="left alone: it is paused"
        ):
            case.find(
                "info", "PackagePaused", f"Nothing is written for it until {PAUSED} is removed."
            )
            return False
        if not case.check("Is Istio installed?", not self.absent, otherwise="waiting for Istio"):
            case.find(
                "warning",
                "IstioMissing",
                f"The cluster has no {self.absent[0]} kind. Install Istio's CRDs.",
            )
            work.state = work.state._replace(
                phase="Pending", reason="IstioMissing", message="It waits for Istio."
            )
            work.conclude([])
            return False
        if not case.check("Does it keep its objects?", not _is_set(package, RELEASE)):
            work.release(self._own(work))
            return False
        refusal = self.rules.refusal(package)
        if (
            not case.check("Is it valid?", not refusal, otherwise="refused: it keeps what it has")
            and refusal
        ):
            case.find(*refusal)
            work.conclude(
                [
                    host
                    for live in self._own(work)
                    if live.kind == VIRTUAL_SERVICE
                    for host in live.hosts
                ]
            )
            return False
        _name_what_is_not_handled(case, package)
        return True

    def add_routes(self, work: Reconciliation) -> None:
        self.add(
            work, VIRTUAL_SERVICE, desired.virtual_services(work.case, work.package, self.gateways)
        )
        if work.package.authservice and not self.settings["exposeWithoutAuthservice"]:
            work.withhold_unprotected()

    def add(self, work: Reconciliation, kind: str, slots: list[desired.Slot]) -> None:
        candidates = [live for live in work.candidates if live.kind == kind]
        work.spare += matching.fill(work.case, work.package, slots, candidates, self.gateways)
        work.slots += slots

    def settle_claims(self, kind: str, active: list[Reconciliation]) -> None:
        wishes = [(work.case, slot) for work in active for slot in work.slots if slot.kind == kind]
        claims.settle(wishes, self.objects[kind], self.packages)

    def _own(self, work: Reconciliation) -> list[Live]:
        return [
            live for live in work.candidates if matching.is_ours(work.package, live, self.gateways)
        ]


def _age(record: Json) -> tuple[str, ...]:
    return (
        record["created"] or "unborn",
        record["namespace"],
        record["name"],
    )  # a letter sorts after any date


def _is_set(package: Package, annotation: str) -> bool:
    return package.annotations.get(annotation, "").lower() == "true"


def _name_what_is_not_handled(case: Case, package: Package) -> None:
    parts = list(package.unhandled)
    for position, entry in enumerate(package.expose):
        where = f"network.expose[{position}]"
        parts += (
            [f"{where} (UDP)"]
            if is_udp(entry)
            else [f"{where}.{key}" for key in entry if key not in _ENTRY_KEYS]
        )
        if "weight" in entry.get("advancedHTTP", ()):
            case.find(
                "warning",
                "WeightDropped",
                f"spec.{where}.advancedHTTP.weight has no effect. Remove it.",
            )
    if parts:
        message = (
            f"Not handled, so not in force: {', '.join(sorted(parts))}. Provide these another way."
        )
        case.find("warning", "NotHandled", message)
