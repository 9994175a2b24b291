"""One process of a hook: the answer to `--config`, or a run from binding context to patch file."""

import gc
import json
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING

from meshhooks.engine import flow, settings, startup
from meshhooks.engine.cache import RunCache
from meshhooks.engine.emit import Mode, emit, emit_disabled
from meshhooks.errors import InputError
from meshhooks.protocol import bindings, context, output
from meshhooks.protocol.objects import Json, Ref
from meshhooks.sdk import clock
from meshhooks.sdk.findings import CommonReason
from meshhooks.sdk.hook import Hook
from meshhooks.sdk.settings import HookSettings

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
    run_cache, now = RunCache(hook.name if online else ""), clock.now()
    disabled = bindings.why_disabled(delivered.bindings)
    if disabled := disabled or _failed_filter(delivered.results or {}):
        emit_disabled(hook.name, *disabled, run_cache, now)
        run_cache.save()
        return
    if delivered.results is None:
        return

    hook_settings: HookSettings = hook.settings(settings.of_run(hook, run_cache, module))
    mode: Mode = "live" if online else "offline"
    if hook_settings["dryRun"]:
        mode = "dry run"
    if mode == "offline" and not _offline_by_choice():
        output.log("warn", _NO_CREDENTIALS, reason=CommonReason.NoCredentials.name)

    run = flow.Run([], {})
    if hook_settings["enabled"]:
        snapshots = context.Snapshots(
            delivered.results, _scope(), run_cache.get("notes"), skipped=delivered.skipped
        )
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
    if online:
        gauges = run.gauges
        gauges["next_sweep_timestamp_seconds", ()] = _next_sweep(
            hook_settings["schedule"], run_cache, now
        )
    emit(hook.name, run, mode, run_cache, now)
    run_cache.save()


@cache
def _connect(timeout: float) -> "Cluster":
    """Only a run that has a question for the cluster pays for these imports."""
    from meshhooks.cluster import connect
    from meshhooks.cluster.api import Api
    from meshhooks.cluster.live import LiveCluster

    return LiveCluster(Api(connect.of_runtime(), timeout))


def _next_sweep(crontab: str, run_cache: RunCache, now: datetime) -> int:
    """Return when the next sweep is due. Only the first run after a sweep works that out."""
    crontab_then, due = run_cache.get("sweep") or ("", 0)
    if crontab_then != crontab or due <= now.timestamp():
        from meshhooks.engine import schedule

        due = int(schedule.next_after(crontab, now).timestamp())
        run_cache.put("sweep", [crontab, due])
    return int(due)


def _failed_filter(results: Mapping[str, list[Json]]) -> tuple[str, str] | None:
    """A decision on a snapshot with a hole in it could delete the wrong thing."""
    for name, records in results.items():
        for record in records:
            if error := record.get(bindings.FILTER_ERROR):
                where = f"{record['namespace']}/{record['name']}"
                return "filter", f"the filter of its binding {name} failed on {where}: {error}"
    return None


def _scope() -> Callable[[Ref], bool]:
    if not (path := os.environ.get(SCOPE_VARIABLE)):
        return lambda _: True
    with open(path, encoding="utf-8") as file:
        shown = set(json.load(file))
    return lambda ref: ref.uid in shown
