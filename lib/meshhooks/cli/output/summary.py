"""A plan for a terminal: errors, effects, then examples of each hook's work and findings."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from meshhooks.cli.output import display
from meshhooks.cli.output.display import STYLES, Line
from meshhooks.cli.output.page import Item, Page, counted
from meshhooks.previews.preview import Preview
from meshhooks.previews.sources import Source
from meshhooks.sdk.case import Decision
from meshhooks.sdk.commands import Effect

_EXAMPLES = 3
_EFFECTS = 5  # examples of each kind
_CASES, _LINES_FOR_CASES = 5, 20  # for each hook


class Group(NamedTuple):
    """Findings of one reason, or effects of one kind."""

    title: str  # our own words
    style: str
    entries: list[str]  # with users' text
    examples: int

    def shown(self, *, everything: bool) -> tuple[list[str], int]:
        """Return the entries to print, and how many that leaves out."""
        shown = self.entries if everything else self.entries[: self.examples]
        return shown, len(self.entries) - len(shown)


def lines(page: Page, *, everything: bool) -> Iterator[Line]:
    """Lay out the whole plan."""
    yield ((page.heading, "bold"),)
    yield (f"Settings: {page.settings}",)
    items = list(page.items())
    for groups in (errors(items), effects(page.outcome.effects)):
        if groups:
            yield ()
        for group in groups:
            yield from _group(group, "", everything=everything)
    yield from work(page, [] if everything else items, everything=everything)
    yield ()
    if older := page.outcome.older_findings:
        yield ((older_findings(older), "dim"),)
    yield ((page.totals(), "bold"),)


def work(page: Page, items: Sequence[Item], *, everything: bool) -> Iterator[Line]:
    """Lay out each hook's part, with those of `items` that are no errors."""
    outcome = page.outcome
    for each in _by_hook(outcome.previews):
        yield ()
        yield display.heading(each)
        if everything:
            yield from display.hook(each, outcome.source, everything=True)
            continue
        yield from _busy([case for case in each.cases if case.writes or case.stops], outcome.source)
        own = [item for item in items if item.hook == each.hook.name]
        for group in by_reason(item for item in own if item.finding.severity != "error"):
            yield from _group(group, "  ", everything=False)
        yield from _quiet(each)
    shown = [write for _, _, write in outcome.later if everything or write.destroys]
    if shown:
        yield ()
        yield (("In the runs that follow", "bold"),)
        for write in shown if everything else shown[:_EXAMPLES]:
            yield "  ", *display.write_line(write)
        if not everything and len(shown) > _EXAMPLES:
            yield ((f"  and {len(shown) - _EXAMPLES:,} more deletes", "dim"),)


def errors(items: Iterable[Item]) -> list[Group]:
    """Group the errors by reason."""
    return by_reason(item for item in items if item.finding.severity == "error")


def by_reason(items: Iterable[Item]) -> list[Group]:
    """Group findings by reason: the gravest first, and then the most frequent."""
    grouped: dict[tuple[str, str], list[str]] = {}
    for item in items:
        severity, reason, message = item.finding
        grouped.setdefault((severity, reason), []).append(f"{item.about}: {message}")
    order = sorted(grouped, key=lambda key: (list(STYLES).index(key[0]), -len(grouped[key])))
    return [
        Group(f"{severity} {reason}", STYLES[severity], grouped[severity, reason], _EXAMPLES)
        for severity, reason in order
    ]


def effects(found: Sequence[Effect]) -> list[Group]:
    """Group the effects by kind, the gravest first."""
    kinds = [kind for each in dict.fromkeys(type(effect.kind) for effect in found) for kind in each]
    kinds.sort(key=lambda kind: ("red", "yellow", "green").index(kind.colour))
    return [
        Group(title, colour, entries, _EFFECTS)
        for title, colour in {kind.title: kind.colour for kind in kinds}.items()
        if (entries := [_in_words(effect) for effect in found if effect.kind.title == title])
    ]


def older_findings(count: int) -> str:
    return f"Left out: {counted(count, 'finding')} that other objects had before this change."


def _in_words(effect: Effect) -> str:
    note = f" ({effect.note})" if effect.note else ""
    return f"{effect.subject}: {effect.what}{note}"


def _group(group: Group, indent: str, *, everything: bool) -> Iterator[Line]:
    shown, more = group.shown(everything=everything)
    yield indent, (group.title, group.style), f" ({len(group.entries):,})"
    for entry in shown:
        yield (f"{indent}  {entry}",)
    if more:
        yield ((f"{indent}  and {more:,} more", "dim"),)


def _busy(cases: Sequence[Decision], source: Source | None) -> Iterator[Line]:
    """Show the first few objects that get work, those with a stop or a delete before the rest."""
    ordered = sorted(
        cases, key=lambda case: not any(each.step.disruptions for each in case.results)
    )
    room, shown = _LINES_FOR_CASES, 0
    for case in ordered[:_CASES]:
        own = [display.verdict(case), *display.work(case, source, everything=False)]
        if shown and len(own) > room:
            break
        yield from own[: 2 * _LINES_FOR_CASES]
        if len(own) > 2 * _LINES_FOR_CASES:
            yield (("    and more: see -v", "dim"),)
        room, shown = room - len(own), shown + 1
    if shown < len(cases):
        actions = Counter(each for case in cases for each in display.actions(case))
        tally = ", ".join(f"{each} ({count:,})" for each, count in actions.most_common())
        more = f"  and {len(cases) - shown:,} more, which -v lists."
        yield ((f"{more} In all: {tally}." if tally else more, "dim"),)


def _quiet(each: Preview) -> Iterator[Line]:
    quiet = [case for case in each.cases if not (case.writes or case.stops or case.findings)]
    yield from display.by_verdict(quiet)
    if not each.cases and not each.view.gaps:
        yield (("  No matching objects.", "dim"),)


def _by_hook(previews: Sequence[Preview]) -> list[Preview]:
    """A replay may have many recordings of one hook."""
    joined: dict[str, Preview] = {}
    for each in previews:
        if earlier := joined.get(each.hook.name):
            view = each.view._replace(gaps=[*earlier.view.gaps, *each.view.gaps])
            each = each._replace(view=view, cases=[*earlier.cases, *each.cases])
        joined[each.hook.name] = each
    return list(joined.values())
