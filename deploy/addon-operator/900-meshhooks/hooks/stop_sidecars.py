#!/usr/bin/env python3
from meshhooks.sidecars import HOOK

HOOK.main(module="meshhooks")
