"""A dump that is known to hold all that a hook watched."""

from meshhooks.previews import preview
from meshhooks.previews.sources import Files


def snapshots_of(hook, objects, given, delivered):
    """What `plan` builds from the dump. A kind that it lacks had no objects."""

    class Whole(Files):
        def covers(self, binding):
            return True

    # The runtime has these only where their CRD is installed, or where RBAC happens to allow it.
    bindings = hook.bindings(hook.settings(given))
    may_lack = {each.name for each in bindings if each.opportunistic or each.kind == "Rollout"}
    results = preview.look(hook, Whole(objects), given).results
    return {
        name: found
        for name, found in results.items()
        if found or name in delivered or name not in may_lack
    }
