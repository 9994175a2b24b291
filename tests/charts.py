"""The chart as `helm template` renders it, and the rights that it grants."""

import json
import subprocess

import yaml

from meshhooks.engine.rights import Right
from tests.builders import ROOT

CHART = ROOT / "deploy/chart"


def helm(*arguments, values=None):
    command = ["helm", *map(str, arguments), *(["-f", "-"] if values is not None else [])]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def render(values, namespace="home"):
    done = helm("template", "meshhooks", CHART, "-n", namespace, values=values)
    assert done.returncode == 0, done.stderr
    return [item for item in yaml.load_all(done.stdout, yaml.CSafeLoader) if item]


def only(objects, kind):
    [found] = [item for item in objects if item["kind"] == kind]
    return found


def granted(objects):
    return {
        Right(verb, group, resource, role["metadata"].get("namespace", ""))
        for role in objects
        for rule in role.get("rules", ())
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }
