"""A copy of stop_sidecars, which imports only `meshhooks`, is as good as the original."""

import json
import os
import subprocess
import sys

import pytest
import yaml

from tests.builders import NOW, ROOT
from tests.copies import NAME, copy_stop_sidecars, renamed

CHANGE = "examples/change/after", "--base", "examples/change/before", "--now", NOW


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return copy_stop_sidecars(tmp_path_factory.mktemp("hooks"))


def meshhooks(*arguments):
    done = subprocess.run(["meshhooks", *arguments], cwd=ROOT, capture_output=True, text=True)
    assert done.stderr == ""
    return done


def both(folder, *arguments):
    """The original's output under the copy's name, and the copy's."""
    original = meshhooks(*arguments, "--hook", "stop_sidecars")
    copy = meshhooks(*arguments, "--hook", NAME, "--hooks-dir", folder)
    assert copy.returncode == original.returncode
    return renamed(original.stdout), copy.stdout


def test_it_passes_the_tests_of_the_original(folder, tmp_path):
    for file in (ROOT / "tests/unit").glob("test_sidecars_*.py"):
        text = renamed(file.read_text())
        for command in ('"record"', '"replay"'):
            text = text.replace(
                f"meshhooks({command},", f"meshhooks({command}, '--hooks-dir={folder}',"
            )
        (tmp_path / file.name).write_text(text)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.unit.conftest", tmp_path]
    env = {**os.environ, "PYTHONPATH": f"{ROOT}:{folder / 'lib'}"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_plan_with_a_base_has_its_findings_and_effects_and_fails_on_its_reasons(folder):
    arguments = "plan", *CHANGE, "-o", "json", "--fail-on", "WillNotStop"
    original, copy = map(json.loads, both(folder, *arguments))
    assert copy == original
    assert [each["reason"] for each in copy["findings"]] == ["WillNotStop"]
    assert [each["effect"] for each in copy["effects"]] == ["hangs"]


def test_explain_has_its_checks(folder):
    arguments = "cronjob/export", "examples/change/after", "--hooks-dir", folder, "-o", "json"
    original, copy = json.loads(meshhooks("explain", *arguments).stdout)["decisions"]
    assert copy == {**original, "hook": NAME}
    assert copy["checks"]


def test_rbac_has_its_rights(folder):
    original, copy = map(yaml.safe_load, both(folder, "rbac"))
    assert copy == original
    assert "pods/exec" in str(copy)
