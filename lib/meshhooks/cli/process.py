"""Running a hook as the runtime does: a new process, with files for its input and its output."""

import json
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from meshhooks.engine import settings
from meshhooks.protocol.objects import Json
from meshhooks.protocol.operations import Operation
from meshhooks.sdk import records


class Result(NamedTuple):
    status: int
    operations: list[Operation]
    metrics: list[Json]
    log: list[Json]


def run(
    command: Sequence[str],
    folder: Path,
    context: list[Json],
    raw_settings: Json,
    env: Mapping[str, str],
) -> Result:
    """Nothing inherited may choose the cluster, the clock or the settings: only `env` does."""
    contents = {
        "BINDING_CONTEXT_PATH": json.dumps(context),
        settings.VARIABLE: json.dumps(raw_settings),
        "KUBERNETES_PATCH_PATH": "",
        "METRICS_PATH": "",
    }
    for variable, text in contents.items():
        (folder / variable).write_text(text, encoding="utf-8")
    inherited = {
        key: value
        for key, value in os.environ.items()
        if not key.startswith(("MESHHOOKS_", "KUBE_CON"))
    }
    paths = {variable: str(folder / variable) for variable in contents}
    process = subprocess.run(
        command, env={**inherited, **paths, **env}, stderr=subprocess.PIPE, text=True, check=False
    )

    def lines(variable: str) -> list[Any]:
        written = (folder / variable).read_text(encoding="utf-8") if process.returncode == 0 else ""
        return [json.loads(line) for line in written.splitlines()]

    log = [
        records.loads(line) or {"level": "error", "msg": line}
        for line in process.stderr.splitlines()
    ]
    return Result(process.returncode, lines("KUBERNETES_PATCH_PATH"), lines("METRICS_PATH"), log)
