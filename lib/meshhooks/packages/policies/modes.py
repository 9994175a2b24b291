"""Whether a namespace's pods have sidecars, are in ambient, or both."""

from functools import cached_property

from meshhooks import Finding, Json, Snapshots
from meshhooks.packages.reasons import Reason
from meshhooks.packages.spec import Mode

# The snapshots of the pods whose own label chooses a mode, whatever their namespace says.
CHOOSING: dict[str, Mode] = {
    "injected-pods": "sidecar",
    "revision-pods": "sidecar",
    "ambient-pods": "ambient",
}

_MODES: tuple[Mode, ...] = ("ambient", "sidecar")
_LABEL_OF = {"ambient": "istio.io/dataplane-mode=ambient", "sidecar": "istio-injection=enabled"}


class Modes:
    def __init__(self, snapshots: Snapshots):
        self._snapshots = snapshots
        self.namespaces: dict[str, Json] = {
            each["name"]: each for each in snapshots.get("namespaces")
        }

    def of(self, namespace: str, asked: Mode) -> tuple[list[Mode], list[Finding]]:
        """List the modes whose connections a Package gets, and warn where they are not its own."""
        other: Mode = "sidecar" if asked == "ambient" else "ambient"
        record = self.namespaces.get(namespace)
        labelled = [mode for mode in _MODES if record[mode]] if record else [asked]
        has_other = other in labelled or (namespace, other) in self._chosen
        modes = [asked, other] if has_other else [asked]
        if labelled != [asked]:
            message = _of_labels(asked, other, labelled)
        elif has_other:
            message = (
                f"Its mode is {asked}, but a pod's own label chooses {other}, so it gets the rules "
                "of both while there is such a pod. The first may wait for a sweep. To have them "
                f"always, set serviceMesh.mode to {other}."
            )
        else:
            return modes, []
        return modes, [Reason.MeshModeDiffers(message)]

    @cached_property
    def _chosen(self) -> set[tuple[str, Mode]]:
        return {
            (pod["namespace"], mode)
            for name, mode in CHOOSING.items()
            for pod in self._snapshots.get(name)
            if pod["sidecar"] == (mode == "sidecar")
        }


def _of_labels(asked: Mode, other: Mode, labelled: list[Mode]) -> str:
    state = f"is labelled for {' and '.join(labelled)}" if labelled else "has no mesh label"
    effect, fix = "only the NetworkPolicies may bind", f"Label the namespace {_LABEL_OF[asked]}"
    if other in labelled:
        effect = "it gets the rules of both"
        fix += f" and remove its {other} label, or set serviceMesh.mode to {other}"
    return f"Its mode is {asked}, but its namespace {state}, so {effect}. {fix}."
