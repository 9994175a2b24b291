"""All that the command prints for people.

Text from objects goes out as text: no escapes, no markup.
"""

import sys
from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")
Part = str | tuple[str, str]  # text, or text and a rich style

_PROGRESS_STEP = 500


def say(*parts: Part, error: bool = False) -> None:
    pieces = [
        (safe(part), "") if isinstance(part, str) else (safe(part[0]), part[1]) for part in parts
    ]
    console = _console(error)
    if console.is_terminal and not console.no_color:
        from rich.text import Text

        console.print(Text.assemble(*pieces), soft_wrap=True)
    else:
        print("".join(text for text, _ in pieces), file=console.file)


def warn(message: str) -> None:
    say(("warning: ", "yellow"), message, error=True)


def safe(text: str) -> str:
    """Control and direction characters are spelled out."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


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
