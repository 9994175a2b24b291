"""One process of a hook: the answer to `--config`, or a run from binding context to patch file."""

import gc
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING

from meshhooks.engine import clock, flow, settings, startup
from meshhooks.engine.cache import RunCache
from meshhooks.engine.emit import Mode, emit
from meshhooks.engine.hook import Hook
from meshhooks.engine.settings import HookSettings
from meshhooks.errors import InputError
from meshhooks.protocol import context, output
from meshhooks.protocol.objects import Json, Ref

if TYPE_CHECKING:
    from meshhooks.engine.preflight import Cluster

SCOPE_VARIABLE = "MESHHOOKS_SCOPE"  # set by `apply`: a JSON file with the UIDs that it showed

# The runtime has no timeout, so this backs up the deadlines of the single calls.
_WATCHDOG_SECONDS = 120
_NO_CREDENTIALS = (
    "This hook has no credentials, so it stops no sidecar and its writes get no live check. "
    "Set KUBE_CONFIG (KUBECONFIG is not read), or MESHHOOKS_OFFLINE=1 if this is meant."
)


def main(hook: Hook, arguments: Sequence[str], module: str) -> int:
    """Do what the runtime asks of a hook's executable, and return the exit status."""
    if list(arguments) not in ([], ["--config"]):
        program = os.path.basename(sys.argv[0])
        print(f"usage: {program} [--config]  (shell-operator runs this)", file=sys.stderr)
        return 2
    signal.alarm(_WATCHDOG_SECONDS)
    gc.disable()  # a run builds many objects and frees almost none
    try:
        if arguments:
            print(json.dumps(startup.config(hook, module=bool(module), online=_online())))
        else:
            _run(hook, module)
    except InputError as error:
        output.log("error", str(error))
        return 1
    except Exception as error:
        from traceback import format_exc

        output.log("error", f"{hook.name} failed with {error!r}", traceback=format_exc())
        return 1
    return 0


def _offline_by_choice() -> bool:
    return os.environ.get("MESHHOOKS_OFFLINE") == "1"


def _online() -> bool:
    connected = os.environ.get("KUBE_CONFIG") or os.environ.get("KUBERNETES_SERVICE_HOST")
    return bool(connected) and not _offline_by_choice()


def _run(hook: Hook, module: str) -> None:
    online = _online()
    delivered = context.read(os.environ.get("BINDING_CONTEXT_PATH"))
    if online:
        startup.restart_for_new_kinds(delivered.bindings)
    if delivered.results is None:
        return

    run_cache = RunCache(hook.name if online else "")
    hook_settings: HookSettings = settings.section(_raw_settings(run_cache, module), hook.section)
    mode: Mode = "live" if online else "offline"
    if hook_settings["dryRun"]:
        mode = "dry run"
    if mode == "offline" and not _offline_by_choice():
        output.log("warn", _NO_CREDENTIALS, reason="NoCredentials")

    now, run = clock.now(), flow.Run([], {})
    if hook_settings["enabled"]:
        snapshots = context.Snapshots(delivered.results, _scope(), run_cache.get("notes"))
        connect = partial(_connect, hook_settings["callTimeoutSeconds"]) if mode == "live" else None
        run = flow.run(
            hook,
            snapshots,
            hook_settings,
            now,
            cache=run_cache,
            connect=connect,
            read=(lambda ref: connect().get(ref)) if connect else None,
            skipped=delivered.skipped,
        )
    emit(hook.name, run, mode, run_cache, now)
    run_cache.save()


@cache
def _connect(timeout: float) -> "Cluster":
    """Only a run that has a question for the cluster pays for these imports."""
    from meshhooks.cluster import credentials
    from meshhooks.cluster.api import Api
    from meshhooks.cluster.live import LiveCluster

    return LiveCluster(Api(credentials.of_runtime(), timeout))


def _raw_settings(run_cache: RunCache, module: str) -> Json:
    """Load the settings file, then the module's values.

    Checking them costs ten runs, so it is cached.
    """
    from meshhooks.documents import reader

    path = os.environ.get(settings.VARIABLE, "")
    data = reader.read(path) if path else b""
    values = _module_values(module)
    if not data and not values:
        return {}
    source = [data.decode("latin-1"), values]
    source_then, raw = run_cache.get("settings") or (None, {})
    if source_then != source:
        of_module = settings.checked(values, f"the values of {module}")
        raw = settings.merged(settings.parse(data, path), of_module)
        run_cache.put("settings", [source, raw])
    return dict(raw)


def _module_values(module: str) -> Json:
    from meshhooks.documents import reader

    if not module or not (path := os.environ.get("VALUES_PATH")):
        return {}
    documents = reader.parse(reader.read(path), path)
    if not documents or not isinstance(documents[0].value, dict):
        return {}
    values: Json = documents[0].value.get(module) or {}
    return values


def _scope() -> Callable[[Ref], bool]:
    if not (path := os.environ.get(SCOPE_VARIABLE)):
        return lambda _: True
    with open(path, encoding="utf-8") as file:
        shown = set(json.load(file))
    return lambda ref: ref.uid in shown
