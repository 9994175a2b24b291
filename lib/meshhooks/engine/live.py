"""The part of a run that talks to the cluster: premises, dry runs and stops, for many cases at once."""

import time
from collections.abc import Sequence

from meshhooks.cluster import credentials, writes
from meshhooks.cluster.api import Api, ApiError, UnavailableError
from meshhooks.engine import pool
from meshhooks.engine.plan import Case, Outcome, Write
from meshhooks.protocol import operations
from meshhooks.protocol.objects import Json, Ref
from meshhooks.protocol.stops import Attempt, Stop

# A case, the writes to rehearse and the stops to make.
Errand = tuple[Case, Sequence[Write], Sequence[Stop]]

_WIND_DOWN_SECONDS = 0.3


class Session:
    def __init__(self, settings: Json):
        self.api = Api(credentials.of_runtime(), settings["callTimeoutSeconds"])
        self.workers = settings["concurrency"]

    def run(self, errands: Sequence[Errand], deadline: float) -> list[Outcome]:
        results = pool.run(lambda errand: self._run_one(errand, deadline), errands, self.workers, deadline)
        return [result or Outcome(held="the run's deadline passed") for result in results]

    def _run_one(self, errand: Errand, deadline: float) -> Outcome:
        case, rehearsals, stops = errand
        try:
            live = {ref: self.api.get(ref) for ref in dict.fromkeys(premise.ref for premise in case.premises)}
            if not all(premise.holds(live[premise.ref]) for premise in case.premises):
                return Outcome(held="the snapshot is out of date")
            outcome = self._rehearse(rehearsals)
            if stops:
                return outcome._replace(attempts=self._stop(case.subject, live[case.subject], stops, deadline))
        except UnavailableError as error:
            return Outcome(held=str(error))
        except Exception as error:  # a refused read, or a fault of ours: either stays with this case
            return Outcome(held=str(error), refused={case.subject._replace(uid=""): str(error)})
        return outcome

    def _rehearse(self, rehearsals: Sequence[Write]) -> Outcome:
        refused, rehearsed = {}, {}
        for write in rehearsals:
            target = operations.target(write.operation)
            try:
                if (stored := writes.send(self.api, write.operation, dry_run=True)) is not None:
                    rehearsed[target] = stored
            except UnavailableError:
                raise
            except ApiError as error:
                refused[target] = str(error)
        return Outcome(refused=refused, rehearsed=rehearsed)

    def _stop(self, pod: Ref, live: Json | None, stops: Sequence[Stop], deadline: float) -> tuple[Attempt, ...]:
        from meshhooks.cluster.stopping import stop_all

        attempts: list[Attempt] = []
        try:
            attempts.extend(stop_all(self.api, pod, live or {}, stops, deadline - _WIND_DOWN_SECONDS))
        except ApiError:
            if not attempts:  # those that were made must still be recorded
                raise
        return tuple(attempts)


def served(api: Api, api_version: str, kind: str, patience: float = 0) -> bool | None:
    """Whether the cluster has a kind, or None if it would not say."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return api.plural(api_version, kind) is not None
        except ApiError:
            if time.monotonic() >= deadline:
                return None
            time.sleep(0.5)
