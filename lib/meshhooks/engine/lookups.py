"""Fields of objects that no binding watches, read only when a decision needs one.

`decide` stays pure. It notes its questions in the plan, and is run again with the answers, which
are one more snapshot. Only a field that never changes may be asked for, since answers are kept.
"""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from meshhooks.engine import clock
from meshhooks.engine.cache import RunCache
from meshhooks.engine.hook import Hook
from meshhooks.engine.plan import Plan, Question
from meshhooks.engine.settings import HookSettings
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref, dig

SNAPSHOT = "meshhooks-lookups"

# Returns the object, or None if there is none with this UID. It may raise an `ApiError`.
# Files that lack the object say nothing about the cluster, and give an empty one.
Reader = Callable[[Ref], Json | None]

_RECHECK_SECONDS = 30  # a right may have been granted since


class Answer(NamedTuple):
    state: Literal[
        "found",
        "unreadable",  # it is gone, or RBAC says no
        "unanswered",  # it is asked again at the next run
        "offline",  # there is no cluster, so no act will rest on it
    ]
    value: Any = None
    cause: str = ""  # why there is no value
    at: str = ""


class Lookups:
    """What `decide` asks through."""

    def __init__(self, plan: Plan, snapshots: Snapshots):
        self._plan, self._answers = plan, _by_key(snapshots[SNAPSHOT])

    def field(self, ref: Ref, *path: str) -> Answer:
        """Return what is known of one field of one object."""
        question = Question(ref, path)
        self._plan.questions.add(question)
        return self._answers.get(question.key) or Answer("unanswered", cause="not yet asked")


class Decided(NamedTuple):
    plan: Plan
    snapshots: Snapshots  # with the answers
    seconds: float  # spent on the cluster


def decide(
    hook: Hook,
    snapshots: Snapshots,
    settings: HookSettings,
    now: datetime,
    cache: RunCache,
    read: Reader | None,
) -> Decided:
    """Run the hook's `decide`, and once more if it asked something new."""
    kept = _by_key(cache.get(SNAPSHOT) or ())
    answers = {key: answer for key, answer in kept.items() if _still_holds(answer, now)}
    if answers:
        snapshots = snapshots.plus(SNAPSHOT, _as_records(answers))
    plan = hook.decide(snapshots, settings, now)
    answers = _by_key(snapshots[SNAPSHOT])  # a recording brings its own

    asked = {question.key: question for question in sorted(plan.questions)}
    answers = {key: answer for key, answer in answers.items() if key in asked}
    seconds = 0.0
    if new := [question for key, question in asked.items() if key not in answers]:
        began = time.monotonic()
        answers |= _ask_all(new, read or (lambda _: {}), settings, now)
        seconds = time.monotonic() - began
        snapshots = snapshots.plus(SNAPSHOT, _as_records(answers))
        plan = hook.decide(snapshots, settings, now)
    cache.put(SNAPSHOT, _as_records(answers))
    return Decided(plan, snapshots, seconds)


def _still_holds(answer: Answer, now: datetime) -> bool:
    if answer.state == "unreadable":
        return 0 <= clock.seconds_since(answer.at, now) < _RECHECK_SECONDS
    return answer.state == "found"


def _ask_all(
    questions: Sequence[Question], read: Reader, settings: HookSettings, now: datetime
) -> dict[str, Answer]:
    from meshhooks.engine import pool

    # The steps of all other objects wait for this, so most of the run's time stays theirs.
    seconds = min(settings["callTimeoutSeconds"], settings["deadlineSeconds"] * 0.4)
    deadline = time.monotonic() + seconds
    found = pool.run(lambda each: _ask(each, read), questions, settings["concurrency"], deadline)
    late = Answer("unanswered", cause="the API server did not answer in time")
    return {
        question.key: (answer or late)._replace(at=clock.stamp(now))
        for question, answer in zip(questions, found, strict=True)
    }


def _ask(question: Question, read: Reader) -> Answer:
    from meshhooks.cluster.api import ApiError

    try:
        live = read(question.ref)
    except Exception as error:
        denied = isinstance(error, ApiError) and error.status == 403
        return Answer("unreadable" if denied else "unanswered", cause=str(error))
    if live is None:
        return Answer("unreadable", cause="it was not found")
    return Answer("found", dig(live, *question.path)) if live else Answer("offline")


def _by_key(records: Sequence[Json]) -> dict[str, Answer]:
    return {record["question"]: Answer(**record["answer"]) for record in records}


def _as_records(answers: dict[str, Answer]) -> list[Json]:
    return [{"question": key, "answer": answer._asdict()} for key, answer in answers.items()]
