"""What a run leaves behind: log lines, the patch file and the metrics file, all as JSON lines."""

import json
import os
import sys
from collections.abc import Iterable, Mapping

from meshhooks.protocol.operations import Operation

Series = tuple[str, tuple[tuple[str, str], ...]]  # name, labels


def log(level: str, message: str, **fields: object) -> None:
    """One write for each record, or the runtime drops it. Standard output belongs to `--config`."""
    sys.stderr.write(json.dumps({"level": level, "msg": message, **fields}) + "\n")


def audit(message: str, **fields: object) -> None:
    """Log what must be on record. The runtime drops what is below its level, so this takes that."""
    level = os.environ.get("LOG_LEVEL", "").lower()
    log(level if level in ("warn", "error") else "info", message, **fields)


def write_operations(operations: Iterable[Operation]) -> None:
    _write("KUBERNETES_PATCH_PATH", operations)


def write_gauges(group: str, gauges: Mapping[Series, float]) -> None:
    """Write a group of metrics.

    Gauges only: the runtime restarts counters at every run. Writing a group replaces all of it.
    """
    lines = (
        {
            "group": group,
            "name": f"meshhooks_{name}",
            "action": "set",
            "value": value,
            "labels": dict(labels),
        }
        for (name, labels), value in gauges.items()
    )
    _write("METRICS_PATH", lines)


def _write(variable: str, lines: Iterable[Mapping[str, object]]) -> None:
    if path := os.environ.get(variable):
        with open(path, "w", encoding="utf-8") as file:
            file.write("".join(json.dumps(line) + "\n" for line in lines))
