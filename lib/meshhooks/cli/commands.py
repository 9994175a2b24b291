"""From parsed arguments to each command's work. Every function returns the exit status."""

import json
import os
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from meshhooks.cli import apply as applying
from meshhooks.cli import display, hooks, manifests, preview, recording
from meshhooks.cli import doctor as doctoring
from meshhooks.cli import explain as explaining
from meshhooks.cli import render as rendering
from meshhooks.cli import revisions as surveying
from meshhooks.cli.preview import Preview
from meshhooks.cli.sources import Cluster, Files, Source
from meshhooks.cli.terminal import say, warn
from meshhooks.engine import clock, settings
from meshhooks.errors import InputError
from meshhooks.protocol.bindings import group_name
from meshhooks.protocol.objects import Json


def plan(args: Namespace) -> int:
    given, now = _settings(args), clock.now(args.now)
    chosen, source = hooks.chosen(args.hook, given), _source(args)
    namespace = _namespace(args, source)
    previews = preview.of(chosen, source, given, now, namespace)
    title = (
        f"Plan for {source.title}, {f'namespace {namespace}' if namespace else 'all namespaces'}"
    )
    status = _print(previews, source, f"{title}, at {clock.stamp(now)}", args)
    if previews and all(each.view.results is None for each in previews):
        raise InputError(
            "no hook may read all that it watches; the plan names the rights that are missing"
        )
    return status


def apply(args: Namespace) -> int:
    given = _settings(args)
    chosen, cluster = hooks.chosen(args.hook, given), Cluster(args.kubeconfig, args.context)
    return applying.run(
        chosen, cluster, given, _namespace(args, cluster), yes=args.yes, timeout=args.timeout
    )


def explain(args: Namespace) -> int:
    given, source = _settings(args), _source(args)
    return explaining.run(args.object, source, given, clock.now(args.now), _namespace(args, source))


def revisions(args: Namespace) -> int:
    given, now = _settings(args), clock.now(args.now)
    return surveying.run(_source(args), given, now, args.move_tag, args.output)


def render(args: Namespace) -> int:
    given = _settings(args)
    return rendering.run(
        manifests.read(args.files, args.namespace or "default"), given, clock.now()
    )


def doctor(args: Namespace) -> int:
    given = _settings(args)
    return doctoring.run(Cluster(args.kubeconfig, args.context), given, args.namespace or "")


def record(args: Namespace) -> int:
    given, now = _settings(args), clock.now(args.now)
    chosen, source = hooks.chosen(args.hook, given), _source(args)
    if Path(args.case).name != args.case or args.case in ("", ".."):
        raise InputError(f"{args.case!r} must be a plain name; choose the folder with --into")
    folders = {hook: Path(args.into, hook.name, args.case) for hook in chosen}
    if taken := [folder for folder in folders.values() if folder.exists()]:
        raise InputError(f"{taken[0]} exists; choose another name, or delete it first")
    saved = 0
    for hook, folder in folders.items():
        view = preview.look_closely(hook, source, given, _namespace(args, source))
        for _, finding in view.gaps:
            warn(finding.message)
        if view.results is not None:
            snapshots = preview.with_lookups(hook, view, given, now)
            context = snapshots.as_context(group_name(hook.name, view.skipped))
            recording.Recording(hook, now, given).save(folder, context)
            say(f"Recorded {folder}")
            saved += 1
    return 0 if saved else 2


def replay(args: Namespace) -> int:
    folders = [folder for path in args.cases for folder in recording.cases_under(Path(path))]
    return _print(
        [recording.replay(folder) for folder in folders],
        None,
        f"Replay of {', '.join(args.cases)}",
        args,
    )


def _print(previews: Sequence[Preview], source: Source | None, title: str, args: Namespace) -> int:
    if args.output == "json":
        print(json.dumps(preview.as_json(previews), indent=2))
    else:
        say((title, "bold"))
        display.show(previews, source, everything=args.verbose)
    return int(preview.has_error(previews))


def _settings(args: Namespace) -> Json:
    given = settings.load(args.config or os.environ.get(settings.VARIABLE))
    for (
        hook
    ) in hooks.HOOKS.values():  # what the schema cannot check shows when the bindings are made
        hook.bindings(settings.section(given, hook.section))
    return given


def _source(args: Namespace) -> Source:
    if not args.files:
        return Cluster(args.kubeconfig, args.context)
    names = ["standard input" if name == "-" else name for name in args.files]
    title = ", ".join(names) if len(names) <= 3 else f"{len(names)} files"
    return Files(manifests.read(args.files, args.namespace or "default"), title)


def _namespace(args: Namespace, source: Source) -> str:
    """Empty for all. With neither flag it is the context's own namespace, if that names one."""
    if args.all_namespaces:
        return ""
    return args.namespace or (
        source.api.credentials.namespace if isinstance(source, Cluster) else ""
    )
