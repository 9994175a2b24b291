"""expose_packages: keeps mesh resources in step with Package objects.

watch -> model (what it sees) -> validation -> desired -> matching -> claims -> changes -> status
"""

from meshhooks.engine.hook import Hook
from meshhooks.packages.decide import decide
from meshhooks.packages.watch import bindings

HOOK = Hook("expose_packages", bindings, decide, section="packages")
