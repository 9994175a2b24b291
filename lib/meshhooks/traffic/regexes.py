"""Envoy's regexes, run by Python: only where the two agree, and never for long."""

import re
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_CPU_SECONDS = 0.25
# POSIX classes, `{,n}`, lookarounds, possessives and most escapes differ, or RE2 lacks them.
_DIFFERS = re.compile(r"\[:|\{,|\(\?(?![:ims]|P<)|[*+?}]\+|\\[^\WdDwWsSbBAxtnrf_]")


class UndecidedError(Exception):
    """What the gateway would do cannot be worked out here."""


def matches(regex: str, text: str) -> bool:
    with _compiled(regex) as pattern:
        return pattern.fullmatch(text) is not None


def replaced(regex: str, substitution: str, text: str) -> str:
    """Replace every match. Unlike Python, RE2 takes no empty match right after another."""
    parts, end = [], -1
    with _compiled(regex) as pattern:
        for found in pattern.finditer(text):
            if found.end() > end:
                parts += [text[max(end, 0) : found.start()], _expanded(substitution, found)]
                end = found.end()
    return "".join(parts) + text[max(end, 0) :]


def _expanded(substitution: str, found: re.Match[str]) -> str:
    return re.sub(
        r"\\(.?)", lambda at: "\\" if at[1] == "\\" else found[int(at[1])] or "", substitution
    )


@contextmanager
def _compiled(regex: str) -> Iterator[re.Pattern[str]]:
    """Python backtracks, so a timer ends what RE2 would do in linear time."""

    def give_up(*_: object) -> None:
        raise UndecidedError(f"its regex {regex} takes too long to judge here")

    foreign = UndecidedError(f"its regex {regex} has syntax that is not judged here")
    if _DIFFERS.search(re.sub(r"\\\W", "_", regex)):
        raise foreign
    before = signal.signal(signal.SIGVTALRM, give_up)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, _CPU_SECONDS)
        with warnings.catch_warnings(action="error"):
            # Empty groups rank a regex on Gateway API. Python wants the flags before them.
            pattern = re.compile(re.sub(r"^(\(\?:\))+(?=\(\?)", "", regex), re.ASCII)
        yield pattern
    except (re.error, Warning, RecursionError, OverflowError, IndexError, ValueError):
        raise foreign from None
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
