"""The hooks that the command knows, and their settings."""

from collections.abc import Sequence
from difflib import get_close_matches

from meshhooks import packages, proxies, punch, sidecars
from meshhooks.engine import settings
from meshhooks.engine.hook import Hook
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json

HOOKS = {hook.name: hook for hook in (sidecars.HOOK, punch.HOOK, packages.HOOK, proxies.HOOK)}


def chosen(names: Sequence[str] | None, given: Json) -> list[Hook]:
    """The hooks that were named, or else all that the settings switch on."""
    if not names:
        return [hook for hook in HOOKS.values() if is_enabled(hook, given)]
    hooks = [_named(name, given) for listed in names for name in listed.split(",")]
    return list(dict.fromkeys(hooks))


def is_enabled(hook: Hook, given: Json) -> bool:
    return bool(settings.section(given, hook.section)["enabled"])


def _named(name: str, given: Json) -> Hook:
    hook = HOOKS.get(name.removesuffix(".py").replace("-", "_"))
    if hook is None:
        close = get_close_matches(name, HOOKS, n=1, cutoff=0.4)
        raise InputError(
            f"there is no hook {name!r}: "
            + (f"did you mean {close[0]}?" if close else ", ".join(HOOKS))
        )
    if not is_enabled(hook, given):
        raise InputError(
            f"{hook.name} is switched off; "
            f"set {hook.section}.enabled to true in the settings (--config)"
        )
    return hook
