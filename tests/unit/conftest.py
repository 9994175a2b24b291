import os

import pytest

from meshhooks.cli.main import main
from meshhooks.engine import preflight
from tests.unit import scripted


@pytest.fixture(autouse=True)
def no_cluster(monkeypatch, tmp_path):
    """Nothing here may find the user's kubeconfig or settings."""
    for name in [
        name
        for name in os.environ
        if name.startswith(("KUBE", "MESHHOOKS_", "FORCE_COLOR", "NO_COLOR"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.fixture(autouse=True)
def no_worker(monkeypatch):
    """A pytest that a test starts must not take itself for a worker, which reports nothing."""
    monkeypatch.delenv("PYTEST_XDIST_WORKER", raising=False)


@pytest.fixture(autouse=True)
def scripted_time(monkeypatch):
    """A dry run takes as long as the script says, however busy the machine is."""
    monkeypatch.setattr(preflight, "perf_counter", scripted.stopwatch)


@pytest.fixture
def meshhooks(capsys):
    """Run the command, and return its exit status, output and errors."""

    def run(*arguments):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
