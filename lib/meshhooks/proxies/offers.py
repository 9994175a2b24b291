"""Which proxies new pods would get, and where."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from meshhooks.proxies.images import proxy_of
from meshhooks.proxies.injection import Mesh
from meshhooks.proxies.ledger import Ledger
from meshhooks.proxies.model import OPT_LABEL, REVISION_LABEL, Wave
from meshhooks.proxies.rollout import Rollout


class Offers:
    def __init__(self, mesh: Mesh, rollouts: Sequence[Rollout], ledgers: Mapping[str, Ledger]):
        self._mesh, self._rollouts, self._ledgers = mesh, rollouts, ledgers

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
        injectors = (self._mesh.injector(each.revision, each.istio_namespace) for each in webhooks)
        return {proxy_of(f"{each.revision}/{each.image.version}") for each in injectors if each}
