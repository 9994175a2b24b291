"""punch_operator: restarts an operator that is stuck on an error it never retries.

watch (its rules and bindings) -> decide -> history (what it remembers)
"""

from meshhooks import Hook, documents
from meshhooks.punch.decide import decide
from meshhooks.punch.reasons import Reason
from meshhooks.punch.watch import bindings

HOOK = Hook(
    "punch_operator",
    bindings,
    decide,
    schema=documents.read_json(__file__, "settings.schema.json"),
    section="punch",
    reasons=Reason,
    rivals={"d8-system/deckhouse": "Deckhouse"},
)
