"""`meshhooks explain reason/NAME`: what a finding's reason means, and its fix."""

import json
from argparse import Namespace
from difflib import get_close_matches

from meshhooks.cli.inputs import Inputs
from meshhooks.cli.output.terminal import say
from meshhooks.errors import InputError
from meshhooks.previews.hooks import HOOKS
from meshhooks.protocol.objects import Json
from meshhooks.sdk.findings import CommonReason, Reasons

PREFIX = "reason/"


def run(args: Namespace) -> int:
    name = args.object.removeprefix(PREFIX)
    by_hook: dict[str, type[Reasons]] = {"any hook": CommonReason}
    by_hook |= {hook.name: hook.reasons for hook in (*HOOKS.values(), *Inputs(args).own_hooks)}
    declared = [(reason, hook) for hook, reasons in by_hook.items() for reason in reasons]
    found = [(reason, hook) for reason, hook in declared if reason.name.lower() == name.lower()]
    if not found:
        close = get_close_matches(name, [reason.name for reason, _ in declared], 1)
        fix = f"did you mean {close[0]}?" if close else "for a hook of your own, add --hooks-dir"
        raise InputError(f"no hook has the reason {name!r}; {fix}")

    if args.output == "json":
        print(json.dumps({"reasons": [_as_json(*each) for each in found]}, indent=2))
        return 0
    for reason, hook in found:
        say((reason.name, "bold"), f" ({reason.severity}), from {hook}")
        say(f"  {reason.meaning}")
        if reason.fix:
            say("  ", ("Fix: ", "bold"), reason.fix)
    return 0


def _as_json(reason: Reasons, hook: str) -> Json:
    return {
        "reason": reason.name,
        "hook": hook,
        "severity": reason.severity,
        "meaning": reason.meaning,
        "fix": reason.fix,
    }
