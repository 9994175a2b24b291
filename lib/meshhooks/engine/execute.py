"""Steps in, results out: the pause, then the cluster's word on each step, then the limits.

Steps go in waves. A wave holds what would fit if all of it passed, and only what passed is
counted, so the next wave takes up the room that refusals left.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from meshhooks.engine import rights
from meshhooks.engine.limits import CAUSES, SAMPLE_SIZE, Budget, Lane, deferred
from meshhooks.engine.pause import Switch
from meshhooks.engine.retries import Backlog, Task
from meshhooks.protocol.bindings import Binding
from meshhooks.sdk.case import Decision
from meshhooks.sdk.steps import Result, Step

if TYPE_CHECKING:
    from meshhooks.engine.preflight import Cluster
    from meshhooks.engine.pruning import Pruning

NO_EFFECT = "It passes a dry run, but was sent twice to no effect. See the runtime's log."

_WRITES_FOR_RETRIES = 20  # or another's flood of new work would keep them out
_WIND_DOWN_SECONDS = 0.3  # for a stop to hand in its attempts

# A namespace, and the verb and kind of each write.
LaneKey = tuple[str, tuple[tuple[object, str], ...]]


class Policy(NamedTuple):
    """The limits of one call to `execute`."""

    switches: Sequence[Switch]
    disruptions: float
    writes: float
    concurrency: int
    call_seconds: float
    deadline: float  # by `time.monotonic`
    declared: Sequence[Binding] = ()  # none means that any write may be made
    pruning: "Pruning | None" = None  # all that a preview may ask of the cluster


def execute(
    decisions: Sequence[Decision],
    policy: Policy,
    backlog: Backlog,
    connect: "Callable[[], Cluster] | None",
) -> list[tuple[Result, ...]]:
    """Return the results of each decision's steps. With no `connect`, the cluster allows all."""
    steps = [(decision.subject, step) for decision in decisions for step in decision.steps]
    if not steps:
        return [()] * len(decisions)
    tasks = [backlog.task(position, *pair) for position, pair in enumerate(steps)]
    free = [task for task in tasks if not _is_paused(task, policy.switches)]
    done = _Execution(policy, backlog, connect).run(free)
    results = (done.get(task.position) or deferred(task.step, "pause") for task in tasks)
    return [tuple(next(results) for _ in decision.steps) for decision in decisions]


class _Execution:
    def __init__(self, policy: Policy, backlog: Backlog, connect: "Callable[[], Cluster] | None"):
        self.policy, self.backlog, self.connect = policy, backlog, connect
        self.budget = Budget(policy.disruptions, policy.writes)
        self.lanes: dict[int, Lane] = {}
        self.results: dict[int, Result] = {}

    def run(self, tasks: Sequence[Task]) -> dict[int, Result]:
        lanes: dict[LaneKey, Lane] = defaultdict(Lane)
        unconfirmed, new, retries = [], [], []
        for task in tasks:
            lane = self.lanes[task.position] = lanes[_lane_key(task)]
            if cause := self._undeclared(task):
                self.results[task.position] = Result(task.step, "refused", cause)
            elif task.step.quota and task.past.sent:
                unconfirmed.append(task)
            elif task.past.is_retry:
                retries.append(task)
                lane.clean = False
            else:
                new.append(task)

        # An earlier run may have used up the quota with these, and the snapshot not show it yet.
        self._in_waves(unconfirmed, self.policy.call_seconds)
        self._in_waves(self.backlog.in_turns(new), self.policy.call_seconds)

        due = [task for task in retries if self.backlog.is_due(task, idle=not new)]
        self.backlog.note_retries(due)
        self.budget.writes += _WRITES_FOR_RETRIES
        quick = [task for task in due if not task.past.slow]
        slow = [task for task in due if task.past.slow]
        self._in_waves(self.backlog.in_turns(quick), self.policy.call_seconds)
        # A webhook may only be slow, so these get all the time that is left.
        self._in_waves(self.backlog.in_turns(slow), float("inf"))
        self.budget.writes -= _WRITES_FOR_RETRIES
        untried = (task for task in tasks if task.position not in self.results)
        return self.results | {task.position: self._untried(task) for task in untried}

    def _undeclared(self, task: Task) -> str:
        declared = self.policy.declared
        return rights.undeclared(declared, task.subject, task.step) if declared else ""

    def _in_waves(self, waiting: list[Task], patience: float) -> None:
        while wave := self._next_wave(waiting):
            dry_runs = [self._needs_dry_run(task) for task in wave]
            results = self._preflight(wave, dry_runs, patience)
            for task, dry_run, result in zip(wave, dry_runs, results, strict=True):
                if dry_run:
                    self.lanes[task.position].learn(result)
            for task, result in zip(wave, results, strict=True):
                self._count(task, result)
            waiting = [task for task in waiting if task.position not in self.results]
        for task in waiting:
            self._hold_behind_obstacle(task)

    def _next_wave(self, waiting: Sequence[Task]) -> list[Task]:
        wave = []
        hopeful = self.budget.copy()
        sampled: Counter[Lane] = Counter()
        for task in waiting:
            lane = self.lanes[task.position]
            if lane.obstacle or hopeful.objection(task.namespace, task.step, lane.seconds):
                continue
            if self.connect and task.step.writes and not lane.answered:
                sampled[lane] += 1
                if sampled[lane] > SAMPLE_SIZE:
                    continue
            hopeful.spend(task.namespace, task.step, lane.seconds)
            wave.append(task)
        return wave

    def _needs_dry_run(self, task: Task) -> bool:
        step, lane = task.step, self.lanes[task.position]
        trusted = lane.answered and lane.clean and not task.past.sent
        return bool(step.writes) and (step.destroys or step.needs_dry_run or not trusted)

    def _preflight(self, wave: list[Task], dry_runs: list[bool], patience: float) -> list[Result]:
        results = {task.position: self._expected(task.step) for task in wave}
        asking = [
            (task, dry_run)
            for task, dry_run in zip(wave, dry_runs, strict=True)
            if dry_run or task.step.preconditions
        ]
        if self.connect and asking:
            from meshhooks.engine import pool, preflight

            cluster, deadline = self.connect(), self.policy.deadline
            limits = preflight.Limits(patience, deadline - _WIND_DOWN_SECONDS)

            def check(question: tuple[Task, bool]) -> Result:
                task, dry_run = question
                return preflight.check(cluster, task.subject, task.step, limits, dry_run=dry_run)

            answers = pool.run(check, asking, self.policy.concurrency, deadline)
            for (task, _), answer in zip(asking, answers, strict=True):
                results[task.position] = answer or deferred(task.step, "deadline")
        return list(results.values())

    def _expected(self, step: Step) -> Result:
        pruning = self.policy.pruning
        is_pruned = pruning and pruning.leaves_unchanged(step, self.policy.call_seconds)
        return Result(step, "unchanged" if is_pruned else "allowed")

    def _count(self, task: Task, result: Result) -> None:
        step, slow = task.step, result.slow
        seconds = result.seconds if slow else self.lanes[task.position].seconds
        if result.state == "allowed" and not result.attempts:
            if step.destroys and task.past.sent >= 2:
                result = result._replace(state="refused", cause=NO_EFFECT)
            elif limit := self.budget.objection(task.namespace, step, seconds):
                result = result._replace(state="deferred", cause=CAUSES[limit], limit=limit)

        if result.state == "allowed":
            self.budget.spend(task.namespace, step, seconds)
            if self.connect:
                self.backlog.note_sent(task)
        elif result.failed or slow:
            self.backlog.note_held(task, result, slow=slow)
        elif result.state == "deferred":
            result = self._untried(task) if task.past.is_retry else result
        else:
            self.backlog.note_answered(task)

        may_have_happened = result.state == "stale" or (task.past.sent and not result.verified)
        if result.state != "allowed" and may_have_happened:
            self.budget.fill_quota(step)
        self.results[task.position] = result

    def _hold_behind_obstacle(self, task: Task) -> None:
        """Give a step the wait of the like step that was slow, so that no later run pays again."""
        obstacle = self.lanes[task.position].obstacle
        if obstacle is None or self.budget.objection(task.namespace, task.step, 0):
            return
        result = deferred(task.step, "webhook")
        if obstacle.failed:
            cause = f"a write like it in this namespace failed: {obstacle.cause}"
            result = obstacle._replace(step=task.step, state="unreachable", cause=cause)
        result = result._replace(verified=False)
        self.backlog.note_held(task, result, slow=obstacle.slow, tried=False)
        self.results[task.position] = result

    def _untried(self, task: Task) -> Result:
        """A step that failed before stays so until it is tried again, so that its alert holds."""
        if task.past.is_retry:
            return Result(task.step, task.past.state, task.past.cause, task.past.limit)
        seconds = self.lanes[task.position].seconds
        limit = self.budget.objection(task.namespace, task.step, seconds)
        return deferred(task.step, limit or "deadline")


def _is_paused(task: Task, switches: Sequence[Switch]) -> bool:
    if not switches:
        return False
    touched = task.subject, *(write.target for write in task.step.writes)
    return any(switch.binds(ref) for switch in switches for ref in touched)


def _lane_key(task: Task) -> LaneKey:
    writes = task.step.writes
    return task.namespace, tuple((w.operation["operation"], w.target.kind) for w in writes)
