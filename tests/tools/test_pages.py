"""The pages' commands for Helm and kubectl, as far as they can be followed with no cluster."""

import json
import os
import subprocess

import pytest
import yaml

from tests.builders import ROOT
from tests.charts import only
from tests.pages import GUIDES, blocks, commands, values_after

INSTALL = ROOT / "docs/start/install.md"
each_page = pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)


@pytest.fixture
def run(tmp_path):
    """Run a command in a folder that has the chart, as a clone does."""
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")

    def run(*words):
        env = {**os.environ, "KUBECONFIG": os.devnull}
        done = subprocess.run(words, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{words}: {done.stderr}"
        return done.stdout

    return run


@pytest.mark.parametrize(
    "words",
    [each for page in GUIDES for tool in ("helm", "kubectl") for each in commands(page, tool)],
    ids=lambda words: " ".join(words)[:60],
)
def test_the_tool_knows_the_flags(words, run):
    own = words[: words.index("--")] if "--" in words else words
    assert "Usage:" in run(*own, "--help")


@each_page
def test_the_install_and_the_upgrade_take_the_pages_settings(page, run, tmp_path):
    (tmp_path / "values.yaml").write_text(yaml.safe_dump(values_after(page)))
    [[*_, image]] = commands(INSTALL, "docker push")
    [install] = commands(INSTALL, "helm install meshhooks")
    for words in (install, *commands(page, "helm upgrade meshhooks")):
        objects = filter(None, yaml.safe_load_all(run("helm", "template", *words[2:])))
        deployment = only(objects, "Deployment")
        assert deployment["metadata"]["name"] == "meshhooks"
        assert deployment["spec"]["template"]["spec"]["containers"][0]["image"] == image


def test_the_patch_for_argo_cd_holds_the_health_check(run):
    [script] = blocks(ROOT / "docs/tasks/argo-cd.md", "sh")
    last_argument = run("bash", "-ec", f'kubectl() {{ printf %s "${{@: -1}}"; }}\n{script}')
    check = (ROOT / "deploy/argocd/package-health.lua").read_text()
    key = "resource.customizations.health.uds.dev_Package"
    assert json.loads(last_argument) == {"data": {key: check}}
