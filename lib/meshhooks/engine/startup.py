"""Which bindings a hook starts with.

They are fixed from then on, so a kind or a right that comes later takes a restart.
"""

import os
import signal
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from meshhooks.engine import pause, settings
from meshhooks.engine.hook import Hook
from meshhooks.protocol import bindings
from meshhooks.protocol.bindings import Binding, Watch
from meshhooks.protocol.objects import Json
from meshhooks.protocol.output import log

if TYPE_CHECKING:
    from meshhooks.cluster.api import Api

Served = Callable[[str, str], bool | None]
Permitted = Callable[[Watch], bool | None]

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
    extra = [binding for binding in wanted if binding.opportunistic]
    wanted = [binding for binding in wanted if not binding.opportunistic]
    ask = online and any(binding.optional for binding in wanted)
    present, absent = resolve(wanted, _discovery(_PATIENCE_SECONDS) if ask else lambda *_: True)
    skipped: list[Watch] = []
    if online and any(binding.skippable for binding in present):
        present, skipped = skip_forbidden(present, _review(_PATIENCE_SECONDS))
    if online and extra:
        permitted = _review(patience=0)
        served, _ = resolve(extra, _discovery(patience=0))
        present += [binding for binding in served if permitted(binding.watch)]
    return bindings.config(hook.name, present, hook_settings["schedule"], absent, skipped)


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


def skip_forbidden(
    wanted: Sequence[Binding], permitted: Permitted
) -> tuple[list[Binding], list[Watch]]:
    """Split the bindings into those to use and the watches to skip.

    No answer counts as a no: a denied list would block every hook, and a skip is undone later.
    """
    used, skipped = [], []
    for binding in wanted:
        if binding.skippable and not permitted(binding.watch):
            skipped.append(binding.watch)
        else:
            used.append(binding)
    return used, skipped


def restart_for_new_kinds(binding_names: Sequence[str]) -> None:
    """End the runtime if a kind that it started without has been installed or permitted."""
    if kinds := _installed_since(binding_names):
        _restart("kinds that were installed since it started", kinds)
    elif kinds := _permitted_since(binding_names):
        _restart("kinds that were forbidden when it started", kinds)


def _installed_since(binding_names: Sequence[str]) -> list[str]:
    awaited = {kind for name in binding_names for kind in bindings.awaited_kinds(name)}
    if not awaited:
        return []
    served = _discovery(patience=0)
    return sorted({kind for version, kind in awaited if served(version, kind)})


def _permitted_since(binding_names: Sequence[str]) -> list[str]:
    awaited = {watch for name in binding_names for watch in bindings.awaited_rights(name)}
    if not awaited:
        return []
    permitted = _review(patience=0)
    return sorted({watch.kind for watch in awaited if permitted(watch)})


def _restart(to_watch: str, kinds: list[str]) -> None:
    # Only the pod's owner knows that a runtime which exits will be started again.
    if os.environ.get("MESHHOOKS_MAY_RESTART") == "1":
        log("info", f"restarting the runtime to watch {to_watch}", kinds=kinds)
        os.kill(os.getppid(), signal.SIGTERM)
    else:
        log("warn", f"restart the runtime to watch {to_watch}", kinds=kinds)


def _discovery(patience: float) -> Served:
    from meshhooks.cluster import live

    api = _api()
    return lambda version, kind: live.served(api, version, kind, patience)


def _review(patience: float) -> Permitted:
    from meshhooks.cluster import live

    api = _api()
    return lambda watch: live.may_watch(api, watch, patience)


def _api() -> "Api":
    from meshhooks.cluster import credentials
    from meshhooks.cluster.api import Api

    return Api(credentials.of_runtime(), timeout=3)
