"""`meshhooks plan` and `meshhooks replay`: make the plan, narrow it, print it, and judge it."""

import json
import re
from argparse import Namespace
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from meshhooks.cli.inputs import Inputs, own_hooks, title
from meshhooks.cli.output import markup, summary, terminal
from meshhooks.cli.output.page import Page
from meshhooks.cli.settings import Setup
from meshhooks.cluster.api import ApiError
from meshhooks.errors import InputError
from meshhooks.previews import hooks, recording
from meshhooks.previews.change import CommonEffect, Outcome, Planner
from meshhooks.previews.manifests import Manifests, Notice
from meshhooks.previews.preview import Preview, View
from meshhooks.previews.sources import Files, Key, Source, key_of
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.objects import Ref, group_of
from meshhooks.protocol.selectors import Selector
from meshhooks.sdk import clock
from meshhooks.sdk.case import Decision
from meshhooks.sdk.findings import CommonReason, Reasons
from meshhooks.sdk.hook import Hook

# What each word of `--fail-on` takes in.
_SEVERITIES = {
    "never": (),
    "error": ("error",),
    "warning": ("error", "warning"),
    "info": ("error", "warning", "info"),
}


def run(args: Namespace) -> int:
    if not args.files and (args.base or args.prune):
        raise InputError("--base and --prune need the files of a change; name them first")
    if args.prune and not args.base:
        raise InputError("--prune needs --base, with the manifests as they were before the change")
    notices: list[Notice] = []
    # A comment and annotations carry the warnings themselves.
    inputs = Inputs(args, notices.append) if args.output in markup.FORMATS else Inputs(args)
    _check_reasons(args, inputs.own_hooks)
    now, setup = clock.now(args.now), inputs.setup()
    planner = Planner(setup.chosen(args.hook), setup.raw_settings, now, inputs.namespaces())
    files = inputs.read(args.files) if args.files else Manifests([], {}, [])
    before_the_base = len(notices)
    outcome, subject = _outcome(planner, inputs, files)
    if args.output == "github":  # the base's files are no part of the pull request
        del notices[before_the_base:]
    if outcome.states:
        from meshhooks.cli import effects  # no other plan pays for the model

        outcome = effects.added(outcome, outcome.states, setup, inputs)
    is_blind = outcome.previews and all(each.view.results is None for each in outcome.previews)

    if not args.hook:
        outcome = outcome._replace(previews=[*outcome.previews, *_switched_off(setup, files)])
    if args.selector and outcome.source:
        outcome = _with_labels(outcome, outcome.source, args.selector)
    scope = f"namespace {', '.join(planner.namespaces)}" if planner.namespaces else "all namespaces"
    heading = f"Plan for {subject}, {scope}, at {clock.stamp(now)}"
    page = Page(heading, setup.origin, _with_reasons(outcome, args.reason), files.origins, notices)
    _print(page._replace(is_unchanged=cache(inputs.is_unchanged)), args)
    if is_blind:
        raise InputError(
            "no hook may read all that it watches; the plan names the rights that are missing"
        )
    return _status(page, args.fail_on or ["error"])


def replay(args: Namespace) -> int:
    own = own_hooks(args.hooks_dir)
    _check_reasons(args, own)
    folders = [folder for path in args.cases for folder in recording.cases_under(Path(path))]
    outcome = _with_reasons(
        Outcome([recording.replay(each, own) for each in folders], None), args.reason
    )
    page = Page(f"Replay of {', '.join(args.cases)}", "those of each recording", outcome, {}, [])
    _print(page, args)
    return _status(page, args.fail_on or ["error"])


def _check_reasons(args: Namespace, own: Mapping[Hook, Path]) -> None:
    """A misspelt reason or effect would let every plan pass."""
    known = [*CommonReason.__members__]
    for hook in (*hooks.HOOKS.values(), *own):
        known += hook.reasons.__members__
    if any(hook.reasons is Reasons for hook in own):  # any quoted word may be one of its reasons
        for file in Path(args.hooks_dir).rglob("*.py"):
            text = file.read_text(encoding="utf-8", errors="replace")
            known += re.findall(r"""["']([A-Z]\w+)["']""", text)
    kinds = [hook.effect_kinds for hook in (*hooks.HOOKS.values(), *own)]
    effects = [word for each in kinds for kind in (*each, *CommonEffect) for word in kind.words]
    if args.command == "replay" and (named := set(args.fail_on or ()) & set(effects)):
        raise InputError(f"--fail-on {min(named)}: a replay has no effects; use `meshhooks plan`")
    for flag, words, choices, other in (
        ("--fail-on", args.fail_on or (), [*_SEVERITIES, *known, *effects], ", nor such an effect"),
        ("--reason", args.reason, known, ""),
    ):
        for word in (each for each in words if each not in choices):
            close = get_close_matches(word, choices, n=1, cutoff=0.5)
            fix = f"did you mean {close[0]}?" if close else "see docs/reference/findings.md"
            raise InputError(f"{flag}: there is no reason {word!r}{other}; {fix}")


def _status(page: Page, fail_on: Sequence[str]) -> int:
    if any(word in fail_on for each in page.outcome.effects for word in each.kind.words):
        return 1
    severities = {each for word in fail_on for each in _SEVERITIES.get(word, ())}
    findings = (item.finding for item in page.items())
    return int(any(each.severity in severities or each.reason in fail_on for each in findings))


def _outcome(planner: Planner, inputs: Inputs, files: Manifests) -> tuple[Outcome, str]:
    """Make the plan, and say what it is for."""
    args = inputs.args
    if not args.files:
        return planner.of_state(inputs.cluster), inputs.cluster.title
    if not args.base and not args.live:
        return planner.of_state(Files(files.objects)), title(args.files)

    base = inputs.read(args.base).objects if args.base else []
    dumped = [each for each in base if "uid" in each["metadata"]]
    manifests = [each for each in base if "uid" not in each["metadata"]]
    if args.live and dumped:
        raise InputError("--base holds a dump, and --live reads the cluster; give only one")
    if args.prune and not manifests:
        raise InputError(
            "--prune deletes nothing from a dump; give the earlier manifests as --base"
        )
    under = inputs.cluster if args.live else Files(dumped)
    beneath = [title(args.base)] if args.base else []
    beneath += [under.title] if args.live else []
    outcome = planner.of_change(under, manifests, files.objects, prune=args.prune)
    return outcome, " over ".join([title(args.files), *beneath])


def _switched_off(setup: Setup, files: Manifests) -> list[Preview]:
    """Warn of each hook that is off, though the files hold the custom resources that it is for."""
    kinds = {(key.group, key.kind) for key in files.origins}
    raw_settings, found = setup.raw_settings, []
    for hook in setup.hooks.values():
        if hooks.is_enabled(hook, raw_settings):
            continue
        for first in hook.bindings(hook.settings(raw_settings))[:1]:
            if first.optional and (group_of(first.api_version), first.kind) in kinds:
                message = (
                    f"{hook.name} was left out, since the settings switch it off, so nothing is "
                    f"said of the {first.kind} objects. Switch it on, or choose with --hook."
                )
                gap = first.watch, CommonReason.HookOff(message)
                found.append(Preview(hook, View(None, [gap]), [], dry_run=False))
    return found


def _with_labels(outcome: Outcome, source: Source, selector: Selector) -> Outcome:
    subjects = (case.subject for each in outcome.previews for case in each.cases)
    labelled: set[Key] = set()
    for api_version, kind in sorted({(ref.api_version, ref.kind) for ref in subjects}):
        try:
            labelled.update(
                map(key_of, source.selected(Binding("", api_version, kind, "", selector)))
            )
        except ApiError as error:  # a pod's owner may be of any kind
            if error.status not in (403, 404):
                raise
            terminal.warn(f"-l leaves out every {kind}, since their labels cannot be read: {error}")
    return outcome.narrowed(lambda ref: Key.of(ref) in labelled)


def _with_reasons(outcome: Outcome, wanted: Sequence[str]) -> Outcome:
    if not wanted:
        return outcome

    def narrowed(case: Decision) -> Decision:
        return case._replace(findings=tuple(f for f in case.findings if f.reason in wanted))

    def has_one(ref: Ref) -> bool:
        return Key.of(ref) in subjects

    previews = []
    for each in outcome.previews:
        cases = [case for case in map(narrowed, each.cases) if case.findings]
        previews.append(each._replace(cases=cases))
    subjects = {Key.of(case.subject) for each in previews for case in each.cases}
    return outcome._replace(previews=previews).narrowed(has_one)


def _print(page: Page, args: Namespace) -> None:
    if args.output == "json":
        print(json.dumps(page.as_json(), indent=2))
    elif args.output in markup.FORMATS:
        print("\n".join(markup.FORMATS[args.output](page, args.verbose)))
    else:
        for line in summary.lines(page, everything=args.verbose):
            terminal.say(*line)
