"""The pause switch: a labelled ConfigMap whose keys name the hooks that must not act."""

from meshhooks.engine.plan import Plan
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Ref
from meshhooks.protocol.selectors import Requirement

LABEL = "meshhooks.dev/pause"
SNAPSHOT = "pauses"

_FILTER = """identity + {hooks: [obj | .data | texts | to_entries | sort_by(.key)[]
  | select(.value | test("^\\\\s*(true|yes|on|1)\\\\s*$"; "i")) | .key]}"""


def binding(*namespaces: str) -> Binding:
    """The runtime looks in its own namespace alone, so that no tenant can pause it."""
    return Binding(SNAPSHOT, "v1", "ConfigMap", _FILTER, (Requirement(LABEL, "Exists"),), namespaces)


def honour(hook: str, snapshots: Snapshots, plan: Plan) -> None:
    switches = [item for item in snapshots[SNAPSHOT] if hook in item["hooks"] or "all" in item["hooks"]]
    plan.count("paused", 1 if switches else 0)
    if not switches:
        return
    for case in plan.cases:
        if case.busy or case.settle:
            case.check("Is the hook free to act?", False)
            case.withdraw("left alone: the hook is paused")
    for switch in switches:
        case = plan.about(Ref.of("v1", "ConfigMap", switch))
        case.verdict = "pauses this hook"
        case.find("warning", "Paused", f"{hook} does nothing until this ConfigMap is changed or deleted.")
