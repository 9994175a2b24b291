"""A user's hook of several modules gets from the command all that the shipped ones get."""

import json
import sys

import pytest

from meshhooks import Binding
from meshhooks.protocol.bindings import Watch
from tests.builders import entry, manifest, package

SCRIPT = """#!/usr/bin/env python3
from meshhooks import Hook
from lib import mice

Hook("mice", mice.bindings, mice.decide, **mice.EXTRAS).main()
"""
MODULE = """
from meshhooks import *

class Reason(Reasons):
    MouseSeen = "warning", "There is a mouse.", "Get a cat."

class Kind(Effects):
    caged = "Mice caged", "green"

MICE = Binding("mice", "zoo.example/v1", "Mouse", "identity", optional=True, plural="mice")
PACKAGES = Binding("packages", "uds.dev/v1alpha1", "Package", "identity")
CAGES = Children("cages", "zoo.example/v1", "Cage")

def bindings(settings):
    return [MICE, PACKAGES, CAGES.binding]

def decide(snapshots, settings, now):
    plan = Plan(now)
    for record in snapshots["packages"]:
        plan.about(Ref.of("uds.dev/v1alpha1", "Package", record)).add(Reason.MouseSeen("Eek."))
    for record in snapshots["mice"]:
        with plan.about(Ref.of("zoo.example/v1", "Mouse", record)) as case:
            CAGES.keep(case, snapshots, {record["name"]: {"bars": 9}})
    return plan

def effects(plan):
    old, new = ({each["name"] for each in side["cages"]} for side in (plan.before, plan.after))
    return [Effect(Kind.caged, Ref("", "Mouse", "zoo", name), name) for name in sorted(new - old)]

def count(files, args):
    files.say(f"{len(files.records(MICE))} mice")
    return 3

COUNT = Command("count the mice", ["count-mice zoo.json"], count)
EXTRAS = dict(reasons=Reason, settles=True, effect_kinds=Kind, effects=effects, commands=[COUNT])
"""


@pytest.fixture
def zoo(meshhooks, tmp_path, monkeypatch):
    """Run a command with the hook. A list among the arguments is given as a file."""
    (tmp_path / "hooks/lib").mkdir(parents=True)
    (tmp_path / "hooks/lib/mice.py").write_text(MODULE)
    (tmp_path / "hooks/mice.py").write_text(SCRIPT)
    (tmp_path / "hooks/mice.py").chmod(0o755)
    monkeypatch.chdir(tmp_path)

    def saved(position, objects):
        (tmp_path / f"{position}.json").write_text(json.dumps(objects))
        return f"{position}.json"

    def run(*arguments):
        named = (
            saved(*each) if isinstance(each[1], list) else each[1] for each in enumerate(arguments)
        )
        return meshhooks(*named, "--hooks-dir", "hooks")

    yield run
    for name in ("lib", "lib.mice"):
        sys.modules.pop(name, None)


def mice(*names):
    return [manifest("zoo.example/v1", "Mouse", "zoo", name) for name in names]


def test_plan_with_a_base_keeps_its_findings_on_an_object_that_another_hook_has_too(zoo):
    change = [package(entry("new"))], "--base", [package(entry("old"))]
    status, out, _ = zoo("plan", *change, "-o", "json", "--fail-on", "MouseSeen")
    assert [(each["hook"], each["reason"]) for each in json.loads(out)["findings"]] == [
        ("mice", "MouseSeen")
    ]
    assert status == 1


def test_fail_on_knows_exactly_the_reasons_that_it_declares(zoo):
    assert "did you mean MouseSeen?" in zoo("plan", mice("a"), "--fail-on", "MouseSen")[2]
    assert "there is no reason 'Cage'" in zoo("plan", mice("a"), "--fail-on", "Cage")[2]
    assert "did you mean caged?" in zoo("plan", mice("a"), "--fail-on", "cagde")[2]


def test_with_none_declared_it_knows_those_of_every_module(zoo, tmp_path):
    module = MODULE.replace("reasons=Reason, ", "")
    module = module.replace('add(Reason.MouseSeen("Eek."))', 'find("info", "Squeak", "Eek.")')
    (tmp_path / "hooks/lib/mice.py").write_text(module)
    assert zoo("plan", [package(entry())], "--fail-on", "Squeak")[0] == 1


def test_plan_follows_it_to_the_end_and_shows_its_effects(zoo):
    change = mice("a", "b", "c"), "--base", mice("a")
    planned = json.loads(zoo("plan", *change, "-o", "json")[1])
    assert [(each["effect"], each["what"]) for each in planned["effects"]] == [
        ("caged", "b"),
        ("caged", "c"),
    ]
    assert planned["findings"] == []
    assert "Mice caged (2)" in zoo("plan", *change)[1]


def test_its_command_is_one_of_meshhooks(zoo):
    assert zoo("count-mice", mice("a", "b")) == (3, "2 mice\n", "")


def test_its_plural_is_used_for_rights_and_by_explain(zoo):
    rights = zoo("rbac", "--hook", "mice")[1]
    assert "- mice" in rights
    assert "mouses" not in rights
    assert "Mouse zoo/a" in zoo("explain", "mice/a", mice("a"))[1]


def test_its_plural_reaches_the_messages_of_each_run():
    watch = Binding("mice", "zoo.example/v1", "Mouse", "", namespaces=("a",), plural="mice").watch
    assert Watch.parse(watch.word) == watch
    assert watch.qualified == "mice.zoo.example"
