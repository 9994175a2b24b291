"""The chores of an Istio cluster, as hooks for shell-operator and addon-operator.

These names and `meshhooks.testing` are the Python API that stays: see docs/tasks/writing-a-hook.md.
The hooks that come with it use no other.
"""

from meshhooks import documents
from meshhooks.errors import InputError
from meshhooks.executable import Hook
from meshhooks.protocol import filters, selectors, stops
from meshhooks.protocol.bindings import Binding, plural_of
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref, dig, printable
from meshhooks.protocol.operations import (
    Operation,
    create,
    delete,
    json_patch,
    merge_patch,
    patch_item,
)
from meshhooks.sdk import children, clock, expressions, records
from meshhooks.sdk.case import Case, Plan, StepBuilder
from meshhooks.sdk.children import Children
from meshhooks.sdk.commands import (
    Advice,
    Cause,
    Command,
    Comparison,
    Effect,
    Effects,
    Inspection,
    Verdict,
)
from meshhooks.sdk.findings import CommonReason, Finding, Reasons
from meshhooks.sdk.lookups import Lookups
from meshhooks.sdk.settings import HookSettings, Namespaces, covers, entries
from meshhooks.sdk.steps import Quota, Result

__all__ = [
    "Advice",
    "Binding",
    "Case",
    "Cause",
    "Children",
    "Command",
    "CommonReason",
    "Comparison",
    "Effect",
    "Effects",
    "Finding",
    "Hook",
    "HookSettings",
    "InputError",
    "Inspection",
    "Json",
    "Lookups",
    "Namespaces",
    "Operation",
    "Plan",
    "Quota",
    "Reasons",
    "Ref",
    "Result",
    "Snapshots",
    "StepBuilder",
    "Verdict",
    "children",
    "clock",
    "covers",
    "create",
    "delete",
    "dig",
    "documents",
    "entries",
    "expressions",
    "filters",
    "json_patch",
    "merge_patch",
    "patch_item",
    "plural_of",
    "printable",
    "records",
    "selectors",
    "stops",
]
