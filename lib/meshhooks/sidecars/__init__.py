"""stop_sidecars: stops the sidecars that keep finished Job pods alive.

watch (bindings, filters) -> pod, chosen, catalogue (what it sees) -> decide, forecast, shutdown
-> methods, failure_policy, lessons (what is safe) -> progress (what it stores)
"""

from meshhooks import Hook
from meshhooks.sidecars.decide import decide
from meshhooks.sidecars.watch import bindings, previewed

HOOK = Hook("stop_sidecars", bindings, decide, section="sidecars", previewed=previewed)
