"""The reasons that a finding can have, and which of them fail a plan."""

import os
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache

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

    def __init__(self, words: Sequence[str] | None):
        self._reasons = named(words or ["error"], "--fail-on", list(_SEVERITIES))
        self._severities = {each for word in self._reasons for each in _SEVERITIES.get(word, ())}

    def status(self, page: Page) -> int:
        """Return the exit status."""
        findings = (item.finding for item in page.items())
        fails = (
            each.severity in self._severities or each.reason in self._reasons for each in findings
        )
        return 1 if any(fails) else 0
