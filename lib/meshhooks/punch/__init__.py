"""punch_operator: restarts an operator that is stuck on an error it never retries.

watch (its settings, rules and bindings) -> decide (its findings, and what it remembers)
"""

from meshhooks import Hook, documents
from meshhooks.punch.decide import Reason, decide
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
