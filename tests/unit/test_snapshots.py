"""Every case under snapshots/, through the hook's executable and the addon-operator module's."""

import json
import os
import subprocess
import sys
from itertools import takewhile

import pytest
import yaml
from syrupy.extensions.json import JSONSnapshotExtension

from meshhooks import clock
from meshhooks.cli import process
from meshhooks.previews.recording import CONTEXT_FILE, Recording, cases_under
from meshhooks.sdk.settings import merged
from tests.builders import ROOT
from tests.dumps import snapshots_of

SNAPSHOTS = ROOT / "snapshots"
OBJECTS_FILE = "objects.yaml"
CASES = cases_under(SNAPSHOTS)
# What `meshhooks record` writes has no objects, since they may hold secrets.
WITH_OBJECTS = [case for case in CASES if (case / OBJECTS_FILE).exists()]


def each_of(cases):
    names = [f"{case.parent.name}.{case.name}" for case in cases]
    return pytest.mark.parametrize("case", cases, ids=names)


each_case = each_of(CASES)


def kept_in(folder):
    class Beside(JSONSnapshotExtension):
        @classmethod
        def dirname(cls, *, test_location):
            return str(folder / "__snapshots__")

    return Beside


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
    assert replay(case, "hooks", tmp_path) == snapshot(extension_class=kept_in(case))


@each_case
def test_the_module_does_the_same_with_the_settings_as_its_values(case, tmp_path):
    given = merged(Recording.load(case).settings, {"packages": {"enabled": True}})
    (values := tmp_path / "values.json").write_text(json.dumps({"global": {}, "meshhooks": given}))
    module = replay(
        case, "deploy/addon-operator/900-meshhooks/hooks", tmp_path, {}, VALUES_PATH=str(values)
    )
    assert module == replay(case, "hooks", tmp_path)


@each_of(WITH_OBJECTS)
def test_the_selectors_and_filters_make_the_recorded_context(case):
    hook, _, given = Recording.load(case)
    objects = yaml.load_all((case / OBJECTS_FILE).read_text(), yaml.CSafeLoader)
    [context] = json.loads((case / CONTEXT_FILE).read_text())
    delivered = context["snapshots"].items()
    recorded = {name: [item["filterResult"] for item in items] for name, items in delivered}
    assert snapshots_of(hook, objects, given, recorded) == recorded


def test_a_users_recording_has_no_objects_and_is_a_case_all_the_same(meshhooks, tmp_path):
    ours = SNAPSHOTS / "punch_operator/stuck-and-healthy"
    now = clock.stamp(Recording.load(ours).now)
    options = "--hook", "punch_operator", "--now", now, "--into", tmp_path
    meshhooks("record", "theirs", ours / OBJECTS_FILE, *options)
    theirs = tmp_path / "punch_operator/theirs"
    assert sorted(file.name for file in theirs.iterdir()) == ["case.json", "context.json"]
    assert replay(theirs, "hooks", tmp_path) == replay(ours, "hooks", tmp_path)


def act_of(operation):
    kind = operation.get("object", operation)["kind"]
    if operation["operation"].startswith("Create"):
        return f"create {kind}"
    if operation["operation"].startswith("Delete"):
        return f"delete {kind}"
    if "template" in operation.get("mergePatch", {}).get("spec", {}):
        return f"roll {kind}"
    steps = {(step["op"], step["path"]) for step in operation.get("jsonPatch", ())}
    if ("remove", "/metadata/labels/meshhooks.dev~1package-uid") in steps:
        return f"release {kind}"
    if ("add", "/metadata/labels/meshhooks.dev~1package-uid") in steps:
        return f"adopt {kind}"
    if ("add", "/metadata/ownerReferences") in steps:
        return f"take over {kind}"
    if ("add", "/spec") in steps:
        return f"update {kind}"
    return f"record on {kind}"


def test_every_kind_of_act_has_a_case(meshhooks):
    plan = json.loads(meshhooks("replay", *WITH_OBJECTS, "-o", "json")[1])
    acts = {act_of(operation) for operation in plan["operations"]}
    acts |= {f"stop by {stop['method']}" for stop in plan["stops"]}
    wanted = {
        *(f"stop by {method}" for method in ("exec", "http", "signal", "ephemeral")),
        "delete Pod",
        *(f"{verb} VirtualService" for verb in ("create", "update", "adopt", "release", "delete")),
        *(f"{verb} ServiceEntry" for verb in ("create", "update", "adopt", "release", "delete")),
        "take over VirtualService",
        *(f"roll {kind}" for kind in ("Deployment", "StatefulSet", "DaemonSet")),
        *(f"record on {kind}" for kind in ("Pod", "IstioOperator", "Package", "Deployment")),
        "create Event",
    }
    assert wanted - acts == set()


def readable(config):
    """Each jq program as lines. The lines that all of them start with are shown once."""
    watches = config.get("kubernetes", [])
    programs = [watch["jqFilter"].splitlines() for watch in watches]
    alike = takewhile(lambda lines: len(set(lines)) == 1, zip(*programs, strict=False))
    shared = [lines[0] for lines in alike]
    shown = {}
    for watch, lines in zip(watches, programs, strict=True):
        first = shown.setdefault(watch["jqFilter"], watch["name"])
        watch["jqFilter"] = lines[len(shared) :] if first == watch["name"] else f"as in {first}"
    return {"config": config, "everyFilterStartsWith": shared}


VARIABLES = {
    "default": {},
    "every-key": {
        "MESHHOOKS_CONFIG": str(ROOT / "tests/released/every-key/settings.yaml"),
        "MESHHOOKS_NAMESPACE": "meshhooks",
    },
}


@pytest.mark.parametrize("settings", VARIABLES)
@pytest.mark.parametrize("hook", sorted({case.parent.name for case in CASES}))
def test_config(hook, settings, snapshot):
    command = [sys.executable, ROOT / f"hooks/{hook}.py", "--config"]
    env = {**os.environ, "MESHHOOKS_OFFLINE": "1", **VARIABLES[settings]}
    config = json.loads(subprocess.check_output(command, env=env))
    assert readable(config) == snapshot(extension_class=kept_in(SNAPSHOTS / hook))
