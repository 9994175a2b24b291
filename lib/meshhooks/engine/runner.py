"""One process of a hook: the answer to `--config`, or a run from binding context to patch file."""

import gc
import json
import os
import signal
import sys
from collections.abc import Callable, Sequence

from meshhooks.engine import clock, records, settings, startup
from meshhooks.engine.brakes import Brakes
from meshhooks.engine.hook import Hook
from meshhooks.engine.memory import Memory
from meshhooks.engine.plan import Plan
from meshhooks.errors import InputError
from meshhooks.protocol import context, output
from meshhooks.protocol.objects import Json, Ref

SCOPE_VARIABLE = "MESHHOOKS_SCOPE"  # set by `apply`: a JSON file with the UIDs that it showed

# The runtime has no timeout, so this backs up the deadlines of the single calls.
_WATCHDOG_SECONDS = 120
_LEVELS = {"error": "error", "warning": "warn", "info": "info"}


def main(hook: Hook, arguments: Sequence[str], module: str) -> int:
    if list(arguments) not in ([], ["--config"]):
        print(f"usage: {os.path.basename(sys.argv[0])} [--config]  (shell-operator runs this)", file=sys.stderr)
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
    return 0


def _online() -> bool:
    connected = os.environ.get("KUBE_CONFIG") or os.environ.get("KUBERNETES_SERVICE_HOST")
    return bool(connected) and os.environ.get("MESHHOOKS_OFFLINE") != "1"


def _run(hook: Hook, module: str) -> None:
    online = _online()
    delivered = context.read(os.environ.get("BINDING_CONTEXT_PATH"))
    if online:
        startup.restart_for_new_kinds(delivered.bindings)
    if delivered.results is None:
        return

    memory = Memory(hook.name if online else "")
    own = settings.section(_given(memory, module), hook.section)
    plan = Plan(now := clock.now())
    if own["enabled"]:
        plan = hook.plan(context.Snapshots(delivered.results, _scope()), own, now)
    operations = Brakes(own, memory, online=online).release(plan)
    _report(plan, memory)
    plan.count("dry_run", int(own["dryRun"]))
    plan.count("last_run_timestamp_seconds", int(now.timestamp()))
    output.write_operations(operations)
    output.write_gauges(hook.name, plan.gauges)
    memory.save()


def _given(memory: Memory, module: str) -> Json:
    """The settings file, then the module's values. Checking them costs ten runs, so the result is kept."""
    from meshhooks.documents import reader

    path = os.environ.get(settings.VARIABLE, "")
    data = reader.read(path) if path else b""
    values = _module_values(module)
    if not data and not values:
        return {}
    source = [data.decode("latin-1"), values]
    source_then, given = memory.recall("settings") or (None, {})
    if source_then != source:
        given = settings.merged(settings.parse(data, path), settings.checked(values, f"the values of {module}"))
        memory.keep("settings", [source, given])
    return dict(given)


def _module_values(module: str) -> Json:
    from meshhooks.documents import reader

    if not module or not (path := os.environ.get("VALUES_PATH")):
        return {}
    documents = reader.parse(reader.read(path), path)
    values: Json = (documents and isinstance(documents[0].value, dict) and documents[0].value.get(module)) or {}
    return values


def _scope() -> Callable[[Ref], bool]:
    if not (path := os.environ.get(SCOPE_VARIABLE)):
        return lambda _: True
    with open(path, encoding="utf-8") as file:
        shown = set(json.load(file))
    return lambda ref: ref.uid in shown


def _report(plan: Plan, memory: Memory) -> None:
    """Count every finding, and log those that the last run did not have."""
    before, current = set(memory.recall("findings") or ()), []
    for case in plan.cases:
        for severity, reason, message in case.findings:
            plan.count("findings", severity=severity, reason=reason)
            current.append(key := records.digest(case.subject, reason, message))
            if key not in before:
                output.log(_LEVELS[severity], message, object=str(case.subject), reason=reason)
    memory.keep("findings", current)
