"""Folders as repositories have them. tests/tools/test_rendering.py has those that need a tool."""

import pytest

from meshhooks.previews import rendering
from tests.builders import entry, package
from tests.unit.changes import planned, write


@pytest.fixture(autouse=True)
def no_tools(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "app/package.yaml", package(entry()))


def test_the_files_of_other_tools_are_skipped(meshhooks, tmp_path):
    write(tmp_path / "zarf.yaml", {"kind": "ZarfPackageConfig", "metadata": {"name": "a"}})
    write(tmp_path / "uds-bundle.yaml", {"kind": "UDSBundle", "metadata": {"name": "a"}})
    write(tmp_path / "tasks.yaml", {"tasks": [{"name": "a"}]})
    assert len(planned(meshhooks, ".")["hosts"]["gained"]) == 1
    write(tmp_path / "mine.yaml", {"kind": "Package", "metadata": {"name": "a"}})
    assert meshhooks("plan", ".")[0] == 2


@pytest.mark.parametrize(
    ("marker", "command"),
    [("kustomization.yaml", "kubectl kustomize ./app"), ("Chart.yaml", "helm template NAME ./app")],
)
def test_with_no_tool_it_says_what_to_run(meshhooks, tmp_path, marker, command):
    write(tmp_path / "app" / marker, {"resources": ["package.yaml"]})
    write(tmp_path / "other.yaml", package(name="other"))
    status, _, errors = meshhooks("plan", ".")
    assert status == 2
    assert f"Run `{command}" in errors
    for pattern in ("app", marker):
        assert planned(meshhooks, ".", "--exclude", pattern)["hosts"]["gained"] == []


@pytest.mark.parametrize(
    "says",
    [
        {"resources": ["git.invalid/a/b?ref=v1"]},
        {"Components": ["https://a.invalid/b"]},
        {"patches": [{"path": "https://a.invalid/b"}]},
        {"configMapGenerator": [{"files": ["key=https://a.invalid/b"]}]},
        {"transformers": ["kind: PatchTransformer\npath: https://a.invalid/b\n"]},
    ],
)
def test_what_would_be_fetched_is_refused_before_a_tool_runs(meshhooks, tmp_path, says):
    write(tmp_path / "app/kustomization.yaml", says)
    write(tmp_path / "prod/kustomization.yaml", {"resources": ["../app"]})
    status, _, errors = meshhooks("plan", "prod")
    assert status == 2
    assert "which is not on this disk" in errors


def test_a_tool_has_a_time_limit(meshhooks, tmp_path, monkeypatch):
    write(tmp_path / "app/kustomization.yaml", {"resources": ["package.yaml"]})
    tool = write(tmp_path / "bin/kubectl")
    tool.write_text("#!/bin/sh\nexec /bin/sleep 30\n")
    tool.chmod(0o755)
    monkeypatch.setattr(rendering, "SECONDS", 0.05)
    assert "kubectl took more than" in meshhooks("plan", "app")[2]


def test_only_files_that_changed_are_annotated(meshhooks, tmp_path):
    for number, side in enumerate(("app", "old")):
        write(tmp_path / side / "same.yaml", {"replicas": 2})
        write(tmp_path / side / "edited.yaml", {"replicas": number})
    lines = meshhooks("plan", "app", "--base", "old", "-o", "github")[1].splitlines()
    [warning] = [line for line in lines if line.startswith("::warning")]
    assert warning.startswith("::warning file=app/edited.yaml,")
