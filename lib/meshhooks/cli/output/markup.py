"""A plan for a pull request: as a comment in Markdown, or as GitHub Actions' annotations.

Users' text goes only into code spans, fences and escaped values, so that it stays text.
"""

import re
from collections.abc import Callable, Iterator

from meshhooks.cli.output import summary, terminal
from meshhooks.cli.output.page import Page
from meshhooks.protocol.objects import printable

_COMMANDS = {"error": "error", "warning": "warning", "info": "notice"}


def markdown(page: Page, everything: bool) -> Iterator[str]:
    """Lay out a comment. The hooks' work is folded away."""
    yield f"### meshhooks: {page.totals()}"
    yield ""
    yield f"{code(page.heading)}<br>Settings: {code(page.settings)}"
    items = list(page.items())
    warnings = summary.by_reason(item for item in items if item.finding.severity == "warning")
    groups = [*summary.errors(items), *summary.effects(page.outcome.effects), *warnings]
    if notices := [notice.message for notice in page.notices]:
        groups.append(summary.Group("Warnings about the input", "", notices, examples=5))
    for group in groups:
        shown, more = group.shown(everything=everything)
        yield from ("", f"**{_escaped(group.title)}** ({len(group.entries):,})", "")
        yield from (f"- {code(entry)}" for entry in shown)
        if more:
            yield f"- and {more:,} more"
    if page.outcome.changes:
        from meshhooks.cli.output import mermaid  # it loads the model

        yield from ("", *mermaid.fenced(mermaid.of_changes(page.outcome.changes)))
    if older := page.outcome.older_findings:
        yield from ("", summary.older_findings(older))

    notes = [item for item in items if item.finding.severity == "info"]
    work = [terminal.plain(*line) for line in summary.work(page, notes, everything=everything)]
    fence = "``" + _ticks("".join(work))
    yield from ("", "<details><summary>What each hook would do</summary>", "", f"{fence}text")
    yield from (*work[1:], fence, "", "</details>")


def github(page: Page, everything: bool) -> Iterator[str]:
    """Give a workflow command for each finding and each kind of effect, the errors first."""
    items = sorted(page.items(), key=lambda item: list(_COMMANDS).index(item.finding.severity))
    for item in items:
        severity, reason, message = item.finding
        if severity != "info" or everything:
            place, text = {}, f"{item.subject or item.hook}: {message}"
            if item.file not in ("", "-"):
                if page.is_unchanged(item.file):  # the change caused it, from another file
                    text = f"{item.about}: {message}"
                else:
                    place = {"file": item.file, "line": str(item.line)}
            yield command(_COMMANDS[severity], [text], {**place, "title": reason})
    for notice in page.notices:
        place = {"file": notice.file} if notice.file not in ("", "-") else {}
        if not (place and page.is_unchanged(notice.file)):
            yield command("warning", [notice.message], {**place, "title": "Input"})
    for group in summary.effects(page.outcome.effects):
        shown, more = group.shown(everything=everything)
        lines = [*shown, f"and {more:,} more"] if more else shown
        yield command("notice", lines, {"title": group.title})
    lines = [page.heading, f"Settings: {page.settings}", page.totals()]
    yield command("notice", lines, {"title": "meshhooks"})


FORMATS: dict[str, Callable[[Page, bool], Iterator[str]]] = {"markdown": markdown, "github": github}


def code(text: str) -> str:
    """Write text as a code span."""
    ticks = _ticks(text)
    return f"{ticks} {printable(text)} {ticks}"


def _ticks(text: str) -> str:
    """Give more backticks than the text has in a row."""
    return "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)


def _escaped(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 ]", lambda found: f"&#{ord(found[0])};", text)


def command(name: str, lines: list[str], properties: dict[str, str]) -> str:
    """Write a workflow command."""

    def data(text: str) -> str:
        return printable(text).replace("%", "%25")

    pairs = (
        f"{key}={data(value).replace(':', '%3A').replace(',', '%2C')}"
        for key, value in properties.items()
    )
    return f"::{name} {','.join(pairs)}::{'%0A'.join(map(data, lines))}"
