"""The health check for Argo CD, under the Lua version that Argo CD implements."""

import json
import subprocess

import pytest
import yaml

from tests.builders import ROOT, entry, service
from tests.charts import only, render
from tests.pages import file_in
from tests.unit.harness import Run, edit
from tests.unit.packages import HOOK, settled, stored_package

SCRIPT = (ROOT / "deploy/argocd/package-health.lua").read_text()


def as_lua(value):
    if isinstance(value, dict):
        return "{" + ",".join(f"[{as_lua(k)}]={as_lua(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "{" + ",".join(map(as_lua, value)) + "}"
    return json.dumps(value)


def health(package):
    program = f"obj = {as_lua(package)}\nlocal found = (function()\n{SCRIPT}end)()\n"
    program += "print(found.status, found.message)"
    return subprocess.check_output(["lua5.1", "-"], input=program, text=True)


def at_rest(package, *others):
    return settled([package, *others]).objects[0]


NEW = stored_package(entry())
RELEASE = {"meshhooks.dev/release": "true"}


@pytest.mark.parametrize(
    ("package", "start"),
    [
        (NEW, "Progressing"),
        (Run(HOOK, [NEW]).after()[0], "Progressing"),
        (at_rest(NEW), "Healthy"),
        (edit(at_rest(NEW), {"metadata": {"generation": 2}}), "Progressing"),
        (
            at_rest(NEW, service(name="other")),
            "Healthy\tspec.network.expose[0] leads to the Service",
        ),
        (at_rest(stored_package(entry("Bad Host"))), "Degraded\tspec.network.expose[0].host"),
        (at_rest(stored_package(entry(), annotations=RELEASE)), "Suspended"),
    ],
)
def test_the_health_of_a_package(package, start):
    assert health(package).startswith(start)


def test_the_values_on_the_pages_render():
    application = yaml.safe_load(file_in(ROOT / "docs/tasks/argo-cd.md", "application.yaml"))
    values = [application["spec"]["source"]["helm"]["valuesObject"]]
    for page in ("start/install.md", "start/first-app.md", "tasks/pull-requests.md"):
        values.append(yaml.safe_load(file_in(ROOT / "docs" / page, "values.yaml")))
    for each in values:
        assert only(render(each), "Deployment")["metadata"]["name"] == "meshhooks"
