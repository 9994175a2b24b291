"""punch_operator: restarts an operator that is stuck on an error it never retries.

rules (what it watches) -> decide -> history (what it remembers)
"""

from meshhooks import Hook
from meshhooks.punch.decide import decide
from meshhooks.punch.rules import bindings

HOOK = Hook("punch_operator", bindings, decide, section="punch")
