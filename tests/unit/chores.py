"""A hook on ConfigMaps that does whatever a test of the engine tells it to."""

from meshhooks import Binding, Hook, Plan, Ref, create, delete
from meshhooks.engine.cache import RunCache
from meshhooks.protocol.selectors import Requirement
from tests.builders import manifest, stored
from tests.unit.harness import Run, later

NO_SWITCH = (Requirement("meshhooks.dev/pause", "DoesNotExist"),)
THINGS = Binding("things", "v1", "ConfigMap", "identity", NO_SWITCH)


def config_map(namespace, name):
    return stored(manifest("v1", "ConfigMap", namespace, name))


def many(namespace, count):
    return [config_map(namespace, f"{namespace}-{number:03}") for number in range(count)]


def ref_of(item):
    return Ref.of("v1", "ConfigMap", item["metadata"])


def deleting(case):
    case.destroy(case.subject, delete(case.subject), "Test")


def creating(case):
    case.write(create(manifest("v1", "Secret", case.subject.namespace, case.subject.name)))


def run_of(decide_one, objects, own=None, *, at=0, cache=None, **options):
    """`states` has the result of each step."""

    def decide(snapshots, settings, now):
        plan = Plan(now)
        for item in snapshots["things"]:
            with plan.about(Ref.of("v1", "ConfigMap", item)) as case:
                decide_one(case)
        return plan

    hook = Hook("chores", lambda _: [THINGS], decide)
    own = {"maxActsPerRun": 100, **(own or {})}
    run = Run(hook, objects, own, now=later(at), cache=cache or RunCache(), **options)
    run.states = [result.state for case in run.cases for result in case.results]
    return run
