"""Fields of objects that no binding watches, read only when a decision needs one.

`decide` stays pure. It notes its questions in the plan, and is run again with the answers, which
are one more snapshot. Only a field that never changes may be asked for, since answers are kept.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from meshhooks.protocol.context import Snapshots
from meshhooks.protocol.objects import Json, Ref
from meshhooks.sdk.case import Plan, Question

SNAPSHOT = "meshhooks-lookups"


class Answer(NamedTuple):
    state: Literal[
        "found",
        "unreadable",  # it is gone, or RBAC says no
        "unanswered",  # it is asked again at the next run
        "offline",  # there is no cluster, so no write will rest on it
    ]
    value: Any = None
    cause: str = ""  # why there is no value
    at: str = ""


class Lookups:
    """What `decide` asks through."""

    def __init__(self, plan: Plan, snapshots: Snapshots):
        self._plan, self._answers = plan, answers_of(snapshots.get(SNAPSHOT))

    def field(self, ref: Ref, *path: str) -> Answer:
        """Return what is known of one field of one object."""
        question = Question(ref, path)
        self._plan.questions.add(question)
        return self._answers.get(question.key) or Answer("unanswered", cause="not yet asked")


def answers_of(records: Sequence[Json]) -> dict[str, Answer]:
    return {record["question"]: Answer(**record["answer"]) for record in records}
