"""From parsed arguments to each command's work. Every function returns the exit status."""

from argparse import Namespace
from pathlib import Path

from meshhooks.cli import apply as applying
from meshhooks.cli import arguments, planning, recording
from meshhooks.cli import doctor as doctoring
from meshhooks.cli import explain as explaining
from meshhooks.cli import new as starting
from meshhooks.cli import rbac as granting
from meshhooks.cli import render as rendering
from meshhooks.cli import revisions as surveying
from meshhooks.cli.inputs import Inputs
from meshhooks.cli.terminal import say, warn
from meshhooks.engine import clock
from meshhooks.errors import InputError
from meshhooks.previews import preview
from meshhooks.protocol.bindings import group_name

_PATHS = ("files", "base", "config", "kubeconfig", "cases", "into", "hooks_dir")


def plan(args: Namespace) -> int:
    return planning.plan(args)


def replay(args: Namespace) -> int:
    return planning.replay(args)


def apply(args: Namespace) -> int:
    inputs = Inputs(args)
    # Whoever can install a release must not decide what an admin's `apply` does.
    chosen = inputs.named_setup() or inputs.loader.defaults()
    acting = {hook: inputs.own_hooks.get(hook) for hook in chosen.chosen(args.hook)}
    return applying.run(
        acting, inputs.cluster, chosen, inputs.namespace(), yes=args.yes, timeout=args.timeout
    )


def explain(args: Namespace) -> int:
    inputs, now = Inputs(args), clock.now(args.now)
    chosen = inputs.setup()
    return explaining.run(
        args.object, inputs.source(), chosen, now, inputs.namespace(), args.output
    )


def revisions(args: Namespace) -> int:
    inputs, now = Inputs(args), clock.now(args.now)
    chosen = inputs.setup()
    return surveying.run(inputs.source(), chosen, now, args.move_tag, args.output)


def render(args: Namespace) -> int:
    inputs = Inputs(args)
    given = inputs.setup().given
    return rendering.run(inputs.read(args.files).objects, given, clock.now())


def doctor(args: Namespace) -> int:
    inputs = Inputs(args)
    return doctoring.run(inputs, args.release, args.namespace or "")


def rbac(args: Namespace) -> int:
    inputs = Inputs(args)
    chosen = inputs.named_setup() or inputs.loader.defaults()
    return granting.run(chosen.chosen(args.hook), chosen, args.output)


def new(args: Namespace) -> int:
    return starting.run(args.name)


def record(args: Namespace) -> int:
    if Path(args.case).name != args.case or args.case in ("", ".."):
        raise InputError(f"{args.case!r} must be a plain name; choose the folder with --into")
    inputs, now = Inputs(args), clock.now(args.now)
    setup = inputs.setup()
    given, chosen, source = setup.given, setup.chosen(args.hook), inputs.source()
    folders = {hook: Path(args.into, hook.name, args.case) for hook in chosen}
    if taken := [folder for folder in folders.values() if folder.exists()]:
        raise InputError(f"{taken[0]} exists; choose another name, or delete it first")
    say(f"Settings: {setup.origin}")
    saved = 0
    for hook, folder in folders.items():
        view = preview.look_closely(hook, source, given, inputs.namespace())
        for _, finding in view.gaps:
            warn(finding.message)
        if view.results is not None:
            snapshots = preview.with_lookups(hook, view, given, now)
            context = snapshots.as_context(group_name(hook.name, view.skipped))
            recording.Recording(hook, now, given).save(folder, context)
            say(f"Recorded {folder}")
            saved += 1
    return 0 if saved else 2


def completion(args: Namespace) -> int:
    import shtab

    parser, commands = arguments.build()
    for command in commands.values():
        for action in command._actions:
            if action.dest in _PATHS:
                vars(action)["complete"] = shtab.FILE
    print(shtab.complete(parser, args.shell))
    return 0
