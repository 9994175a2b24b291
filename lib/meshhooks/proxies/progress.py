"""How far an upgrade has come: what still holds each revision, and the queue of workloads."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from meshhooks import Plan, Ref
from meshhooks.proxies import soak
from meshhooks.proxies.diagnosis import Diagnosis
from meshhooks.proxies.injection import INJECTOR, Mesh
from meshhooks.proxies.model import Image, Pod, Wave, Workload, named_revision
from meshhooks.proxies.rollout import Rollout
from meshhooks.proxies.waves import Halt

State = Literal["halted", "timedOut", "rolling", "soaking", "next", "waiting", "skipped"]


class Revision:
    def __init__(self, name: str, *, installed: bool):
        self.name, self.installed = name, installed
        self.version = ""
        self.tags: list[str] = []
        self.namespaces: list[str] = []
        self.pods: Counter[Ref] = Counter()  # by workload, less those of gateways
        self.gateways: Counter[Ref] = Counter()  # their pods
        self.future_users: set[Ref] = set()  # they have no pod on it, but their next would be
        self.current = 0  # of all its pods

    @property
    def size(self) -> int:
        return self.pods.total() + self.gateways.total()

    @property
    def holders(self) -> dict[str, int]:
        """Count all that would break if the revision were removed."""
        return {
            "tag": len(self.tags),
            "namespace": len(self.namespaces),
            "pod": self.pods.total(),
            "gateway": len(self.gateways),
            "workload": len(self.future_users),
        }


class Inventory:
    """Every revision, with what it serves."""

    def __init__(self, mesh: Mesh):
        self.mesh = mesh
        self._istiods = {f"{item['namespace']}/{item['name']}" for item in mesh.istiods}
        installed = {webhook.revision for webhook in mesh.webhooks}
        installed |= {item["revision"] or "default" for item in mesh.istiods}
        installed |= {
            item["name"].removeprefix(INJECTOR).removeprefix("-") or "default"
            for item in mesh.config_maps
            if "config" in item
        }
        self.revisions = {name: Revision(name, installed=True) for name in sorted(installed)}
        for name, revision in self.revisions.items():
            if injector := mesh.injector(name):
                revision.version = injector.image.tag or injector.values.get("version", "")
        for tag, name in sorted(mesh.tags.items()):
            self._named(name).tags.append(tag)
        for namespace, labels in mesh.namespaces.items():
            serving = {webhook.revision for webhook in mesh.called_for(namespace, {})}
            for name in serving or filter(None, [named_revision(labels)]):
                self._named(name).namespaces.append(namespace)

    def add(
        self,
        owner: Ref,
        workload: Workload | None,
        pods: Sequence[Pod],
        diagnoses: Sequence[Diagnosis],
    ) -> None:
        """Count one owner's pods, each with its diagnosis."""
        now, later = set(), {diagnosis.revision for diagnosis in diagnoses}
        for pod, diagnosis in zip(pods, diagnoses, strict=True):
            if pod.injected or pod.image not in (None, "auto"):
                revision = self._named(self.mesh.revision_of(pod))
                now.add(revision.name)
                counts = revision.gateways if pod.is_gateway else revision.pods
                counts[owner] += 1
                if self._is_current(pod, diagnosis, revision):
                    revision.current += 1
        if workload and workload.wants and not pods and owner.path not in self._istiods:
            later.add(self.mesh.tags.get(workload.wants, workload.wants))
        for name in later - now - {""}:
            self._named(name).future_users.add(owner)

    def count(self, plan: Plan) -> None:
        """Add the gauges. A tenant can name any revision, so those not installed share a series."""
        for revision in self.revisions.values():
            name = revision.name if revision.installed else "(not installed)"
            for state, pods in (
                ("current", revision.current),
                ("outdated", revision.size - revision.current),
            ):
                labels = {"revision": name, "version": revision.version, "state": state}
                plan.count("proxy_revision_pods", pods, **labels)
            for kind, count in revision.holders.items():
                plan.count("proxy_revision_holders", count, revision=name, kind=kind)

    def _named(self, name: str) -> Revision:
        if name not in self.revisions:
            self.revisions[name] = Revision(name, installed=False)
        return self.revisions[name]

    @staticmethod
    def _is_current(pod: Pod, diagnosis: Diagnosis, revision: Revision) -> bool:
        if diagnosis.state == "outside":  # a chart's own proxy, as in ztunnel or a classic gateway
            actual, wanted = Image.parse(pod.image or ""), Image("", revision.version)
            return bool(actual.same_as(wanted, variant_counts=False))
        return diagnosis.state in ("current", "mode")


class QueueItem(NamedTuple):
    """A workload of the upgrade, and what it waits for."""

    workload: Ref
    wave: Wave
    target: str
    state: State
    detail: str = ""  # what it waits for, or why it is skipped


def queue_of(rollouts: Sequence[Rollout], halts: Sequence[Halt], limit: int) -> list[QueueItem]:
    """List each workload that has failed, is being rolled, is to be, or should be and will not."""
    room = limit - sum(1 for rollout in rollouts if rollout.has_a_place)
    found = list(map(_of_halt, halts))
    failed = {item.workload[1:4] for item in found}
    for rollout in rollouts:
        item = _item(rollout, room)
        if item and (rollout.target or rollout.workload.ref[1:4] not in failed):
            found.append(item)
            if item.state == "next" and not rollout.has_a_place:
                room -= 1
    return sorted(found, key=lambda each: each.wave)


def _of_halt(halt: Halt) -> QueueItem:
    """Its workload may be gone."""
    kind, _, name = halt.entry.workload.partition("/")
    detail = f"a person, since it failed in its soak. {soak.way_out(halt.namespace, halt.proxy)}"
    return QueueItem(Ref("", kind, halt.namespace, name), halt.wave, halt.proxy, "halted", detail)


def _item(rollout: Rollout, room: int) -> QueueItem | None:
    record = rollout.record

    def item(state: State, detail: str = "") -> QueueItem:
        target = rollout.target or ("" if state == "skipped" else record.rolledTo)
        return QueueItem(rollout.workload.ref, rollout.wave, target, state, detail)

    if rollout.wait:
        return item("waiting", rollout.wait.what)
    if rollout.target:
        has_room = room > 0 or rollout.has_a_place
        return item("next") if has_room else item("waiting", "a place under maxRollouts")
    if rollout.under_way:
        state: State = "timedOut" if record.outcome else "rolling"
        return item(state, "all its pods to be ready")
    if rollout.is_soaking:
        return item("soaking", "the end of its wave's soak")
    return item("skipped", rollout.why_not) if rollout.why_not else None
