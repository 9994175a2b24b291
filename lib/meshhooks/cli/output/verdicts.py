"""The verdicts of a hook's own command, in each of the outputs that `plan` has."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from meshhooks.cli.output import markup, terminal
from meshhooks.cli.output.display import Line
from meshhooks.previews.manifests import Origin
from meshhooks.previews.sources import Key
from meshhooks.protocol.objects import Json, Ref
from meshhooks.sdk.commands import Cause, Verdict

_COMMANDS = {"red": "error", "yellow": "warning", "green": "notice"}
_EXAMPLES = 20  # of each kind, in a comment, whose size is limited


class Report(NamedTuple):
    heading: str
    settings: str  # where they came from
    verdicts: Sequence[Verdict]
    notes: Sequence[str]
    origins: Mapping[Key, Origin]

    def show(self, output: str) -> None:
        if output == "json":
            answer = {"verdicts": list(map(self._as_json, self.verdicts)), "notes": self.notes}
            print(json.dumps({**answer, "settings": self.settings}, indent=2))
        elif output == "table":
            for line in self._table():
                terminal.say(*line)
        else:
            print("\n".join(self._markdown() if output == "markdown" else self._github()))

    @property
    def _totals(self) -> str:
        counts = Counter(each.kind.title for each in self.verdicts)
        listed = ", ".join(f"{title}: {count:,}" for title, count in counts.items())
        return listed or "There is nothing to judge."

    def _table(self) -> Iterator[Line]:
        yield from (((self.heading, "bold"),), (f"Settings: {self.settings}",))
        for subject, kind, causes, note in self.verdicts:
            yield ()
            yield (str(subject), "bold"), "  ", (kind.title, kind.colour)
            for each in causes:
                yield "  ", (_title(each), each.kind.colour), f"  {self._about(each)}"
                yield (f"    {each.message} {each.fix}",)
            if note:
                yield ((f"  {note}", "dim"),)
        yield ()
        yield from ((note,) for note in self.notes)
        yield ((self._totals, "bold"),)

    def _markdown(self) -> Iterator[str]:
        yield from (f"### meshhooks: {self._totals}", "")
        yield f"{markup.code(self.heading)}<br>Settings: {markup.code(self.settings)}"
        for kind in dict.fromkeys(each.kind for each in self.verdicts):
            own = [each for each in self.verdicts if each.kind is kind]
            yield from ("", f"**{kind.title}** ({len(own):,})", "")
            for each in own[:_EXAMPLES]:
                yield f"- {markup.code(str(each.subject))}"
                lines = [*map(self._in_words, each.causes), *filter(None, [each.note])]
                yield from (f"  - {markup.code(line)}" for line in lines)
            if len(own) > _EXAMPLES:
                yield f"- and {len(own) - _EXAMPLES:,} more"
        yield from (f"\n{markup.code(note)}" for note in self.notes)

    def _github(self) -> Iterator[str]:
        for verdict in self.verdicts:
            for each in verdict.causes:
                place = self._place(each.source) or self._place(verdict.subject)
                properties = {key: str(value) for key, value in place.items()}
                properties = {} if place.get("file") == "-" else properties
                name = "notice" if each.accepted else _COMMANDS[each.kind.colour]
                text = f"{verdict.subject}: {self._in_words(each)}"
                yield markup.command(name, [text], {**properties, "title": each.kind.title})
        lines = [self.heading, f"Settings: {self.settings}", *self.notes, self._totals]
        yield markup.command("notice", lines, {"title": "meshhooks"})

    def _as_json(self, verdict: Verdict) -> Json:
        causes = [
            {"verdict": each.kind.title, **self._named(each.source), "field": each.field}
            | {"message": each.message, "fix": each.fix, "key": each.key, "accepted": each.accepted}
            for each in verdict.causes
        ]
        found = {"verdict": verdict.kind.title, "causes": causes, "note": verdict.note}
        return {**self._named(verdict.subject), **found}

    def _in_words(self, cause: Cause) -> str:
        return f"{_title(cause)}: {self._about(cause)}: {cause.message} {cause.fix}"

    def _about(self, cause: Cause) -> str:
        place = self._place(cause.source)
        name = f"{cause.source} ({place['file']}:{place['line']})" if place else str(cause.source)
        return f"{name}, {cause.field}" if cause.field else name

    def _named(self, ref: Ref) -> Json:
        return {"kind": ref.kind, "namespace": ref.namespace, "name": ref.name, **self._place(ref)}

    def _place(self, ref: Ref) -> Json:
        origin = self.origins.get(Key.of(ref))
        return {"file": origin.file, "line": origin.line()} if origin else {}


def _title(cause: Cause) -> str:
    return f"{cause.kind.title}, accepted" if cause.accepted else cause.kind.title
