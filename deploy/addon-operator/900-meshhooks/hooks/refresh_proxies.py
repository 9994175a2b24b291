#!/usr/bin/env python3
from meshhooks.proxies import HOOK

HOOK.main(module="meshhooks")
