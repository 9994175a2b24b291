"""All that a plan has to say, before it is given a format."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from meshhooks.previews import preview
from meshhooks.previews.change import Outcome
from meshhooks.previews.manifests import Notice, Origin
from meshhooks.previews.sources import Key
from meshhooks.protocol.objects import Json, Ref
from meshhooks.sdk.findings import Finding


class Item(NamedTuple):
    """A finding, with where it is from."""

    hook: str
    subject: Ref | None  # None where it is about the whole hook
    finding: Finding
    file: str = ""
    line: int = 0

    @property
    def about(self) -> str:
        name = str(self.subject or self.hook)
        return f"{name} ({self.file}:{self.line})" if self.file else name


class Page(NamedTuple):
    heading: str
    settings: str  # where they came from
    outcome: Outcome
    origins: Mapping[Key, Origin]
    notices: Sequence[Notice]
    is_unchanged: Callable[[str], bool] = lambda _: False  # of a file

    def items(self) -> Iterator[Item]:
        """List every finding."""
        for each in self.outcome.previews:
            for _, finding in each.view.gaps:
                yield Item(each.hook.name, None, finding)
            for case in each.cases:
                for finding in case.findings:
                    place = self._place(case.subject, finding)
                    yield Item(each.hook.name, case.subject, finding, **place)

    def totals(self) -> str:
        """Count the work of every run, and the findings."""
        cases = [case for each in self.outcome.previews for case in each.cases]
        severities = Counter(item.finding.severity for item in self.items())
        counts = {
            "stop": sum(len(case.stops) for case in cases),
            "write": sum(len(case.writes) for case in cases) + len(self.outcome.later),
            "error": severities["error"],
            "warning": severities["warning"],
        }
        return f"{', '.join(counted(count, word) for word, count in counts.items())}."

    def as_json(self) -> Json:
        """Give what `-o json` prints."""
        answer = preview.as_json(self.outcome.previews, self._place)
        answer["hosts"] = {
            "gained": [each["what"] for each in self._effects("gained")],
            "lost": [each["what"] for each in self._effects("lost")],
        }
        answer["effects"] = self._effects()
        answer["laterOperations"] = [
            {"hook": hook, **write.operation} for hook, _, write in self.outcome.later
        ]
        answer["settings"] = self.settings
        return answer

    def _effects(self, *kinds: str) -> list[Json]:
        return [
            {"effect": kind.name, "kind": ref.kind, "namespace": ref.namespace, "name": ref.name}
            | {"what": what, "note": note}
            for kind, ref, what, note in self.outcome.effects
            if not kinds or kind.name in kinds
        ]

    def _place(self, subject: Ref, finding: Finding) -> Json:
        origin = self.origins.get(Key.of(subject))
        return {"file": origin.file, "line": origin.line(finding.message)} if origin else {}


def counted(count: int, word: str) -> str:
    """Write a number with its noun, as in `2 errors`."""
    return f"1 {word}" if count == 1 else f"{count:,} {word}s"
