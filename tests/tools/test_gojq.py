"""`plan` runs the filters under jq, and shell-operator under gojq. They must agree."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meshhooks.previews import records
from meshhooks.protocol.bindings import PACKED
from tests.fuzzing import BINDINGS, WORLD
from tests.strategies import JUNK, mangled, paths, replaced

each_filter = pytest.mark.parametrize(
    "binding", BINDINGS.values(), ids=lambda binding: binding.name
)


def assert_same(binding, objects):
    text = "\n".join(map(json.dumps, objects))
    gojq = subprocess.run(
        ["gojq", "-c", binding.for_the_runtime().program],
        input=text,
        capture_output=True,
        text=True,
    )
    assert (gojq.returncode, gojq.stderr) == (0, "")
    results = list(records.filtered(binding.program, objects))
    assert len(results) == len(objects)
    delivered = [json.loads(line) for line in gojq.stdout.split("\n")[:-1]]
    assert [json.loads(each[PACKED]) for each in delivered] == results


def of_kind(binding):
    return [item for item in WORLD if item["kind"] == binding.kind]


@each_filter
def test_they_agree_with_each_field_turned_into_each_type(binding):
    junk = (None, False, 1.5, "x", "", [None, [], {}], {"a": None})
    assert_same(
        binding,
        [
            replaced(item, path, value)
            for item in of_kind(binding)
            for path in paths(item)
            for value in junk
        ],
    )


@each_filter
def test_they_agree_on_text_that_ends_in_a_newline(binding):
    """As YAML's `|` leaves it. Only in jq does `$` match before that, so the filters use `\\z`."""
    places = [(item, path) for item in of_kind(binding) for path in paths(item)]
    texts = "true\n", "80\n", "25%\n"
    assert_same(binding, [replaced(*place, text) for place in places for text in texts])


@each_filter
@settings(max_examples=15)
@given(data=st.data())
def test_they_agree_on_mangled_objects(binding, data):
    assert_same(
        binding,
        data.draw(
            st.lists(
                st.sampled_from(of_kind(binding)).flatmap(mangled) | JUNK, min_size=20, max_size=20
            )
        ),
    )
