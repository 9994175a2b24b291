"""The pause switch: a labelled ConfigMap whose keys name the hooks that must not act."""

from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Ref
from meshhooks.protocol.selectors import Requirement

LABEL = "meshhooks.dev/pause"
SNAPSHOT = "pauses"

_FILTER = """identity + {hooks: [obj | .data | texts | to_entries | sort_by(.key)[]
  | select(.value | test("^\\\\s*(true|yes|on|1)\\\\s*$"; "i")) | .key]}"""


def binding(*namespaces: str) -> Binding:
    """Watch the switches. The runtime names its own namespace, so that no tenant can pause it."""
    return Binding(
        SNAPSHOT, "v1", "ConfigMap", _FILTER, (Requirement(LABEL, "Exists"),), namespaces
    )


def switches(hook: str, snapshots: Snapshots) -> list[Ref]:
    """Name the ConfigMaps that pause this hook."""
    return [
        Ref.of("v1", "ConfigMap", item)
        for item in snapshots[SNAPSHOT]
        if hook in item["hooks"] or "all" in item["hooks"]
    ]
