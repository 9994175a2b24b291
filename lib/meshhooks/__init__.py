"""The chores of an Istio cluster, as hooks for shell-operator and addon-operator.

These names and `meshhooks.testing` are the whole Python API: see docs/writing-a-hook.md.
"""

from meshhooks.engine.hook import Hook
from meshhooks.engine.plan import Case, Plan
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Ref
from meshhooks.protocol.operations import create, delete, merge_patch

__all__ = ["Binding", "Case", "Hook", "Plan", "Ref", "Snapshots", "create", "delete", "merge_patch"]
