"""Every case under snapshots/, through the hook's executable, and through the addon-operator module's."""

import json
import sys
from pathlib import Path

import pytest
from syrupy.extensions.json import JSONSnapshotExtension

from meshhooks.cli import process
from meshhooks.cli.recording import CONTEXT_FILE, Recording, cases_under
from meshhooks.engine import clock
from tests.builders import ROOT

each_case = pytest.mark.parametrize(
    "case", cases_under(ROOT / "snapshots"), ids=lambda path: f"{path.parent.name}.{path.name}"
)


def replay(case, hooks, tmp_path, given=None, **env):
    hook, now, recorded = Recording.load(case)
    context = json.loads((case / CONTEXT_FILE).read_text())
    env |= {"MESHHOOKS_OFFLINE": "1", "MESHHOOKS_NOW": clock.stamp(now)}
    command = [sys.executable, str(ROOT / hooks / f"{hook.name}.py")]
    result = process.run(command, tmp_path, context, recorded if given is None else given, env)
    assert result.status == 0, result.log
    assert "Unreadable" not in str(result.log)
    return result._asdict()


@each_case
def test_replay(case, snapshot, tmp_path):
    class BesideTheCase(JSONSnapshotExtension):
        @classmethod
        def dirname(cls, *, test_location):
            return str(Path(case, "__snapshots__"))

    assert replay(case, "hooks", tmp_path) == snapshot(extension_class=BesideTheCase)


@each_case
def test_the_module_does_the_same_with_the_settings_as_its_values(case, tmp_path):
    (values := tmp_path / "values.json").write_text(
        json.dumps({"global": {}, "meshhooks": Recording.load(case).settings})
    )
    module = replay(case, "deploy/addon-operator/900-meshhooks/hooks", tmp_path, {}, VALUES_PATH=str(values))
    assert module == replay(case, "hooks", tmp_path)
