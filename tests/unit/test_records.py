"""Each shortcut to a filter's records gives what the plain way gives."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from meshhooks import Binding, filters
from meshhooks.previews import records
from meshhooks.previews.hooks import HOOKS
from meshhooks.previews.overlay import Overlay
from meshhooks.previews.sources import Files
from tests.builders import manifest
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


SPECS = Binding("specs", "v1", "Thing", "{spec}")
LOOKALIKES = st.dictionaries(st.sampled_from("ab"), st.sampled_from([1, True, 0, False]))


@given(st.lists(LOOKALIKES, min_size=2, max_size=6))
def test_an_overlay_gives_the_record_of_the_last_manifest(specs):
    world = Overlay(Files([]))
    for spec in specs:
        world.lay(manifest("v1", "Thing", "shop", "a", spec=spec), counts_edits=True)
        assert json.dumps(list(world.records(SPECS))) == json.dumps([{"spec": spec}])


def test_a_manifest_that_changes_nothing_is_not_filtered_again():
    world, found = Overlay(Files([])), []
    for _ in range(2):
        world.lay(manifest("v1", "Thing", "shop", "a", spec={"a": 1}), counts_edits=True)
        found += world.records(SPECS)
    assert found[0] is found[1]
