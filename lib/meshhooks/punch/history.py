"""The restarts that a resource has cost, kept on the resource itself."""

from typing import NamedTuple

from meshhooks import Operation, Ref, merge_patch, records

ANNOTATION = "meshhooks.dev/punches"


class History(NamedTuple):
    restarts: int = 0
    last: str = ""
    unstuckSince: str = ""

    @classmethod
    def read(cls, text: str) -> "History":
        return records.read(cls, records.loads(text))

    def stored_on(self, resource: Ref) -> Operation:
        annotations = {ANNOTATION: records.dumps(records.stored(self))}
        return merge_patch(resource, {"metadata": {"annotations": annotations}})
