"""A release of the chart in the test cluster."""

import os
import subprocess

import pytest

from meshhooks.sdk.settings import merged
from tests.builders import manifest
from tests.charts import CHART, helm
from tests.e2e.kube import eventually, kubectl

FIRST_RELEASE, LAST_RELEASE = "0093904", "b1e521b"
VALUES = {
    "image": {"tag": "test", "pullPolicy": "Never"},
    "crds": {"install": False},
    "metrics": {"address": "127.0.0.1"},
}


class Release:
    """A release of the chart.

    Under the `apply` driver its Deployment is scaled to 0, and a Job with the same pod does the
    work.
    """

    def __init__(self, kube, home, has_runtime):
        self.kube, self.home, self.has_runtime = kube, home, has_runtime
        self.user = f"system:serviceaccount:{home}:meshhooks"
        self.deployment = manifest("apps/v1", "Deployment", home, "meshhooks")

    def install(self, values, *flags, wait=True, chart=CHART):
        self.values = merged(VALUES, values)
        done = helm(
            "upgrade",
            "--install",
            "--force-conflicts",
            "meshhooks",
            chart,
            *flags,
            "-n",
            self.home,
            values=self.values,
        )
        assert done.returncode == 0, done.stderr
        self._start(wait)

    def install_from(self, commit, values):
        """With the chart and the image of an earlier release."""
        released = f"{os.environ['TOOLS']}/releases/{commit}"
        _load(f"{released}/image.tar")
        self.install(merged(values, {"image": {"tag": commit}}), chart=f"{released}/deploy/chart")

    def roll_back(self):
        done = helm("rollback", "meshhooks", "--force-conflicts", "-n", self.home)
        assert done.returncode == 0, done.stderr
        self._start(wait=True)

    def _start(self, wait):
        if not self.has_runtime:
            self.kube.patch(self.deployment, {"spec": {"replicas": 0}})
        elif wait:
            kubectl("-n", self.home, "rollout", "status", "deploy/meshhooks", "--timeout=120s")

    def work(self, *hooks, flags=(), fails=False):
        if self.has_runtime:
            return
        pod = self.kube.fresh(self.deployment)["spec"]["template"]["spec"] | {
            "restartPolicy": "Never"
        }
        [own] = pod["containers"]
        own |= {
            "command": ["meshhooks", "apply", "--yes", "--timeout=120", *flags, "--hook", *hooks],
            "startupProbe": None,
            "readinessProbe": None,
            "livenessProbe": None,
        }
        name = f"apply-{len(self.kube.all('Job', self.home))}"
        spec = {"backoffLimit": 0, "template": {"spec": pod}}
        run = self.kube.create(manifest("batch/v1", "Job", self.home, name, spec=spec))
        eventually(lambda: self.kube.fresh(run)["status"].get("conditions"), 150)
        print(kubectl("-n", self.home, "logs", f"job/{name}").stdout)
        assert bool(self.kube.fresh(run)["status"].get("failed")) == fails

    def uninstall(self):
        helm("uninstall", "meshhooks", "-n", self.home)

    def log(self):
        return kubectl("-n", self.home, "logs", "deploy/meshhooks").stdout

    def metrics(self):
        return self.run("wget", "-qO-", "http://127.0.0.1:9115/metrics/hooks").stdout

    def run(self, *command, check=True):
        return kubectl("-n", self.home, "exec", "deploy/meshhooks", "--", *command, check=check)


def _load(archive):
    subprocess.run(["ctr", "-n=k8s.io", "images", "import", archive], check=True)


@pytest.fixture(scope="module", autouse=True)
def image():
    _load(f"{os.environ['TOOLS']}/meshhooks.tar")


@pytest.fixture
def release(kube, new_namespace, request):
    home = new_namespace(labels={"pod-security.kubernetes.io/enforce": "restricted"})
    made = Release(kube, home, request.config.getoption("driver") == "shell-operator")
    yield made
    print(
        kubectl(
            "-n",
            home,
            "logs",
            "deploy/meshhooks",
            "--tail=40",
            "--pod-running-timeout=1s",
            check=False,
        ).stdout
    )
    made.uninstall()
