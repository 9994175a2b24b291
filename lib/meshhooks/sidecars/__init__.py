"""stop_sidecars: stops the sidecars that keep finished Job pods alive.

watch (bindings, filter) -> pod, catalogue (what it sees) -> decide, shutdown, methods -> progress
"""

from meshhooks.engine.hook import Hook
from meshhooks.sidecars.decide import decide
from meshhooks.sidecars.watch import bindings

HOOK = Hook("stop_sidecars", bindings, decide, section="sidecars")
