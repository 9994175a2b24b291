"""An installation's whole life, by the commands of the pages, to the letter."""

import re
import subprocess

import pytest
import yaml

from tests.builders import ROOT, entry, package
from tests.e2e import crds, releases
from tests.e2e.kube import eventually, kubectl
from tests.e2e.routes import hosts
from tests.mesh.pods import INJECTED, backends
from tests.pages import GUIDES, blocks, commands, file_in

PAGES = {page.stem: page for page in GUIDES}

image = releases.image


@pytest.fixture
def clone(tmp_path):
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    return tmp_path


@pytest.fixture
def shell(clone):
    def shell(script):
        done = subprocess.run(["bash", "-ec", script], cwd=clone, capture_output=True, text=True)
        assert done.returncode == 0, f"{script}\n{done.stdout}\n{done.stderr}"
        return done.stdout

    return shell


@pytest.fixture
def follow(shell):
    def follow(page, start, **placeholders):
        """Run the page's first command that starts so, from a block or a sentence."""
        pattern = rf"(?:^ *|`)({re.escape(start)}[^`\n]*)"
        command = re.search(pattern, PAGES[page].read_text(), re.M)[1]
        for placeholder, value in placeholders.items():
            command = command.replace(placeholder, value)
        return shell(command)

    return follow


@pytest.fixture
def no_crd(kube):
    """The chart brings its own."""
    kubectl("delete", "crd", "packages.uds.dev")
    yield
    kubectl("delete", "namespace", "meshhooks", "--ignore-not-found")
    kubectl("delete", "crd", "packages.uds.dev", "--ignore-not-found")
    kube.install(crds.package())


@pytest.mark.runtime("`helm --wait` waits for it")
def test_it_is_installed_changed_paused_rolled_back_and_removed(
    kube, no_crd, new_namespace, tenant, clone, shell, follow
):
    [[*_, pushed]] = commands(PAGES["install"], "docker push")
    shell(f"ctr -n=k8s.io images tag --force localhost/meshhooks:test {pushed}")
    values = yaml.safe_load(file_in(PAGES["install"], "values.yaml"))
    values["settings"]["packages"]["domain"] = "uds.dev"  # which the test mesh's gateways serve
    (clone / "values.yaml").write_text(yaml.safe_dump(values))
    shop = new_namespace(labels=INJECTED)
    backends(kube, shop, "web")

    follow("install", "helm install")
    web = kube.create(package(entry("manual"), namespace=shop))
    eventually(lambda: "manual" in follow("install", "kubectl -n meshhooks logs"))
    follow("install", "meshhooks doctor")
    assert hosts(kube, shop) == []

    del values["settings"]["dryRun"]
    (clone / "values.yaml").write_text(yaml.safe_dump(values))
    change, _pause, removal = blocks(PAGES["operating"], "sh")
    assert "manual.uds.dev" in shell(change)
    follow("upgrading-meshhooks", "kubectl wait packages")
    follow("moving-to-gateway-api", "kubectl wait packages")
    eventually(lambda: tenant.request("https://manual.uds.dev").status == 200)
    assert yaml.safe_load(follow("operating", "helm get values")) == values
    assert "ClusterRole" in follow("upgrading-meshhooks", "meshhooks rbac")
    assert "Exposed" in follow("runbook", "kubectl -n NS describe", NS=shop)
    assert "tenant-ingressgateway" in follow("runbook", "istioctl proxy-status")
    follow("runbook", "kubectl -n NS get events", NS=shop)

    follow("operating", "kubectl -n meshhooks create configmap")
    follow("operating", "kubectl -n meshhooks label configmap")
    eventually(lambda: "Paused" in follow("runbook", "kubectl -n meshhooks logs"))
    kube.patch(web, {"spec": {"network": {"expose": [entry("manual"), entry("more")]}}})
    follow("runbook", "kubectl -n meshhooks delete configmap")
    eventually(lambda: hosts(kube, shop) == ["manual.uds.dev", "more.uds.dev"])

    follow("upgrading-meshhooks", "helm upgrade")
    assert "superseded" in follow("upgrading-meshhooks", "helm history")
    follow("upgrading-meshhooks", "helm rollback", REVISION="2")

    shell(removal)
    assert "packages.uds.dev" not in kubectl("get", "crds").stdout
    assert hosts(kube, shop) == ["manual.uds.dev", "more.uds.dev"]
    assert tenant.request("https://manual.uds.dev").status == 200
    kube.install(crds.package())  # for the clean-up of the namespace
