"""Whether a workload may lose its sidecar now."""

from collections.abc import Mapping, Sequence

from meshhooks import Cause, Json, Ref, Snapshots
from meshhooks.proxies.ambient import watch
from meshhooks.proxies.ambient.judge import Judge, holding
from meshhooks.proxies.model import Pod, Workload
from meshhooks.proxies.settings import Settings

_ROLES = {"ztunnel": "ztunnel", "cni": "Istio's CNI agent"}


class Gate:
    def __init__(self, snapshots: Snapshots, pods: Mapping[Ref, Sequence[Pod]], settings: Settings):
        self._judge = Judge(snapshots, pods, settings)
        self._agents = [each for each in snapshots["agents"] if each["role"] and each["wanted"]]
        self.lacks = self._lack(snapshots, settings)  # ends the words "waits for"

    def causes(self, workload: Workload) -> list[Cause]:
        """List what holds it, the gravest first."""
        return holding(self._judge.verdict(workload.ref, workload.accepted).causes)

    def preconditions(self) -> dict[Ref, Mapping[tuple[str, ...], object]]:
        """Snapshots lag, and a pod that starts with no agent is outside the mesh."""
        return {
            Ref.of("apps/v1", "DaemonSet", each): {
                ("metadata", "generation"): each["generation"],
                ("status", "desiredNumberScheduled"): each["wanted"],
                ("status", "numberReady"): each["ready"],
            }
            for each in self._agents
        }

    def _lack(self, snapshots: Snapshots, settings: Settings) -> str:
        if snapshots.is_forbidden(watch.agents(settings)):
            return "the right to list and watch the DaemonSets of proxies.istioNamespaces"
        for role, name in _ROLES.items():
            found = [each for each in self._agents if each["role"] == role]
            if not found:
                return f"{name}, of which no DaemonSet in proxies.istioNamespaces has a pod"
            if not all(map(_is_ready, found)):
                return f"{name} to be ready on every node"
        return ""


def _is_ready(agent: Json) -> bool:
    is_current = agent["observed"] >= agent["generation"] and not agent["deleting"]
    return bool(is_current and agent["ready"] >= agent["wanted"])
