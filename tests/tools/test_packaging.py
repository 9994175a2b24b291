"""What users install, and the workflow that builds it."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.builders import ROOT

PIP = [sys.executable, "-m", "pip", "-q"]


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_every_locked_wheel_exists_for_musl(architecture, tmp_path):
    """The official image is Alpine 3.22, with Python 3.12 and no compiler."""
    platforms = [f"--platform=musllinux_1_{minor}_{architecture}" for minor in (1, 2)]
    lock = ["--no-deps", "--require-hashes", "-r", ROOT / "requirements/runtime.txt"]
    subprocess.run(
        [
            *PIP,
            "download",
            "--only-binary=:all:",
            "--python-version=3.12",
            *platforms,
            *lock,
            "-d",
            tmp_path,
        ],
        check=True,
    )
    assert [*tmp_path.glob(f"jq-*musllinux*{architecture}.whl")]


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_package_works_outside_the_checkout(source, tmp_path):
    if source == "wheel":
        subprocess.run([*PIP, "wheel", "--no-deps", "-w", tmp_path, ROOT], check=True)
    wanted = next(tmp_path.glob("*.whl"), f"git+{ROOT.as_uri()}")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    subprocess.run(
        [*PIP, "--python", tmp_path / "venv/bin/python", "install", "--no-compile", wanted],
        check=True,
    )
    shutil.copytree(ROOT / "examples", tmp_path / "examples")

    command = [
        "venv/bin/meshhooks",
        "plan",
        "examples/cluster",
        "--config",
        "examples/settings.yaml",
        "-o",
        "json",
    ]
    plan = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert len({operation["hook"] for operation in plan["operations"]}) == 4

    files = "examples/egress/apps.yaml", "--config", "examples/egress/settings.yaml"
    command = ["venv/bin/meshhooks", "reach", "shop/checkout", "pay.example.net:443", *files]
    assert ": allowed" in subprocess.check_output(command, cwd=tmp_path, text=True)


def test_the_workflow_passes_actionlint():
    done = subprocess.run(
        ["actionlint", ROOT / ".github/workflows/ci.yaml"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "")
