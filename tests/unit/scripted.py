"""What stands in the engine's `Cluster`, for tests of its timing and its answers."""

import threading

from meshhooks.cluster.api import ApiError, UnavailableError
from meshhooks.protocol import operations
from meshhooks.protocol.stops import Attempt
from meshhooks.sidecars.progress import Tries

# The seconds that the calls of each thread pretend to have taken.
elapsed = threading.local()


def stopwatch():
    return getattr(elapsed, "seconds", 0.0)


def take(seconds):
    elapsed.seconds = stopwatch() + seconds


class Scripted:
    """Answers as it is told, and lists what it was asked.

    `live` are the objects that a read finds; by default, those of the snapshot. `admit` is given
    the target of each dry run, and returns the seconds that it takes, or words with which to refuse
    it. `stop` is the error of each attempt on a sidecar, or an exception to raise in its place.
    """

    def __init__(self, live=None, admit=lambda _: 0, stores=None, stop="", forbidden=False):
        self.live, self.admit, self.stores = live, admit, stores or {}
        self.stop_error, self.forbidden = stop, forbidden
        self.reads, self.dry_runs, self.stopped = [], [], []

    def default_to(self, objects):
        if self.live is None:
            self.live = objects

    def get(self, ref):
        """By name alone, so that the engine must compare the UID."""
        self.reads.append(ref)
        for item in self.live:
            meta = item["metadata"]
            if (item["kind"], meta.get("namespace", ""), meta["name"]) == (
                ref.kind,
                ref.namespace,
                ref.name,
            ):
                return item
        return None

    def prepare(self, ref):
        """Like a handshake, which must not be taken for a webhook's delay."""
        take(0.5 if ref.namespace == "far-away" else 0)

    def dry_run(self, operation, seconds):
        target = operations.target(operation)
        self.dry_runs.append(target)
        answer = self.admit(target)
        if answer is None:
            return None
        if isinstance(answer, Exception):
            raise answer
        if isinstance(answer, str):
            raise ApiError(403, answer)
        take(min(answer, seconds))
        if answer > seconds:
            raise UnavailableError(0, "no answer")
        return self.stores

    def _cause(self, error):
        """As the real one, which gives a cause with each error."""
        if self.forbidden:
            return "forbidden"
        return Tries(error=f"any: {error}").failures["any"] if error else ""

    def stop(self, pod, live, stops, deadline):
        error = self.stop_error(pod) if callable(self.stop_error) else self.stop_error
        if isinstance(error, Exception):
            raise error
        self.stopped += [(pod.name, stop.container) for stop in stops]
        return tuple(
            Attempt(stop.container, stop.methods[0], error, self._cause(error)) for stop in stops
        )


def refusing(words, *kinds):
    """An `admit` that refuses these kinds."""
    return lambda target: words if target.kind in kinds else 0
