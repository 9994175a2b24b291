"""All that the command prints for people.

Text from objects goes out as text: no escapes, no markup.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, TypeVar

from meshhooks.protocol.objects import printable

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")
Part = str | tuple[str, str]  # text, or text and a rich style

_PROGRESS_STEP = 500


def say(*parts: Part, error: bool = False) -> None:
    """Print one line."""
    stream = sys.stderr if error else sys.stdout
    may_have_colour = stream.isatty() or "FORCE_COLOR" in os.environ
    if may_have_colour and not (console := _console(error)).no_color:
        from rich.text import Text

        pieces = [(plain(part), "" if isinstance(part, str) else part[1]) for part in parts]
        console.print(Text.assemble(*pieces), soft_wrap=True)
    else:
        print(plain(*parts), file=stream)


def plain(*parts: Part) -> str:
    """Give the text that `say` would print, with no colour."""
    return "".join(printable(part if isinstance(part, str) else part[0]) for part in parts)


def warn(message: str) -> None:
    say(("warning: ", "yellow"), message, error=True)


def counted(items: Iterable[Item], label: str) -> Iterator[Item]:
    """A progress line on a terminal, for lists that take more than a page."""
    count, shown = 0, sys.stderr.isatty()
    try:
        for count, item in enumerate(items, 1):
            if shown and count % _PROGRESS_STEP == 0:
                print(f"\r{label}: {count:,}", end="", file=sys.stderr, flush=True)
            yield item
    finally:
        if shown and count >= _PROGRESS_STEP:
            print(
                "\r" + " " * len(f"{label}: {count:,}") + "\r", end="", file=sys.stderr, flush=True
            )


@cache
def _console(error: bool) -> "Console":
    from rich.console import Console

    return Console(stderr=error)
