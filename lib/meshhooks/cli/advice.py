"""One line of `doctor`."""

from typing import Literal

Line = tuple[Literal["ok", "note", "unknown", "problem", "yaml"], str]
