"""No object, however mangled, fails a filter or a run.

tests/tools compares the filters with gojq.
"""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshhooks import clock, filters
from meshhooks.previews import preview, records
from meshhooks.previews.hooks import HOOKS
from meshhooks.previews.sources import Files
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
        [result] = records.filtered(program, [junk])
        assert result["uid"] == ""


@pytest.mark.parametrize("hook", HOOKS.values(), ids=HOOKS)
@settings(max_examples=200)
@given(data=st.data())
def test_a_mangled_object_fails_no_run_and_delays_no_other(hook, data):
    kinds = {binding.kind for binding in hook.bindings(hook.settings(GIVEN))}
    victim = data.draw(
        st.sampled_from([item for item in WORLD if item["kind"] in kinds]).flatmap(mangled)
    )
    [seen] = preview.of([hook], Files([*WORLD, victim, *BYSTANDERS]), GIVEN, clock.now(NOW))

    json.dumps(preview.as_json([seen]), allow_nan=False)
    if hook.section in ("sidecars", "packages"):
        assert [case.busy for case in seen.cases if case.subject.namespace == "calm"] == [True]
    assert len([case for case in seen.cases if "Unreadable" in str(case.findings)]) <= 1


SHARING = {
    binding.program: binding
    for hook in HOOKS.values()
    for binding in hook.bindings(hook.settings({}))
    if binding.reads
}


def keys_in(reads):
    if isinstance(reads, filters.Named):
        return keys_in(reads.reads)
    return set(reads).union(*map(keys_in, reads.values())) if isinstance(reads, dict) else set()


@pytest.mark.parametrize("binding", SHARING.values(), ids=lambda binding: binding.name)
@settings(max_examples=300)
@given(data=st.data())
def test_a_filter_gives_the_same_for_what_it_says_it_reads(binding, data):
    pods = [item for item in WORLD if item["kind"] == "Pod"]
    objects = [*pods, data.draw(st.sampled_from(pods).flatmap(mangled))]
    whole = list(records.filtered(binding.program, objects[-1:]))
    assert list(records.results(binding, objects))[-1:] == whole


@pytest.mark.parametrize("binding", SHARING.values(), ids=lambda binding: binding.name)
def test_a_filter_names_no_field_or_annotation_that_it_does_not_say_it_reads(binding):
    code = re.sub(r"#.*", "", binding.jq)
    named = set(re.findall(r"(?<![\w/-])\.([a-zA-Z]+)", re.sub(r'"[^"]*"', "", code)))
    named |= set(re.findall(r'annotated\("([^"]+)"\)', code))
    of_what_is_whole = {"exitCodes", "operator", "values", "value", "valueFrom", "revision"}
    assert named - keys_in(binding.reads) - of_what_is_whole <= {"port", "paths", "containers"}
