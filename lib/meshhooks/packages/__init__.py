"""expose_packages: keeps mesh resources in step with Package objects.

watch -> model, inventory (what it sees) -> validation -> features (what a Package wants)
      -> hosts (who gets what) -> reconcile (the steps) -> resolution, status

`decide` takes every Package along that path.
"""

from meshhooks.engine.hook import Hook
from meshhooks.packages.decide import decide
from meshhooks.packages.watch import bindings

HOOK = Hook("expose_packages", bindings, decide, section="packages")
