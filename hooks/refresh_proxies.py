#!/usr/bin/env python3
import os
import sys

sys.path.append(os.path.join(sys.path[0], "..", "lib"))  # so that a checkout works uninstalled

from meshhooks.proxies import HOOK

HOOK.main()
