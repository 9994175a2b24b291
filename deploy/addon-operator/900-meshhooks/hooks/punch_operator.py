#!/usr/bin/env python3
from meshhooks.punch import HOOK

HOOK.main(module="meshhooks")
