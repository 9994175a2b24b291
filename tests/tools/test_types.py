"""Strict mypy catches a misspelt key or state, wherever it is planted."""

import shutil
import subprocess

from tests.builders import ROOT

TYPOS = {
    "sidecars/shutdown.py": ('["retrySeconds"]', '["retrySecond"]'),
    "sidecars/methods.py": ('method.type == "ephemeral"', 'method.type == "ephemerall"'),
    "sidecars/pod.py": ('state == "ended"', 'state == "endet"'),
    "punch/decide.py": ('["backOffSeconds"]', '["backoffSeconds"]'),
    "packages/gateways.py": ('["allowedDomains"]', '["allowDomains"]'),
    "packages/status.py": ('state.phase == "Failed"', 'state.phase == "failed"'),
    "proxies/rollout.py": ('outcome == "halted"', 'outcome == "Halted"'),
    "engine/flow.py": ('state == "refused"', 'state == "refusd"'),
    "engine/main.py": ('["dryRun"]', '["dryrun"]'),
    "cluster/live.py": ('["mergePatch"]', '["mergepatch"]'),
}


def test_every_planted_typo_is_an_error(tmp_path):
    source = shutil.copytree(ROOT / "lib/meshhooks", tmp_path / "meshhooks")
    for name, (right, wrong) in TYPOS.items():
        text = (source / name).read_text()
        assert right in text, name
        (source / name).write_text(text.replace(right, wrong))
    command = ["mypy", "--config-file", ROOT / "pyproject.toml", "meshhooks"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    blamed = {line.partition(":")[0] for line in report.splitlines() if ": error: " in line}
    assert blamed == {f"meshhooks/{name}" for name in TYPOS}
