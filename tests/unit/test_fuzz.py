"""No object, however mangled, fails a filter or a run.

tests/tools compares the filters with gojq.
"""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshhooks.cli import preview
from meshhooks.cli.hooks import HOOKS
from meshhooks.cli.sources import Files
from meshhooks.engine import clock
from meshhooks.engine.settings import section
from tests.builders import NOW, entry
from tests.fuzzing import BINDINGS, GIVEN, WORLD
from tests.strategies import JUNK, mangled
from tests.unit.packages import stored_package
from tests.unit.world import container, ended, pod

BYSTANDERS = [
    pod(container("work", ended()), container("istio-proxy"), name="bystander", namespace="calm"),
    stored_package(entry("bystander"), namespace="calm"),
]


@given(JUNK)
def test_a_filter_gives_one_object_with_a_uid_for_any_input(junk):
    for program in BINDINGS:
        [result] = preview.filtered(program, [junk])
        assert result["uid"] == ""


@pytest.mark.parametrize("hook", HOOKS.values(), ids=HOOKS)
@settings(max_examples=200)
@given(data=st.data())
def test_a_mangled_object_fails_no_run_and_delays_no_other(hook, data):
    kinds = {binding.kind for binding in hook.bindings(section(GIVEN, hook.section))}
    victim = data.draw(
        st.sampled_from([item for item in WORLD if item["kind"] in kinds]).flatmap(mangled)
    )
    [seen] = preview.of([hook], Files([*WORLD, victim, *BYSTANDERS]), GIVEN, clock.now(NOW))

    json.dumps(preview.as_json([seen]), allow_nan=False)
    if hook.section in ("sidecars", "packages"):
        assert [case.busy for case in seen.cases if case.subject.namespace == "calm"] == [True]
    assert len([case for case in seen.cases if "Unreadable" in str(case.findings)]) <= 1
