"""The pause switch: a labelled ConfigMap whose keys name the hooks that must not act."""

import os
from typing import NamedTuple

from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Ref
from meshhooks.protocol.selectors import Requirement

LABEL = "meshhooks.dev/pause"
SNAPSHOT = "pauses"
HOME_VARIABLE = "MESHHOOKS_NAMESPACE"
OF_A_TENANT = "ofATenant"  # a preview sets this on a switch that is not in a release's namespace

_FILTER = """identity + {hooks: [obj | .data | texts | to_entries | sort_by(.key)[]
  | select(.value | test("^\\\\s*(true|yes|on|1)\\\\s*$"; "i")) | .key]}"""


def binding(*namespaces: str) -> Binding:
    """Watch the switches. The runtime names its own namespace, so that no tenant can pause it."""
    return Binding(
        SNAPSHOT, "v1", "ConfigMap", _FILTER, (Requirement(LABEL, "Exists"),), namespaces
    )


class Switch(NamedTuple):
    ref: Ref
    binds_all: bool  # and not its own namespace alone

    def binds(self, ref: Ref) -> bool:
        """Say whether it keeps a hook from an object."""
        return self.binds_all or ref.tenant == self.ref.namespace


def switches(hook: str, snapshots: Snapshots) -> list[Switch]:
    """List the ConfigMaps that pause this hook."""
    return [
        Switch(Ref.of("v1", "ConfigMap", item), binds_all=not item.get(OF_A_TENANT))
        for item in snapshots.get(SNAPSHOT)
        if hook in item["hooks"] or "all" in item["hooks"]
    ]


def usual_home() -> str:
    """Name the namespace that counts as the release's, whether one is installed there or not."""
    return os.environ.get(HOME_VARIABLE) or "meshhooks"
