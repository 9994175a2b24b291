"""The hooks that the command knows: those that ship with it, and those of `--hooks-dir`."""

import os
import runpy
import sys
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from meshhooks import executable
from meshhooks.errors import InputError
from meshhooks.protocol.objects import Json
from meshhooks.sdk.hook import Hook
from meshhooks.shipped import SECTIONS

HOOKS: dict[str, Hook] = {
    hook.name: hook for hook in (import_module(f"meshhooks.{each}").HOOK for each in SECTIONS)
}


class _Reached(BaseException):
    """A hook's file has come as far as `main`."""


def in_folder(folder: str) -> dict[Hook, Path]:
    """Load the hooks that the runtime would find there, less those that ship. It runs them."""
    if not os.path.isdir(folder):
        raise InputError(f"--hooks-dir: {folder} is not a folder")
    found: dict[Hook, Path] = {}
    for file in sorted(Path(folder).rglob("*.py")):
        parts = file.relative_to(folder).parts
        if "lib" in parts or any(part.startswith(".") for part in parts):
            continue
        # Another framework's hook would do its work as it is loaded.
        text = file.read_text(encoding="utf-8", errors="replace")
        hook = _load(file) if "meshhooks" in text and ".main(" in text else None
        if hook is None or hook is HOOKS.get(hook.name):
            continue
        if hook.name in (*HOOKS, *(each.name for each in found)):
            raise InputError(f"{file}: there is another hook {hook.name}; rename one")
        found[hook] = file
    return found


def command_of(hook: Hook, file: Path | None) -> list[str]:
    """Give the command that runs a hook: its file, or else the module that ships it."""
    shipped = ["-P", "-c", f"from meshhooks.{hook.section} import HOOK; HOOK.main()"]
    return [sys.executable, *([str(file)] if file else shipped)]


def _load(file: Path) -> Hook | None:
    def intercept(hook: Hook, *, module: str = "") -> NoReturn:
        raise _Reached(hook)

    main, paths = executable.Hook.main, list(sys.path)
    executable.Hook.main = intercept  # type: ignore[assignment, method-assign]
    sys.path.insert(0, str(file.parent.resolve()))
    try:
        runpy.run_path(str(file), run_name="__main__")
    except _Reached as reached:
        hook: Hook = reached.args[0]
        return hook
    except Exception as error:
        fix = f"run `python3 {file} --config` for the traceback"
        raise InputError(f"{file} cannot be loaded: {error!r}; {fix}") from None
    finally:
        executable.Hook.main, sys.path[:] = main, paths  # type: ignore[method-assign]
    return None


def chosen(
    names: Sequence[str] | None, raw_settings: Json, known: Mapping[str, Hook] = HOOKS
) -> list[Hook]:
    """The hooks that were named, or else all that the settings switch on."""
    if not names:
        return [hook for hook in known.values() if is_enabled(hook, raw_settings)]
    hooks = [_named(name, raw_settings, known) for listed in names for name in listed.split(",")]
    return list(dict.fromkeys(hooks))


def is_enabled(hook: Hook, raw_settings: Json) -> bool:
    return bool(hook.settings(raw_settings)["enabled"])


def switch_of(hook: Hook) -> str:
    """Name the setting that switches a hook on."""
    return ".".join((*hook.path, "enabled"))


def _named(name: str, raw_settings: Json, known: Mapping[str, Hook]) -> Hook:
    hook = known.get(name) or known.get(name.removesuffix(".py").replace("-", "_"))
    if hook is None:
        close = get_close_matches(name, known, n=1, cutoff=0.6)
        others = f"use one of {', '.join(known)}, or give its folder as --hooks-dir"
        fix = f"did you mean {close[0]}?" if close else others
        raise InputError(f"there is no hook {name!r}: {fix}")
    if not is_enabled(hook, raw_settings):
        raise InputError(
            f"{hook.name} is switched off; set {switch_of(hook)} to true in the settings (--config)"
        )
    return hook
