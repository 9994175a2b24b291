"""Which fields the CRDs prune, for a preview that must agree with the run that follows it."""

from meshhooks.cluster.api import ApiError
from meshhooks.engine.preflight import Cluster, has_field
from meshhooks.sdk.steps import Step, Write

Path = tuple[str | int, ...]


class Pruning:
    """It stores nothing, and makes one dry run for each kind and field."""

    def __init__(self, cluster: Cluster):
        self._cluster = cluster
        self._is_pruned: dict[tuple[str, Path], bool] = {}
        self._unanswered: set[str] = set()  # namespaces, so that each delays the others only once

    def leaves_unchanged(self, step: Step, seconds: float) -> bool:
        """Say whether a step is there for a field that is pruned. In doubt, the run will tell."""
        paths = [path for path, cause in step.must_store if not cause]
        writes = (write for write in step.writes if not write.event)
        return any(self._prunes(write, path, seconds) for write in writes for path in paths)

    def _prunes(self, write: Write, path: Path, seconds: float) -> bool:
        target = write.target
        key = f"{target.api_version} {target.kind}", path
        if key not in self._is_pruned and target.namespace not in self._unanswered:
            try:
                if stored := self._cluster.dry_run(write.operation, seconds):
                    self._is_pruned[key] = not has_field(stored, path)
            except ApiError:
                self._unanswered.add(target.namespace)
        return self._is_pruned.get(key, False)
