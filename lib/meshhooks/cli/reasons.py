"""The reasons that a finding can have, and which of them fail a plan."""

import os
import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from meshhooks.cli.page import Page
from meshhooks.documents import reader
from meshhooks.errors import InputError

_SEVERITIES = {
    "never": (),
    "error": ("error",),
    "warning": ("error", "warning"),
    "info": ("error", "warning", "info"),
}


@cache
def registry() -> dict[str, dict[str, list[str]]]:
    """Return each reason's severity, meaning and fix, under the heading of its hook."""
    path = os.path.join(os.path.dirname(__file__), "reasons.yaml")
    return dict(reader.parse(reader.read(path), path, unique_keys=True)[0].value)


def in_source(files: Iterable[Path]) -> list[str]:
    """List what may be the reasons of a user's hooks: each quoted word with a capital."""
    texts = (file.read_text(encoding="utf-8", errors="replace") for file in files)
    return [word for text in texts for word in re.findall(r"""["']([A-Z]\w+)["']""", text)]


def named(words: Sequence[str], flag: str, also: Sequence[str] = ()) -> list[str]:
    """Check the reasons that a flag names, since a misspelt one would let every plan pass."""
    if not set(words) - set(also):
        return list(words)
    known = [*also, *(reason for reasons in registry().values() for reason in reasons)]
    for word in words:
        if word not in known:
            close = get_close_matches(word, known, n=1, cutoff=0.5)
            fix = f"did you mean {close[0]}?" if close else "see docs/findings.md"
            raise InputError(f"{flag}: there is no reason {word!r}; {fix}")
    return list(words)


class Gate:
    """What `--fail-on` asks for."""

    def __init__(self, words: Sequence[str] | None, own_reasons: Sequence[str]):
        self._reasons = named(words or ["error"], "--fail-on", [*_SEVERITIES, *own_reasons])
        self._severities = {each for word in self._reasons for each in _SEVERITIES.get(word, ())}

    def status(self, page: Page) -> int:
        """Return the exit status."""
        findings = (item.finding for item in page.items())
        fails = (
            each.severity in self._severities or each.reason in self._reasons for each in findings
        )
        return 1 if any(fails) else 0
