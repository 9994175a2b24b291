"""A fault in a Package: where it is, and how a message shows what a user wrote."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

Path = tuple[str | int, ...]

MAX_BYTES = 256 * 1024  # of one section
NO_REMOTE = (
    "needs remoteNamespace, remoteSelector, remoteGenerated, remoteCidr or remoteHost; "
    "for everyone, write remoteGenerated: Anywhere"
)

_MAX_SHOWN = 60


class Fault(NamedTuple):
    path: Path
    cause: str  # follows the path in a sentence, and ends in the fix

    def under(self, *outer: str | int) -> "Fault":
        """Give the same fault as seen from further out."""
        return self._replace(path=(*outer, *self.path))

    @property
    def sentence(self) -> str:
        return str(self) if self.cause.endswith("?") else f"{self}."

    def __str__(self) -> str:
        return f"{''.join(map(_step, self.path)).lstrip('.')} {self.cause}"


def size_faults(section: object, path: Path) -> Iterator[Fault]:
    """Refuse a section that is too large, before any check that costs more."""
    if len(json.dumps(section)) > MAX_BYTES:
        yield Fault(path, f"is larger than {MAX_BYTES // 1024} KiB; split the Package")


def quoted(text: str) -> str:
    """Show a user's text in quotes, cut short and with its control characters escaped."""
    shown = text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}..."
    return json.dumps(shown, ensure_ascii=not shown.isprintable())


def byte_length(text: str) -> int:
    """Count the bytes of UTF-8, as the limits of istiod and Envoy do."""
    return len(text.encode(errors="replace"))


def _step(key: str | int) -> str:
    if isinstance(key, int):
        return f"[{key}]"
    plain = re.fullmatch(r"[-\w]+", key) and len(key) <= _MAX_SHOWN
    return f".{key}" if plain else f"[{quoted(key)}]"
