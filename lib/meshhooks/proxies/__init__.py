"""refresh_proxies: reports and rolls workloads whose proxy is stale or missing.

watch -> injection (what a pod would get) -> diagnosis (what it has) -> decide -> rollout, windows
"""

from meshhooks.engine.hook import Hook
from meshhooks.proxies.decide import decide
from meshhooks.proxies.watch import bindings

HOOK = Hook("refresh_proxies", bindings, decide, section="proxies")
