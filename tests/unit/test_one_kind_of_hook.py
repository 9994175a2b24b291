"""The hooks that ship are written as a user's is, and nothing else knows them."""

import ast

import pytest

import meshhooks
from meshhooks.previews.hooks import HOOKS
from tests.builders import ROOT

LIB = ROOT / "lib/meshhooks"


@pytest.mark.parametrize("hook", HOOKS.values(), ids=HOOKS)
def test_a_hook_imports_only_the_public_names_and_its_own(hook):
    imported = set()
    for file in (LIB / hook.section).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                imported |= {f"{node.module}.{each.name}" for each in node.names}
            elif isinstance(node, ast.Import):
                imported |= {each.name for each in node.names}
    ours = {name for name in imported if name.startswith("meshhooks.")}
    others = {name for name in ours if not name.startswith(f"meshhooks.{hook.section}.")}
    assert others
    assert others - {f"meshhooks.{name}" for name in meshhooks.__all__} == set()


@pytest.mark.parametrize("folder", ["sdk", "engine", "previews", "cli"])
def test_no_hook_is_named_outside_its_folder(folder):
    code = "".join(file.read_text() for file in (LIB / folder).rglob("*.py"))
    names = [*HOOKS, *(f'"{hook.section}"' for hook in HOOKS.values())]
    assert [name for name in names if name in code] == []
