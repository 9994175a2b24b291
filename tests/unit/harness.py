"""One run on a list of objects, for tests of a single decision. Stories use `testing.Cluster`."""

from datetime import timedelta

from meshhooks import clock, testing
from meshhooks.engine import flow, settings
from meshhooks.previews import patches, preview
from meshhooks.previews.simulation import Simulation, holding
from meshhooks.previews.sources import Files
from meshhooks.protocol import operations
from meshhooks.protocol.context import Snapshots
from tests.builders import NOW


def later(seconds):
    return clock.stamp(clock.now(NOW) + timedelta(seconds=seconds))


def edit(item, patch):
    return patches.merged(item, patch)


class Run(testing.Run):
    """With no `cluster`, every step is allowed and no sidecar is asked."""

    def __init__(
        self,
        hook,
        objects,
        own=None,
        *,
        now=NOW,
        cluster=None,
        cache=None,
        scope=lambda _: True,
        forecast=False,
    ):
        self.objects, self.now = list(objects), now
        given = settings.checked(settings.nested(hook.path, own), "settings", [hook]) if own else {}
        view = preview.look(hook, Files(self.objects), given, forecast=forecast)
        self.results = view.results
        snapshots = Snapshots(self.results, scope, cache.get("notes") if cache else None)
        if cluster:
            cluster.default_to(self.objects)
        run = flow.run(
            hook,
            snapshots,
            hook.settings(given),
            clock.now(now),
            cache=cache,
            connect=(lambda: cluster) if cluster else None,
            read=cluster.get if cluster else view.read,
            preview=not cache,
        )
        if cache:
            cache.save()
        super().__init__(run)
        self.stops = [stop for case in self.cases for stop in case.stops]
        self.steps = [result.step for case in self.cases for result in case.results]
        self.preconditions = [each for step in self.steps for each in step.preconditions]
        self.busy = any(case.busy for case in self.cases)
        self.events = [event["reason"] for event in self.created("Event")]

    def targets(self, operation):
        refs = (
            operations.target(each) for each in self.operations if each["operation"] == operation
        )
        return [ref.name for ref in refs if ref.kind != "Event"]

    def after_a_kill(self):
        """The objects if the runtime dies as it comes to the first Event."""
        return self.after([operations.target(each).kind for each in self.operations].index("Event"))

    def after(self, count=None):
        """The objects with the operations applied, none of which may fail."""
        simulation = Simulation(self.now, holding(self.objects))
        for operation in self.operations[:count]:
            exists = simulation.get(operations.target(operation)) is not None
            assert exists != bool(operations.created(operation)), operation
            simulation.write(operation)
        assert simulation.failed == []
        return simulation.objects()


def settled(hook, objects, own=None, after_each_write=lambda _: None):
    """The run that has nothing left to write. It has the `objects`, and the `runs` before it."""
    simulation = Simulation(NOW, holding(objects))
    simulation.after_write = lambda _: after_each_write(simulation.objects())
    *runs, last = simulation.until_quiet(lambda: Run(hook, simulation.objects(), own))
    assert (last.operations, simulation.failed) == ([], [])
    for run in (*runs, last):
        assert [case.traceback for case in run.cases if case.traceback] == []
    last.runs = runs
    return last
