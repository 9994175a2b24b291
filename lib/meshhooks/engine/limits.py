"""What one run may spend: disruptive actions, writes, quotas, and the time that webhooks will take.

The runtime makes one write at a time, and starts no other run of the hook meanwhile. So a write
that a webhook holds up would hold up every tenant, and the dry runs are used to foresee that.
"""

from collections.abc import Sequence
from datetime import datetime

from meshhooks.engine.cache import RunCache
from meshhooks.sdk.steps import SLOW_SECONDS, Limit, Result, Step

CAUSES: dict[Limit, str] = {
    "pause": "the hook is paused",
    "quota": "its quota is in use",
    "cap": "the run reached maxActsPerRun",
    "turn": "the namespaces share each run's writes, and these come in a later run",
    "deadline": "the run's deadline passed",
    "webhook": "the API server is slow to admit its writes, so they go in parts",
}

SAMPLE_SIZE = 5  # of like writes, so many get a dry run before the rest are trusted

_WRITING_SECONDS = 6.0  # for each namespace, and for all slow steps together
_USUAL_SECONDS = 0.05  # the most that a dry run takes with no webhook in the way
_SLOW_STEPS = "*"  # pays in place of a namespace


_SECONDS = 4.0  # for a run and its writes. A new route with its policies takes three runs.
_FEWEST, _AT_FIRST, _MOST = 100, 400, 2000


def deferred(step: Step, limit: Limit) -> Result:
    """Give the result of a step that waits for a later run."""
    return Result(step, "deferred", CAUSES[limit], limit)


class Lane:
    """What a run has learned of like steps: those with the same writes in one namespace."""

    def __init__(self) -> None:
        self.answered = False
        self.clean = True  # all passed, so the rest need no dry run
        self.obstacle: Result | None = None  # it was slow or unanswered, so the rest are not tried
        self._fastest: float | None = None

    def learn(self, result: Result) -> None:
        """Take in the result of a step that had a dry run."""
        self.answered = True
        if result.state != "allowed" or result.refused_events:
            self.clean = False
        if result.state == "unreachable" or result.slow:
            self.obstacle = result
        if result.state == "allowed" and (self._fastest is None or result.seconds < self._fastest):
            self._fastest = result.seconds

    @property
    def seconds(self) -> float:
        """What a webhook adds to each step.

        The fastest dry run waited least for our other calls.
        """
        return max((self._fastest or 0) - _USUAL_SECONDS, 0)


class Budget:
    """Counts what was allowed, and says what no longer fits."""

    def __init__(self, disruptions: float, writes: float):
        self.disruptions, self.writes = disruptions, writes
        self._quotas: dict[str, int] = {}
        self._seconds: dict[str, float] = {}

    def copy(self) -> "Budget":
        """Return a budget to draw on for steps whose results are not known yet."""
        twin = Budget(self.disruptions, self.writes)
        twin._quotas, twin._seconds = dict(self._quotas), dict(self._seconds)
        return twin

    def objection(self, namespace: str, step: Step, seconds: float) -> Limit:
        """Say why a step whose writes take `seconds` does not fit, or nothing if it does."""
        if step.quota and self._quotas.get(step.quota.name, 0) >= step.quota.room:
            return "quota"
        if step.disruptions > self.disruptions:
            return "cap"
        if step.writes and self.writes <= 0:
            return "turn"
        if seconds and self._seconds.get(_payer(namespace, seconds), 0) >= _WRITING_SECONDS:
            return "webhook"
        return ""

    def spend(self, namespace: str, step: Step, seconds: float) -> None:
        """Count a step that was allowed."""
        self.disruptions -= step.disruptions
        self.writes -= len(step.writes)
        self.fill_quota(step)
        payer = _payer(namespace, seconds)
        self._seconds[payer] = self._seconds.get(payer, 0) + seconds

    def fill_quota(self, step: Step) -> None:
        """Count a step against its quota alone."""
        if step.quota:
            self._quotas[step.quota.name] = self._quotas.get(step.quota.name, 0) + 1


def _payer(namespace: str, seconds: float) -> str:
    return _SLOW_STEPS if seconds >= SLOW_SECONDS else namespace


class Pace:
    """How many writes one run may hand to the runtime, which never says how long it took.

    But after a run that had more to write, the next one starts as soon as it is done.
    """

    def __init__(self, cache: RunCache, now: datetime):
        self._cache, self._now = cache, now.timestamp()
        self.writes: float = _AT_FIRST
        if last := cache.get("pace"):
            began, count = last
            in_time = count * _SECONDS / max(self._now - began, 0.1)
            self.writes = min(max(in_time, _FEWEST), _MOST)

    def save(self, results: Sequence[Result]) -> None:
        """Leave the next run what it needs to time this one, if this one had more to write."""
        has_more = any(result.limit == "turn" for result in results)
        count = sum(len(result.writes) for result in results)
        self._cache.put("pace", [self._now, count] if has_more else None)
