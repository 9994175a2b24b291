#!/usr/bin/env python3
from meshhooks.packages import HOOK

HOOK.main(module="meshhooks")
