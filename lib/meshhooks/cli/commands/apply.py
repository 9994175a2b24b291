"""`meshhooks apply`: the hooks' work, once, with nothing installed.

It has no watch, queue or schedule.
"""

import json
import sys
import time
from argparse import Namespace
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from meshhooks.cli import process, releases
from meshhooks.cli.inputs import Inputs
from meshhooks.cli.live import Cluster
from meshhooks.cli.output import display
from meshhooks.cli.output.page import Page
from meshhooks.cli.output.terminal import say, warn
from meshhooks.cluster import live
from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.engine.main import SCOPE_VARIABLE
from meshhooks.engine.pruning import Pruning
from meshhooks.errors import InputError
from meshhooks.previews import preview
from meshhooks.previews.change import Outcome
from meshhooks.previews.hooks import command_of
from meshhooks.previews.preview import Preview
from meshhooks.protocol import operations
from meshhooks.protocol.bindings import group_name
from meshhooks.protocol.objects import Json, dig
from meshhooks.sdk.case import Decision
from meshhooks.sdk.hook import Hook

_PAUSE_BETWEEN_PASSES = 0.5


def run(args: Namespace) -> int:
    inputs = Inputs(args)
    # Whoever can install a release must not decide what an admin's `apply` does.
    setup = inputs.named_setup() or inputs.loader.defaults()
    raw_settings, origin, chosen = setup.raw_settings, setup.origin, setup.chosen(args.hook)
    cluster, namespace = inputs.cluster, inputs.namespace()
    for hook in chosen:
        if (key := hook.needs_setting) and not dig(raw_settings, *hook.path, key):
            raise InputError(
                f"{hook.name} would use the {key} {hook.settings(raw_settings).get(key)}; set "
                f"{'.'.join(hook.path)}.{key} in the settings (--config), "
                "or take a release's (--release)"
            )
    say(
        f"Applying to {cluster.title}, "
        f"{f'namespace {namespace}' if namespace else 'all namespaces'}"
    )
    say(f"Settings: {origin}")
    _warn_of_releases(cluster)
    if live.allowed(cluster.api, {"verb": "list", "resource": "configmaps"}):
        cluster.pause_namespaces = ()  # unlike a release, this also obeys each tenant's own pause
    hooks = {
        _within_rights(each, cluster, raw_settings): inputs.own_hooks.get(each) for each in chosen
    }
    namespaces = [namespace] if namespace else []
    now, pruning = datetime.now(UTC), Pruning(live.LiveCluster(cluster.api))
    shown = preview.of(
        list(hooks), cluster, raw_settings, now, namespaces, forecast=False, pruning=pruning
    )
    for each in shown:
        say()
        say(*display.heading(each))
        display.show(display.hook(each, cluster, everything=False))
    say()
    say((Page("", origin, Outcome(shown, cluster), {}, []).totals(), "bold"))
    if all(each.view.results is None for each in shown):
        raise InputError(
            "no hook may read all that it watches; see above for the rights that are missing"
        )

    acting = [each for each in shown if not each.dry_run]
    scope = {case.subject.uid for each in acting for case in each.cases if case.busy}
    if not scope:
        say("Nothing was changed." if acting else "dryRun is set, so nothing was changed.")
        return _exit_status(acting)
    if not args.yes and not _confirmed(cluster):
        say("Nothing was changed.")
        return 1
    stuck = {case.subject.uid for case in _remaining(acting)}
    with TemporaryDirectory(prefix="meshhooks-") as folder:
        passes = _Passes(cluster, raw_settings, namespaces, scope, stuck, Path(folder))
        last = passes.until_done(
            {each.hook: hooks[each.hook] for each in acting if each.view.results is not None},
            args.timeout,
        )
    return max(
        _exit_status(last),
        int(bool(_harmed(last, scope))),
        int(any(each.view.results is None for each in acting)),
    )


class _Passes:
    def __init__(
        self,
        cluster: Cluster,
        raw_settings: Json,
        namespaces: list[str],
        scope: set[str],
        stuck: set[str],
        folder: Path,
    ):
        """Only what is in `scope` is acted on. The last word tells of what is `stuck` too."""
        self.cluster, self.raw_settings, self.namespaces = cluster, raw_settings, namespaces
        self.scope, self.judged, self.folder = scope, scope | stuck, folder
        (folder / "scope.json").write_text(json.dumps(sorted(scope)), encoding="utf-8")
        self.env = {
            SCOPE_VARIABLE: str(folder / "scope.json"),
            "KUBE_CONFIG": cluster.kubeconfig,
            "KUBE_CONTEXT": cluster.api.credentials.context,
        }

    def until_done(self, hooks: Mapping[Hook, Path | None], timeout: float) -> list[Preview]:
        deadline, first = time.monotonic() + timeout, True
        while True:
            late = not first and time.monotonic() >= deadline
            try:
                current = [self._decide(hook) for hook in hooks]
            except UnavailableError as error:
                if late:
                    raise
                warn(str(error))
            else:
                busy = list(filter(self._is_busy, current))
                if late or not busy:
                    _conclude(current, self.scope)
                    return current
                for each in busy:
                    self._pass(each, hooks[each.hook])
            first = False
            time.sleep(_PAUSE_BETWEEN_PASSES)

    def _is_busy(self, current: Preview) -> bool:
        return any(case.busy and case.subject.uid in self.scope for case in current.cases)

    def _decide(self, hook: Hook) -> Preview:
        view = preview.look(hook, self.cluster, self.raw_settings, self.namespaces)
        now, pruning = datetime.now(UTC), Pruning(live.LiveCluster(self.cluster.api))
        return preview.decide(
            hook, view, self.raw_settings, now, lambda ref: ref.uid in self.judged, pruning
        )

    def _pass(self, current: Preview, file: Path | None) -> None:
        if not any(case.writes or case.stops for case in current.cases):
            return
        hook = current.hook
        command = command_of(hook, file)
        context = current.snapshots.as_context(group_name(hook.name, current.view.skipped))
        result = process.run(command, self.folder, context, self.raw_settings, self.env)
        # What comes of the cluster's answers is news, since no preview has shown it.
        shown = {(str(ref), finding.reason) for ref, finding in current.findings}
        shown |= {(f"{watch.kind} *", finding.reason) for watch, finding in current.view.gaps}
        for line in result.log:
            is_news = (line.get("object"), line.get("reason")) not in shown
            if line["msg"] == "audit":
                what = " ".join(filter(None, (line["object"], line.get("container"))))
                say(
                    f"{what} (uid {line['uid']}): {line['reason']}, "
                    f"{line['method']}: {line['outcome']}"
                )
            elif result.status or (line["level"] != "info" and is_news):
                warn(f"{line.get('object', hook.name)}: {line['msg']}")
        for operation in result.operations:
            try:
                live.send(self.cluster.api, operation)
            except ApiError as error:  # like the runtime, go on with the rest
                warn(f"{operations.target(operation)}: {error}")


def _within_rights(hook: Hook, cluster: Cluster, raw_settings: Json) -> Hook:
    """As under the runtime, what is switched off is looked for only if it may be cleared away."""
    hook_settings = hook.settings(raw_settings)
    usable = [
        each
        for each in hook.bindings(hook_settings)
        if not each.opportunistic
        or hook_settings["dryRun"]
        or live.may_delete(cluster.api, each.watch) is not False
    ]
    return hook._replace(bindings=lambda _: usable)


def _warn_of_releases(cluster: Cluster) -> None:
    try:
        running = [release for release in releases.find(cluster.api) if release.wanted]
    except ApiError as error:
        if error.status != 403:
            raise
        warn("Deployments cannot be listed, so a running release of meshhooks would not be seen")
        return
    for release in running:
        warn(
            f"meshhooks is already running as {release.ref}, "
            "with settings that may differ from these"
        )


def _confirmed(cluster: Cluster) -> bool:
    if not sys.stdin.isatty():
        raise InputError(
            "there is no terminal to ask on, so nothing was changed; pass --yes to go ahead"
        )
    say(f"Do this on {cluster.title}? [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _remaining(previews: Sequence[Preview]) -> list[Decision]:
    found = []
    for each in previews:
        unfinished = each.hook.marked("unfinished")
        for case in each.cases:
            is_stuck = any(f.severity == "error" or f.reason in unfinished for f in case.findings)
            if case.busy or is_stuck:
                found.append(case)
    return found


def _harmed(previews: Sequence[Preview], scope: set[str]) -> list[Decision]:
    found = []
    for each in previews:
        harms = each.hook.marked("harm")
        acted_on = (case for case in each.cases if case.subject.uid in scope)
        found += [case for case in acted_on if any(f.reason in harms for f in case.findings)]
    return found


def _exit_status(previews: Sequence[Preview]) -> int:
    return int(bool(_remaining(previews)) or any(each.view.results is None for each in previews))


def _conclude(previews: Sequence[Preview], scope: set[str]) -> None:
    if harmed := _harmed(previews, scope):
        say(("What was done has caused harm:", "bold"))
        _show_cases(harmed)
    if _exit_status(previews):
        say(("Not everything was done. What remains:", "bold"))
    elif not harmed:
        say(("Done.", "bold"))
    for each in previews:
        for _, finding in each.view.gaps if each.view.results is None else ():
            say("  ", *display.finding(finding))
    _show_cases(_remaining(previews))


def _show_cases(cases: Sequence[Decision]) -> None:
    for case in cases:
        say(*display.verdict(case))
        display.show(display.consequences(case, None, everything=False))
