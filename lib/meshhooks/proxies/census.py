"""How far an upgrade has come: what each revision serves, and what still holds it."""

from collections import Counter
from collections.abc import Sequence

from meshhooks import Plan, Ref
from meshhooks.proxies import images
from meshhooks.proxies.diagnosis import OUTSIDE, Diagnosis
from meshhooks.proxies.images import Image
from meshhooks.proxies.injection import INJECTOR, Mesh
from meshhooks.proxies.model import Pod, Workload, named_revision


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


class Census:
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
        if diagnosis is OUTSIDE:  # a chart's own proxy, as in ztunnel or a classic gateway
            actual, wanted = Image.parse(pod.image or ""), Image("", revision.version)
            return bool(images.same(actual, wanted, variant_counts=False))
        return diagnosis.state in ("current", "mode")
