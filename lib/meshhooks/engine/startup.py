"""Which bindings a hook starts with.

They are fixed from then on, so a kind or a right that comes later takes a restart.
"""

import os
import signal
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from meshhooks.engine import pause, settings
from meshhooks.errors import InputError
from meshhooks.protocol import bindings
from meshhooks.protocol.bindings import Binding, Watch
from meshhooks.protocol.objects import Json, dig
from meshhooks.protocol.output import log
from meshhooks.sdk.findings import CommonReason
from meshhooks.sdk.hook import Hook
from meshhooks.sdk.settings import HookSettings

if TYPE_CHECKING:
    from meshhooks.cluster.api import Api

Served = Callable[[str, str], bool | None]
Permitted = Callable[[Watch], bool | None]

_PATIENCE_SECONDS = 3


class DisabledError(Exception):
    """The hook cannot run. If it asked for its watches all the same, it would block every hook."""

    def __init__(
        self,
        cause: str,
        message: str,
        absent: Sequence[Binding] = (),
        forbidden: Sequence[Watch] = (),
    ):
        super().__init__(message)
        self.cause, self.absent, self.forbidden = cause, absent, forbidden


def config(hook: Hook, *, module: bool, online: bool) -> Json:
    """Answer `--config`. Only a fault that every hook shares is raised."""
    try:
        return _config(hook, module=module, online=online)
    except DisabledError as error:
        log("error", f"{hook.name} is disabled: {error}", reason=CommonReason.HookLeftOut.name)
        return bindings.disabled(hook.name, error.cause, str(error), error.absent, error.forbidden)


def _config(hook: Hook, *, module: bool, online: bool) -> Json:
    try:
        raw_settings = settings.of_file(hook)
    except settings.OwnSettingsError as error:
        raise DisabledError("settings", str(error)) from None
    hook_settings: HookSettings = hook.settings(raw_settings)
    # A module's values may yet switch the hook on, so only the file can rule it out.
    if dig(raw_settings, *hook.path, "enabled") is False or not (
        module or hook_settings["enabled"]
    ):
        return bindings.switched_off()
    wanted = _bindings_of(hook, hook_settings)
    if namespace := os.environ.get(pause.HOME_VARIABLE):
        wanted.append(pause.binding(namespace))
    extra = [binding for binding in wanted if binding.opportunistic]
    wanted = [binding for binding in wanted if not binding.opportunistic]
    ask = online and any(binding.optional for binding in wanted)
    present, absent = resolve(wanted, _discovery(_PATIENCE_SECONDS) if ask else lambda *_: True)
    skipped: list[Watch] = []
    if online:
        essential = [binding for binding in present if not binding.skippable]
        require(essential, _discovery(patience=0), _review(patience=0))
    if online and any(binding.skippable for binding in present):
        present, skipped = skip_forbidden(present, _review(_PATIENCE_SECONDS))
    if online and extra:
        served, _ = resolve(extra, _discovery(patience=0))
        present += [
            binding for binding in served if _may_clear_away(binding.watch, hook_settings["dryRun"])
        ]
    return bindings.config(
        hook.name,
        present,
        hook_settings["schedule"],
        absent,
        skipped,
        hook_settings["minIntervalSeconds"],
    )


def _bindings_of(hook: Hook, hook_settings: HookSettings) -> list[Binding]:
    from meshhooks.engine import rights

    try:
        wanted = list(hook.bindings(hook_settings))
        for binding in wanted:
            rights.check(binding)
    except InputError as error:
        raise DisabledError("settings", str(error)) from None
    except Exception as error:
        raise DisabledError("bindings", f"its bindings failed with {error!r}") from None
    import jq

    for binding in wanted:
        try:
            jq.compile(binding.program)
        except ValueError as error:
            problem = str(error).splitlines()[0]
            message = f"the filter of its binding {binding.name} is not valid: {problem}"
            raise DisabledError("filter", message) from None
    return [binding.for_the_runtime() for binding in wanted]


def require(essential: Sequence[Binding], served: Served, permitted: Permitted) -> None:
    """Disable the hook if the cluster says that it cannot have one of these watches."""
    absent, forbidden = [], []
    for watch, binding in {binding.watch: binding for binding in essential}.items():
        # The runtime also takes a plural or a short name, which we cannot look up.
        if not binding.kind[:1].isupper():
            continue
        is_served = binding.optional or served(binding.api_version, binding.kind)
        answer = permitted(watch) if is_served else is_served
        if answer is None:  # the runtime will wait for the API server itself
            return
        if not is_served:
            absent.append(binding)
        elif not answer:
            forbidden.append(watch)
    if absent:
        kinds = ", ".join(f"{binding.kind} in {binding.api_version}" for binding in absent)
        raise DisabledError("kind", f"the cluster has no {kinds}", absent)
    if forbidden:
        grants = "; ".join(f"{watch.qualified} {watch.where}" for watch in forbidden)
        raise DisabledError("rights", f"it must list and watch {grants}", forbidden=forbidden)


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
        log("warn", f"restarting the runtime to watch {to_watch}", kinds=kinds)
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


def _may_clear_away(watch: Watch, is_dry_run: bool) -> bool:
    from meshhooks.cluster import live

    api = _api()
    return bool(live.may_watch(api, watch) and (is_dry_run or live.may_delete(api, watch)))


def _api() -> "Api":
    from meshhooks.cluster import connect
    from meshhooks.cluster.api import Api

    return Api(connect.of_runtime(), timeout=3)
