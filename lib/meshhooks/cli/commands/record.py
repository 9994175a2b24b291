"""`meshhooks record`: save what the hooks see, as cases to replay."""

from argparse import Namespace
from pathlib import Path

from meshhooks.cli.inputs import Inputs
from meshhooks.cli.output.terminal import say, warn
from meshhooks.errors import InputError
from meshhooks.previews import preview
from meshhooks.previews.recording import Recording
from meshhooks.protocol.bindings import group_name
from meshhooks.sdk import clock


def run(args: Namespace) -> int:
    if Path(args.case).name != args.case or args.case in ("", ".."):
        raise InputError(f"{args.case!r} must be a plain name; choose the folder with --into")
    inputs, now = Inputs(args), clock.now(args.now)
    setup = inputs.setup()
    raw_settings, chosen, source = setup.raw_settings, setup.chosen(args.hook), inputs.source()
    folders = {hook: Path(args.into, hook.name, args.case) for hook in chosen}
    if taken := [folder for folder in folders.values() if folder.exists()]:
        raise InputError(f"{taken[0]} exists; choose another name, or delete it first")
    say(f"Settings: {setup.origin}")
    saved = 0
    for hook, folder in folders.items():
        view = preview.look_within(hook, source, raw_settings, inputs.namespace())
        for _, finding in view.gaps:
            warn(finding.message)
        if view.results is not None:
            snapshots = preview.with_lookups(hook, view, raw_settings, now)
            context = snapshots.as_context(group_name(hook.name, view.skipped))
            Recording(hook, now, raw_settings).save(folder, context)
            say(f"Recorded {folder}")
            saved += 1
    return 0 if saved else 2
