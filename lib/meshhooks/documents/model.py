"""What the readers and the validator return, and where reading stops."""

from typing import Any, NamedTuple

# `kubectl get pods -A -o json` takes about 25 KiB a pod, or 3.6 GiB for 150,000.
MAX_BYTES = 8 * 2**30
MAX_DEPTH = 100
# Aliases may add this many characters, plus ten times the file's own size.
ALIAS_ALLOWANCE = 16 * 2**20

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep, which no Kubernetes object is"


class Document(NamedTuple):
    value: Any
    line: int
    item_lines: dict[int, int]  # of the mappings in its outer lists, by their `id`


class BrokenError(ValueError):
    def __init__(self, line: int, cause: str):
        super().__init__(f"line {line}: {cause}")
        self.line = line


class Problem(NamedTuple):
    path: tuple[str | int, ...]
    cause: str

    def __str__(self) -> str:
        where = "".join(
            f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.path
        ).lstrip(".")
        return f"{where or 'the file'} {self.cause}"
