"""Which bindings a hook starts with.

They are fixed from then on, so a kind that comes later takes a restart.
"""

import os
import signal
from collections.abc import Callable, Sequence

from meshhooks.engine import pause, settings
from meshhooks.engine.hook import Hook
from meshhooks.protocol import bindings
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Json
from meshhooks.protocol.output import log

Served = Callable[[str, str], bool | None]

_PATIENCE_SECONDS = 3


def config(hook: Hook, *, module: bool, online: bool) -> Json:
    raw_settings = settings.load(os.environ.get(settings.VARIABLE))
    hook_settings: settings.HookSettings = settings.section(raw_settings, hook.section)
    # A module's values are not known yet and may switch the hook on, so only the file can rule it
    # out.
    ruled_out = raw_settings.get(hook.section, {}).get("enabled") is False
    if ruled_out or not (module or hook_settings["enabled"]):
        return bindings.switched_off()
    wanted = hook.bindings(hook_settings)
    if namespace := os.environ.get("MESHHOOKS_NAMESPACE"):
        wanted.append(pause.binding(namespace))
    ask = online and any(binding.optional for binding in wanted)
    present, absent = resolve(wanted, _discovery(_PATIENCE_SECONDS) if ask else lambda *_: True)
    return bindings.config(hook.name, present, hook_settings["schedule"], absent)


def resolve(wanted: Sequence[Binding], served: Served) -> tuple[list[Binding], list[Binding]]:
    """The bindings to use, and those whose kind the cluster surely lacks.

    Each binding to use is at a version that the cluster serves.
    """
    present, absent = [], []
    for binding in wanted:
        unsure = None
        for version in binding.versions:
            answer = served(version, binding.kind) if binding.optional else True
            if answer:
                present.append(binding.at(version))
                break
            if answer is None:
                unsure = version  # the oldest is the one that most clusters serve
        else:
            if unsure:
                present.append(binding.at(unsure))
            else:
                absent.append(binding)
    return present, absent


def restart_for_new_kinds(binding_names: Sequence[str]) -> None:
    awaited = {kind for name in binding_names for kind in bindings.awaited_kinds(name)}
    if not awaited:
        return
    served = _discovery(patience=0)
    if not (arrived := sorted({kind for version, kind in awaited if served(version, kind)})):
        return
    # Only the pod's owner knows that a runtime which exits will be started again.
    if os.environ.get("MESHHOOKS_MAY_RESTART") == "1":
        log(
            "info",
            "restarting the runtime to watch kinds that were installed since it started",
            kinds=arrived,
        )
        os.kill(os.getppid(), signal.SIGTERM)
    else:
        log(
            "warn",
            "restart the runtime to watch kinds that were installed since it started",
            kinds=arrived,
        )


def _discovery(patience: float) -> Served:
    from meshhooks.cluster import credentials, live
    from meshhooks.cluster.api import Api

    api = Api(credentials.of_runtime(), timeout=3)
    return lambda version, kind: live.served(api, version, kind, patience)
