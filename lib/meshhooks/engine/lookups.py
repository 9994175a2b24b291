"""Answering what a hook asks through `Lookups`."""

import time
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from meshhooks.engine.cache import RunCache
from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref, dig
from meshhooks.sdk import clock
from meshhooks.sdk.case import Plan, Question
from meshhooks.sdk.hook import Hook
from meshhooks.sdk.lookups import SNAPSHOT, Answer, answers_of
from meshhooks.sdk.settings import HookSettings

# Returns the object, or None if there is none with this UID. It may raise an `ApiError`.
# Files that lack the object say nothing about the cluster, and give an empty one.
Reader = Callable[[Ref], Json | None]

_RECHECK_SECONDS = 30  # a right may have been granted since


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
    kept = answers_of(cache.get(SNAPSHOT) or ())
    answers = {key: answer for key, answer in kept.items() if _still_holds(answer, now)}
    if answers:
        snapshots = snapshots.plus(SNAPSHOT, _as_records(answers))
    plan = hook.decide(snapshots, settings, now)
    answers = answers_of(snapshots.get(SNAPSHOT))  # a recording brings its own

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


def _as_records(answers: dict[str, Answer]) -> list[Json]:
    return [{"question": key, "answer": answer._asdict()} for key, answer in answers.items()]
