"""The chores of an Istio cluster, as hooks for shell-operator and addon-operator.

These names and `meshhooks.testing` are the Python API that stays: see docs/writing-a-hook.md.
"""

from meshhooks.engine.hook import Hook
from meshhooks.engine.owned import Children
from meshhooks.engine.plan import Case, Plan
from meshhooks.errors import InputError
from meshhooks.protocol import selectors
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Ref
from meshhooks.protocol.operations import create, delete, json_patch, merge_patch, patch_item

__all__ = [
    "Binding",
    "Case",
    "Children",
    "Hook",
    "InputError",
    "Plan",
    "Ref",
    "Snapshots",
    "create",
    "delete",
    "json_patch",
    "merge_patch",
    "patch_item",
    "selectors",
]
