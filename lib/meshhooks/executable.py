"""Where a hook's declaration meets the engine that runs it."""

import gc
import sys
from typing import NoReturn

from meshhooks.sdk import hook


class Hook(hook.Hook):
    __slots__ = ()

    def main(self, *, module: str = "") -> NoReturn:
        """Be the executable. `module` is the key of the values of its addon-operator module."""
        from meshhooks.engine import main

        status = main.main(self, sys.argv[1:], module)
        gc.freeze()  # or Python would search all that is left for garbage on its way out
        sys.exit(status)
