"""Each shortcut to a filter's records gives what the plain way gives."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from meshhooks import Binding, filters
from meshhooks.previews import records
from meshhooks.previews.hooks import HOOKS
from tests.strategies import JUNK
from tests.unit.world import container, pod

NAMED = Binding(
    "named",
    "v1",
    "Pod",
    '{found: [.items | objs[] | select(.name == "a" or .name == "b") | {name, value}]}',
    reads={"items": filters.Named(("a", "b"), {"name": filters.WHOLE, "value": filters.COPIED})},
)
ITEMS = st.fixed_dictionaries({"name": st.sampled_from("abc") | JUNK, "value": JUNK})


@given(st.lists(st.lists(ITEMS | JUNK, max_size=4) | JUNK, max_size=4))
def test_a_list_that_is_read_by_name_gives_what_the_whole_list_gives(lists):
    objects = [{"items": items} for items in lists]
    assert list(records.results(NAMED, objects)) == list(records.filtered(NAMED.program, objects))


def test_objects_that_differ_only_under_other_names_share_one_run():
    counting = NAMED._replace(jq="{seen: .items | length}")
    objects = [{"items": [{"name": "a"}, *[{"name": "c"}] * others]} for others in range(3)]
    assert list(records.results(counting, objects)) == [{"seen": 1}] * 3


def pod_that_gives_everything_the_name(name):
    running = {"args": ["proxy", "router"], "env": [{"name": name, "value": "1"}]}
    made = pod(container(name, **running), container("istio-proxy", **running))
    made["spec"]["initContainers"] = [{"name": name, "image": "a:1"}]
    failing = {"name": name, "restartCount": 1, "state": {"waiting": {"reason": "ErrImagePull"}}}
    made["status"]["initContainerStatuses"] = [failing]
    return made


@pytest.mark.parametrize("hook", ["stop_sidecars", "refresh_proxies"])
def test_a_pod_filter_picks_no_name_that_it_does_not_say_it_reads(hook):
    binding = next(each for each in HOOKS[hook].bindings(HOOKS[hook].settings({})) if each.reads)
    names = sorted(set(re.findall(r'"([\w-]+)"', binding.jq)))
    pods = list(map(pod_that_gives_everything_the_name, names))
    assert "istio-proxy" in names
    assert list(records.results(binding, pods)) == list(records.filtered(binding.program, pods))


@pytest.mark.parametrize(
    ("quick", "plain"),
    [
        ("objs", "arr | map(objects)"),
        ("strs", "arr | map(strings)"),
        ("texts", "obj | map_values(strings)"),
    ],
)
@given(values=st.lists(JUNK, max_size=8))
def test_the_prelude_keeps_what_the_builtins_keep(quick, plain, values):
    def kept(by):
        program = Binding("kept", "v1", "Pod", f"{{kept: ({by})}}").program
        return list(records.filtered(program, [values, *values]))

    assert kept(quick) == kept(plain)
