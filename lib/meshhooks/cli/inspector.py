"""The `Inspection` that a hook's checks and commands are given."""

from argparse import Namespace
from collections.abc import Iterable, Sequence
from datetime import datetime

from meshhooks.cli.inputs import Inputs
from meshhooks.cli.output.terminal import say, warn
from meshhooks.cli.output.verdicts import Report
from meshhooks.cli.settings import Setup
from meshhooks.engine import startup
from meshhooks.engine.settings import nested
from meshhooks.errors import InputError
from meshhooks.previews import preview
from meshhooks.previews.preview import Preview
from meshhooks.previews.simulation import MAX_RUNS, Simulation, holding, writes_of
from meshhooks.previews.sources import Source
from meshhooks.protocol import operations
from meshhooks.protocol.bindings import Binding
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json
from meshhooks.protocol.selectors import Selector
from meshhooks.sdk import clock
from meshhooks.sdk.commands import Command, Findings, Verdict
from meshhooks.sdk.findings import CommonReason
from meshhooks.sdk.hook import Hook


class Inspector:
    def __init__(
        self, hook: Hook, source: Source, setup: Setup, now: datetime, inputs: Inputs | None = None
    ):
        """`inputs` are those of a hook's own command."""
        self._inputs = inputs
        self._hook, self._source, self._raw_settings = hook, source, setup.raw_settings
        self.title, self.origin, self.now = source.title, setup.origin, now
        self.settings, self.say = hook.settings(setup.raw_settings), say
        self.served, self.covers, self.get = source.served, source.covers, source.get

    def objects(
        self, api_version: str, kind: str, namespace: str = "", labels: Selector = ()
    ) -> list[Json]:
        binding = Binding("", api_version, kind, "", labels, (namespace,) if namespace else ())
        return list(self._source.selected(binding))

    def records(self, binding: Binding) -> list[Json]:
        present, _ = startup.resolve([binding], self.served)
        return [record for each in present for record in self._source.records(each)]

    def snapshots(self, settings: Json) -> Snapshots:
        raw_settings = nested(self._hook.path, settings)
        view = preview.look(self._hook, self._source, raw_settings, forecast=True)
        unread = [each for each in view.gaps if each[1].reason == CommonReason.KindForbidden.name]
        forbidden = [finding.message for _, finding in unread]
        if view.results is None:
            raise InputError("; ".join(forbidden))
        for message in forbidden:
            warn(message)
        return Snapshots(view.results, skipped=[watch for watch, _ in unread])

    def findings(self) -> Findings | None:
        run = self._run(self._source)
        return None if run.view.results is None else run.findings

    def settle(self, objects: Iterable[Json]) -> tuple[list[Json], Findings]:
        cluster = Simulation(clock.stamp(self.now), holding(objects))
        last = cluster.until_quiet(lambda: self._run(cluster.world))[-1]
        if writes := writes_of(last):
            target = operations.target(writes[0])
            raise InputError(
                f"the objects are not all there after {MAX_RUNS} runs, so none is printed: "
                f"{target} waits for too many others; nest fewer selectors within each other"
            )
        return cluster.objects(), last.findings

    def report(self, title: str, verdicts: Iterable[Verdict], notes: Sequence[str] = ()) -> int:
        if self._inputs is None or "fail_on" not in self._inputs.args:
            raise TypeError("only a Command that declares its `verdicts` can report them")
        args, namespaces = self._inputs.args, self._inputs.namespaces()
        shown = sorted(
            (each for each in verdicts if preview.is_in(namespaces, each.subject)),
            key=lambda each: (each.kind.rank, each.subject.path),
        )
        scope = f"namespace {namespaces[0]}" if namespaces else "all namespaces"
        heading = f"{title}, for {self.title}, {scope}"
        Report(heading, self.origin, shown, notes, self._inputs.files.origins).show(args.output)
        kinds = {each.kind for each in shown if not each.causes}
        kinds |= {cause.kind for each in shown for cause in each.causes if not cause.accepted}
        if args.fail_on is None:
            return int(any(kind.colour == "red" for kind in kinds))
        return int(any(word in args.fail_on for kind in kinds for word in kind.words))

    def _run(self, source: Source) -> Preview:
        return preview.of([self._hook], source, self._raw_settings, self.now)[0]


def run_command(hook: Hook, command: Command, args: Namespace) -> int:
    """Run a command of a hook's own."""
    inputs, now = Inputs(args), clock.now(args.now)
    setup = inputs.setup()
    return command.run(Inspector(hook, inputs.source(), setup, now, inputs), args)
